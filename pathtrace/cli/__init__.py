"""The command line: arguments and users' tables in, text and files out.

Every command's module is imported to build `--help`, so each imports its heavy libraries only when it runs.
"""

from pathtrace.cli.app import main

__all__ = ["main"]
