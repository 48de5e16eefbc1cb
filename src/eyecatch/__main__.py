"""`python -m eyecatch`."""

from eyecatch.cli import main

main()
