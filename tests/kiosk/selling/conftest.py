import pytest

from testkit.machine import MachineDriver


@pytest.fixture
def machine():
    """Return the state machine with an empty platter, ready to sell."""
    machine = MachineDriver()
    machine.weigh(0)
    return machine
