import pytest

from testkit.machine import MachineDriver


@pytest.fixture
def counter():
    counter = MachineDriver()
    counter.weigh(0)
    return counter
