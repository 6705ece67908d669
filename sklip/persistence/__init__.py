"""Saving and loading models."""

from sklip.persistence._file import load, save

__all__ = ["load", "save"]
