"""usage: python -m tests.simulation [FIRST_SEED [COUNT]]"""

from tests.simulation.seeds import main
from tests.simulation.world import World

if __name__ == "__main__":
    main(World)
