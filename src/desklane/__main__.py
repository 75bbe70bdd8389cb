"""Makes `python -m desklane` the same as the `desklane` command."""

from desklane.cli.main import main

main()
