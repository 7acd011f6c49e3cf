"""Keeps pyarrow out of Ray's processes. Each would import it, at a quarter of a second, and not use it."""

import sys

if any("default_worker.py" in word or "actors.engine" in word for word in sys.orig_argv):
    sys.modules["pyarrow"] = None
