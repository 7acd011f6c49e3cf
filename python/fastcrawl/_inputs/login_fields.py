"""Reads `--login-field`, whose values may come from the environment."""

import os
import re
from collections.abc import Sequence

from fastcrawl.errors import UsageError

_FROM_ENVIRONMENT = "env:"


def read_login_fields(given: Sequence[str]) -> tuple[tuple[str, str], ...]:
    fields = []
    for name, _, value in (each.partition("=") for each in given):
        if value.startswith(_FROM_ENVIRONMENT):
            variable = value.removeprefix(_FROM_ENVIRONMENT)
            if not (value := os.environ.get(variable, "")):
                raise UsageError(f"--login-field {name} reads the variable {variable}, which is not set.")
        fields.append((name, value))
    return tuple(fields)


def without_values(given: Sequence[str]) -> tuple[str, ...]:
    """For a suggested command: a value that was typed is replaced by the name of a variable."""
    fields = []
    for name, _, value in (each.partition("=") for each in given):
        if not value.startswith(_FROM_ENVIRONMENT):
            value = f"{_FROM_ENVIRONMENT}LOGIN_{re.sub('[^A-Z0-9]+', '_', name.upper()).strip('_')}"
        fields.append(f"{name}={value}")
    return tuple(fields)
