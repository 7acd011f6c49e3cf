import functools

import pytest

from support.visit import visit as real_visit


@pytest.fixture
def visit(transport):
    return functools.partial(real_visit, transport=transport)
