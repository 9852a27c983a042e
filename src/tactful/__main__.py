"""`python -m tactful` runs the command line."""

from tactful.cli import main

main()
