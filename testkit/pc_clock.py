"""A simulated PC clock, in which passing time, a step of the clock and a restart are three different things."""

from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch
from uuid import uuid4

import time_machine

from kiosk.storage import clock


class PcClock:
    """Moves the PC's clock and its uptime. A store believes time that passes, but not a step of the clock alone."""

    def __init__(self, traveller):
        self.is_synced = False  # whether a time server vouches for the clock
        self.can_pause = False  # whether it is a virtual machine
        self.stops_when_off = False  # whether it lacks a real-time clock
        self.boot_id = str(uuid4())
        self._traveller = traveller
        self._booted = clock.system_time() - timedelta(hours=1)

    def uptime(self):
        return clock.system_time() - self._booted

    def wait(self, duration):
        """Let time pass while the PC is on."""
        self._traveller.shift(duration)

    def wait_until(self, moment):
        self._traveller.move_to(moment)

    def step(self, error):
        """Set the clock forward or back, with no time passing."""
        self._traveller.shift(error)
        self._booted += error

    def step_to(self, moment):
        self.step(moment - clock.system_time())

    def restart(self, later):
        """Switch the PC off, and on again when its clock shows that much later. Open the store again afterwards."""
        self._traveller.shift(later)
        self._booted = clock.system_time()
        self.boot_id = str(uuid4())


@contextmanager
def simulated_pc_clock(start, tick=False):
    """Yield a `PcClock` that shows `start`. Open stores inside the block, as entering it is a step."""
    with time_machine.travel(start, tick=tick) as traveller:
        pc = PcClock(traveller)
        with patch.multiple(
            clock,
            _uptime=pc.uptime,
            _boot_id=lambda: pc.boot_id,
            _can_pause=lambda: pc.can_pause,
            _stops_when_off=lambda: pc.stops_when_off,
            is_time_server_synced=lambda: pc.is_synced,
        ):
            yield pc
