"""Moving bytes to and from a device, and finding it again when it comes back."""

import os
import select
import socket
import stat
import struct
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import serial

if sys.platform == "win32":
    _LineRefused = serial.PortNotOpenError
else:
    from termios import error as _LineRefused  # pyserial lets it through

RECEIVE_WAIT = 0.02
RECONNECT_WAIT = 0.5

FlowControl = Literal["none", "rts-cts", "xon-xoff"]


class Link(Protocol):
    """Every failure is an OSError."""

    def send(self, data: bytes, patience: float = 1) -> None:
        """Fails if the device has not taken it all within `patience` seconds."""

    def receive(self) -> bytes:
        """Whatever has arrived; empty after RECEIVE_WAIT seconds of silence."""

    def abandon(self) -> None:
        """What has not yet left this machine never will."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Line:
    baud: int
    framing: str  # data bits, parity and stop bits, such as "7E1"
    flow_control: FlowControl = "none"

    def __str__(self) -> str:
        return f"{self.baud} {self.framing}"


class SerialLink:
    """A serial port, or any URL that pyserial knows, such as socket://HOST:PORT."""

    def __init__(self, port: str, line: Line) -> None:
        try:
            try:
                self._port = _open_port(port, line)
            except _LineRefused:  # some ports have no 7-bit mode; the drivers then see to parity
                self._port = _open_port(port, replace(line, framing="8N1"))
        except (ValueError, TypeError, _LineRefused) as error:
            raise OSError(f"cannot set up {port}: {error}") from error

    def send(self, data: bytes, patience: float = 1) -> None:
        deadline = time.monotonic() + patience
        if patience != self._port.write_timeout:  # this sets the line up anew
            self._port.write_timeout = patience
        self._port.write(data)
        while getattr(self._port, "out_waiting", 0):
            if time.monotonic() > deadline:
                raise TimeoutError("the device takes no data")
            time.sleep(0.002)

    def receive(self) -> bytes:
        data = self._port.read(1)
        while data and len(data) < 4096 and (waiting := self._port.in_waiting):
            data += self._port.read(waiting)
        return data

    def abandon(self) -> None:
        with suppress(OSError, _LineRefused):
            self._port.reset_output_buffer()

    def close(self) -> None:
        self._port.close()


def _open_port(port: str, line: Line) -> serial.Serial:
    bits, parity, stop_bits = list(line.framing)
    return serial.serial_for_url(
        port,
        baudrate=line.baud,
        bytesize=int(bits),
        parity=parity,
        stopbits=int(stop_bits),
        rtscts=line.flow_control == "rts-cts",
        xonxoff=line.flow_control == "xon-xoff",
        timeout=RECEIVE_WAIT,
        write_timeout=1,
        exclusive=True,
    )


class TcpLink:
    def __init__(self, host: str, port: int, patience: float = 1.5) -> None:
        self._socket = socket.create_connection((host, port), patience)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data: bytes, patience: float = 1) -> None:
        self._socket.settimeout(patience)
        self._socket.sendall(data)

    def receive(self) -> bytes:
        self._socket.settimeout(RECEIVE_WAIT)
        try:
            data = self._socket.recv(4096)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionResetError("the device closed the connection")
        return data

    def abandon(self) -> None:
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def close(self) -> None:
        self._socket.close()


class DeviceFileLink:
    """A USB printer as Linux shows it, such as /dev/usb/lp0."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        if stat.S_ISREG(os.fstat(self._file).st_mode):
            self.close()
            raise OSError(f"{path} is an ordinary file, not a device")

    def send(self, data: bytes, patience: float = 1) -> None:
        deadline = time.monotonic() + patience
        # Also after the last byte, since closing the file would cut a transfer short.
        while (left := deadline - time.monotonic()) > 0 and select.select([], [self._file], [], left)[1]:
            if not data:
                return
            with suppress(BlockingIOError):
                data = data[os.write(self._file, data) :]
        raise TimeoutError("the device takes no data")

    def receive(self) -> bytes:
        if not select.select([self._file], [], [], RECEIVE_WAIT)[0]:
            return b""
        with suppress(BlockingIOError, InterruptedError):
            if data := os.read(self._file, 4096):
                return data
        time.sleep(RECEIVE_WAIT / 4)  # a printer with nothing to say sends empty packets
        return b""

    def abandon(self) -> None:
        pass  # closing does that

    def close(self) -> None:
        os.close(self._file)


def keep_connected(session: Callable[[], None], lost: Callable[[str], None], stop: threading.Event) -> None:
    """Runs `session` again after every failure, until `stop` is set."""
    while not stop.is_set():
        try:
            session()
        except OSError as error:
            lost(str(error))
            stop.wait(RECONNECT_WAIT)
