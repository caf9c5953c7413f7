"""`python -m minijvm` is the `minijvm` command."""

from minijvm.cli import main

main()
