"""Why a device cannot be reached, and what to do about it."""

import errno
import getpass
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from serial import SerialException
from serial.tools.list_ports import comports

from hardware.scales.detection import Found
from kiosk.doctor.finding import Finding, failed
from kiosk.errors import UserError
from kiosk.selling.units import DISPLAY_DECIMALS


def serial_ports() -> str:
    ports = [str(path) for path in sorted(Path("/dev/serial/by-id").glob("*"))] or [each.device for each in comports()]
    return f"This machine has: {', '.join(ports)}." if ports else "This machine has no serial port now."


def unreachable(name: str, error: OSError, others: str | None = None) -> Finding:
    """`others` lists the devices that there are; by default, the serial ports."""
    cause = error.__context__ if error.errno is None and isinstance(error.__context__, OSError) else error
    if isinstance(cause, socket.gaierror):
        return failed(f"The name in {name} is not known on this network.", "Check its spelling, or use the IP address.")
    if isinstance(cause, ConnectionRefusedError):
        return failed(f"{name} refuses the connection.", "Check the port number, and that nothing else is connected.")
    if cause.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return failed(f"There is no {name}.", f"Plug it in, or correct its name. {others or serial_ports()}")
    if cause.errno in (errno.EACCES, errno.EPERM) and Path(name).exists():
        user, group = getpass.getuser(), Path(name).group()
        if group == "root":
            return failed(f"Only root may use {name}.", "Give it to the dialout, lp or video group with a udev rule.")
        return failed(
            f"The user {user} may not use {name}, which belongs to the group {group}.",
            f"Run `sudo usermod -aG {group} {user}`, then log out and in.",
        )
    if cause.errno in (errno.EBUSY, errno.EAGAIN):
        return failed(
            f"{name} is busy.",
            f"Stop the program that holds it: `sudo fuser -v {name}` names it. "
            "A running kiosk, ModemManager, brltty and CUPS are the usual ones.",
        )
    return failed(f"{name}: {cause.strerror or cause}.", "Check its name, its cable, and that it is switched on.")


@contextmanager
def explained(port: str) -> Iterator[None]:
    try:
        yield
    except (SerialException, TimeoutError) as error:
        finding = unreachable(port, error)
        raise UserError(f"{finding.detail} {finding.advice}") from None


def settings_for(found: Found) -> dict[str, object]:
    """As settings.toml names them."""
    display = found.display
    unit = "lb" if (found.reading.unit or display.unit) == "lb" else "kg"
    settings = {"protocol": found.protocol.name, "baud": found.line.baud, "framing": found.line.framing, "unit": unit}
    if display.unit != "g" and display.decimals != DISPLAY_DECIMALS[display.unit]:
        settings["decimals"] = display.decimals
    return settings | ({"omits_point": True} if display.omits_point else {})
