"""A Fetcher refuses to work for a head that has another release."""

import subprocess
import sys

import fastcrawl

ON_AN_OLD_NODE = """
import pickle
from fastcrawl import _core
from fastcrawl._engine.plan import Plan
from fastcrawl._engine.ray.actors import Fetcher

sent = pickle.dumps(Plan(settings=None, path="job", epoch=None, quiet_since=0.0, access=None))
_core.VERSION = "0.1.0"
Fetcher("fetcher-0", "job", pickle.loads(sent), 0)
"""
"""It has a process of its own, since the tests' shared Ray instance must be the first to import Ray."""


def test_a_node_with_the_first_release_is_refused():
    done = subprocess.run([sys.executable, "-c", ON_AN_OLD_NODE], capture_output=True, text=True, timeout=100)
    assert f"ImportError: it has fastcrawl 0.1.0, and the head {fastcrawl.__version__}" in done.stderr
