"""Imports the optional dependencies."""

import importlib
from types import ModuleType

from fastcrawl.errors import UsageError


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or raises UsageError with the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(f"that needs {module.split('.')[0]}: pip install 'fastcrawl[{extra}]'") from None
