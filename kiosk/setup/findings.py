"""The result of a check, and the findings that explain why a port or device cannot be opened.

The `scale` commands use this module without a store, so it imports nothing that is slow to load.
"""

import errno
import getpass
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

from serial import SerialException

from kiosk.devices import list_serial_ports
from kiosk.errors import UserError
from kiosk.messages import _, join_messages


class Verdict(StrEnum):
    """How a check ended. Only FAILED makes `doctor` exit with an error."""

    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    """What a check found, and what to do about it. `doctor --json` prints these fields."""

    verdict: Verdict
    detail: str
    advice: str = ""

    @classmethod
    def ok(cls, detail: str) -> Self:
        return cls(Verdict.OK, detail)

    @classmethod
    def warning(cls, detail: str, advice: str) -> Self:
        return cls(Verdict.WARNING, detail, advice)

    @classmethod
    def failed(cls, detail: str, advice: str) -> Self:
        return cls(Verdict.FAILED, detail, advice)

    @classmethod
    def skipped(cls, detail: str) -> Self:
        return cls(Verdict.SKIPPED, detail)

    def as_error(self) -> UserError:
        """Return the detail and the advice as one error, in which both stay translatable."""
        return UserError(join_messages(" ", [self.detail, self.advice]))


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
