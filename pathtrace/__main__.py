"""`python -m pathtrace` is the `pathtrace` command."""

from pathtrace.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
