"""The options that a user can set, and how they are read from flags, files and keywords."""

from fastcrawl._settings.options import OPTIONS, Settings, flag

__all__ = ["OPTIONS", "Settings", "flag"]
