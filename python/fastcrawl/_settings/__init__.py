"""What a user can set, and where it comes from."""

from fastcrawl._settings.options import OPTIONS, Settings, flag

__all__ = ["OPTIONS", "Settings", "flag"]
