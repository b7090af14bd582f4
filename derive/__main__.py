"""`python -m derive` is the `derive-gd` command."""

from derive.cli import main

main()
