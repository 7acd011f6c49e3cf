import pytest

from support.visit import visit as real_visit


@pytest.fixture
def visit():
    return real_visit
