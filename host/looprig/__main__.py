"""`python -m looprig` is the `looprig` command."""

from looprig.cli.main import main

main()
