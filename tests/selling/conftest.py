import pytest

from tests.counter import Counter


@pytest.fixture
def counter():
    counter = Counter()
    counter.weigh(0)
    return counter
