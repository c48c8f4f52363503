"""`python -m docsaga`."""

from docsaga.cli.main import main

main()
