"""The command line."""

from sklip.cli._main import main

__all__ = ["main"]
