"""Zero and tare by hand. A scale's answer often looks the same when it refuses, so its next readings decide."""

import time
from collections.abc import Callable
from decimal import Decimal

from hardware.scales.driver import ScaleDriver
from hardware.scales.protocol import Command
from hardware.scales.reading import Flag, Reading, Unit

PATIENCE = 4.0
TAKING_EFFECT = 0.6


def set_zero(scale: ScaleDriver) -> Reading:
    return _order(scale, scale.protocol.commands.get(Command.ZERO), lambda after: after.weight == 0)


def take_tare(scale: ScaleDriver) -> Reading:
    return _order(scale, scale.protocol.commands.get(Command.TARE), lambda after: after.weight == 0)


def clear_tare(scale: ScaleDriver) -> Reading:
    return _order(scale, scale.protocol.commands.get(Command.CLEAR_TARE), lambda after: not _is_net(after))


def preset_tare(scale: ScaleDriver, tare: Decimal, unit: Unit) -> Reading:
    write = scale.protocol.preset_tare
    return _order(scale, write(tare, unit) if write else None, _is_net)


def _is_net(reading: Reading) -> bool:
    return bool(reading.flags & {Flag.NET, Flag.UNDER_ZERO})  # below zero, some scales say nothing else


def _order(scale: ScaleDriver, command: bytes | None, worked: Callable[[Reading], bool]) -> Reading:
    """Raises ValueError with the reason if it did not work."""
    if command is None:
        raise ValueError(f"{scale.protocol.name} has no such command; use the scale's own key")
    deadline, sent = time.monotonic() + PATIENCE, None

    def too_late() -> bool:
        return time.monotonic() > deadline

    for heard in scale.listen(too_late):
        if not (isinstance(heard, Reading) and heard.stable):
            continue
        if sent is None:
            scale.order(command)
            sent = time.monotonic()
            deadline = sent + PATIENCE
        elif time.monotonic() - sent > TAKING_EFFECT and worked(heard):
            return heard
    raise ValueError("the scale refused" if sent else "the scale gives no stable reading")
