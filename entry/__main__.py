"""`python -m landed`: the same as the `landed` command."""

from landed.cli.main import main

main()
