import contextlib

import pytest

from support.forking import Forks
from support.spider_runs import Comparison


@pytest.fixture(scope="session")
def forks():
    with contextlib.closing(Forks()) as forks:
        yield forks


@pytest.fixture
def both(forks, serve):
    with contextlib.closing(Comparison(forks, serve)) as comparison:
        yield comparison
