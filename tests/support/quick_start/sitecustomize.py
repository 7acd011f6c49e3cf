"""Keeps pyarrow out of the workers of a cluster. Each would spend a quarter of a second importing it."""

import sys

if any("default_worker.py" in word for word in sys.orig_argv):
    sys.modules["pyarrow"] = None
