"""Lists the machine's ports and devices, and explains why one cannot be opened."""

import errno
import getpass
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from serial import SerialException
from serial.tools.list_ports import comports

from hardware.scales.detection import DetectedScale
from kiosk.messages import _
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.setup.finding import Finding

DEVICE_FOLDER = Path("/dev")


def list_serial_ports() -> list[str]:
    """Return the serial ports. Those with a name that survives replugging come first, under that name."""
    persistent = _glob_first("greengrocer/serial-*", "serial/by-id/*")
    targets = {Path(name).resolve() for name in persistent}
    others = [port.device for port in comports() if Path(port.device) not in targets]
    return persistent + others


def list_usb_printers() -> list[str]:
    return _glob_first("greengrocer/printer-*", "usb/lp*")


def list_cameras() -> list[str]:
    return _glob_first("greengrocer/camera-*", "v4l/by-id/*index0", "video*")


def _glob_first(*patterns: str) -> list[str]:
    """Return the devices that match the first pattern which matches any."""
    for pattern in patterns:
        if names := sorted(str(path) for path in DEVICE_FOLDER.glob(pattern)):
            return names
    return []


def describe_serial_ports() -> str:
    """Return a sentence that names the machine's serial ports."""
    ports = list_serial_ports()
    return describe_devices(ports) if ports else _("This machine has no serial port now.")


def describe_devices(names: list[str]) -> str:
    """Return a sentence that names the machine's devices of one kind."""
    if not names:
        return _("No such device is plugged in.")
    return _("This machine has: {ports}.", ports=", ".join(names))


def diagnose_open_error(name: str, error: OSError, alternatives: str | None = None) -> Finding:
    """Return why a device could not be opened, and what to do.

    `alternatives` is a sentence that names the devices which do exist. By default it names the serial ports.
    """
    cause = error
    if error.errno is None and isinstance(error.__context__, OSError):  # pyserial wraps a socket's errors
        cause = error.__context__
    if isinstance(cause, socket.gaierror):
        return Finding.failed(
            _("The name in {name} is not known on this network.", name=name),
            _("Check its spelling, or use the IP address."),
        )
    if isinstance(cause, ConnectionRefusedError):
        return Finding.failed(
            _("{name} refuses the connection.", name=name),
            _("Check the port number, and that nothing else is connected."),
        )
    if cause.errno in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return Finding.failed(
            _("There is no {name}.", name=name),
            _("Plug it in, or correct its name. {serial_ports}", serial_ports=alternatives or describe_serial_ports()),
        )
    if cause.errno in (errno.EACCES, errno.EPERM) and Path(name).exists():
        return _diagnose_permission(name)
    if cause.errno in (errno.EBUSY, errno.EAGAIN):
        return Finding.failed(
            _("{name} is busy.", name=name),
            _(
                "Stop the program that holds it: `sudo fuser -v {name}` names it. "
                "A running kiosk, ModemManager, brltty and CUPS are the usual ones.",
                name=name,
            ),
        )
    return Finding.failed(
        _("{name} cannot be reached ({cause}).", name=name, cause=cause.strerror or str(cause)),
        _("Check its name, its cable, and that it is switched on."),
    )


def _diagnose_permission(name: str) -> Finding:
    user = getpass.getuser()
    group = Path(name).group()
    if group == "root":
        return Finding.failed(
            _("Only root may use {name}.", name=name),
            _("Give it to the dialout, lp or video group with a udev rule."),
        )
    return Finding.failed(
        _("The user {user} may not use {name}, which belongs to the group {group}.", user=user, name=name, group=group),
        _("Run `sudo usermod -aG {group} {user}`, then log out and in.", group=group, user=user),
    )


@contextmanager
def explain_port_errors(port: str) -> Iterator[None]:
    """Turn a serial port's failure into a UserError that gives its cause and advice."""
    try:
        yield
    except (SerialException, TimeoutError) as error:
        raise diagnose_open_error(port, error).as_error() from None


def suggest_scale_settings(scale: DetectedScale) -> dict[str, object]:
    """Return the values for the [scale] section, but for the port, with which a detected scale can be read."""
    display = scale.display
    unit = scale.reading.unit or display.unit
    settings: dict[str, object] = {
        "protocol": scale.protocol.name,
        "baud": scale.line.baud,
        "framing": scale.line.framing,
        "unit": "lb" if unit == "lb" else "kg",
    }
    if display.unit != "g" and display.decimals != DISPLAY_DECIMALS[display.unit]:
        settings["decimals"] = display.decimals
    if display.omits_point:
        settings["omits_point"] = True
    return settings
