"""usage: python -m tests.simulation.mirror [FIRST_SEED [COUNT]]"""

from tests.simulation.mirror.world import World
from tests.simulation.seeds import main

if __name__ == "__main__":
    main(World)
