"""Moving bytes to and from a device, and finding it again when it comes back."""

import socket
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import serial

if sys.platform == "win32":
    _PORT_ERRORS = (ValueError,)
else:
    import termios

    _PORT_ERRORS = (ValueError, termios.error)  # pyserial lets these through

RECEIVE_WAIT = 0.02
RECONNECT_WAIT = 0.5
NETWORK_SILENCE = 3.0


class Link(Protocol):
    """Every failure is an OSError."""

    def send(self, data: bytes) -> None: ...

    def receive(self) -> bytes:
        """Whatever has arrived; empty after RECEIVE_WAIT seconds of silence."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Line:
    baud: int
    framing: str  # data bits, parity and stop bits, such as "7E1"


class SerialLink:
    """A serial port, or any URL that pyserial knows, such as socket://HOST:PORT."""

    def __init__(self, port: str, line: Line) -> None:
        self._is_network = "://" in port
        self._heard = time.monotonic()
        bits, parity, stop_bits = list(line.framing)
        try:
            self._port = serial.serial_for_url(
                port,
                baudrate=line.baud,
                bytesize=int(bits),
                parity=parity,
                stopbits=int(stop_bits),
                timeout=RECEIVE_WAIT,
                write_timeout=1,
                exclusive=True,
            )
        except _PORT_ERRORS as error:
            raise OSError(f"cannot set up {port}: {error}") from error

    def send(self, data: bytes) -> None:
        self._port.write(data)

    def receive(self) -> bytes:
        data = self._port.read(1)
        while data and len(data) < 4096 and (waiting := self._port.in_waiting):
            data += self._port.read(waiting)
        if data:
            self._heard = time.monotonic()
        elif self._is_network and time.monotonic() - self._heard > NETWORK_SILENCE:
            # A serial port fails when it is unplugged, but a connection can die unnoticed.
            raise TimeoutError("the connection is silent")
        return data

    def close(self) -> None:
        self._port.close()


class TcpLink:
    def __init__(self, host: str, port: int, timeout: float) -> None:
        self._timeout = timeout
        self._socket = socket.create_connection((host, port), timeout)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data: bytes) -> None:
        self._socket.settimeout(self._timeout)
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

    def close(self) -> None:
        self._socket.close()


def keep_connected(session: Callable[[], None], lost: Callable[[str], None], stop: threading.Event) -> None:
    """Runs `session` again after every failure, until `stop` is set."""
    while not stop.is_set():
        try:
            session()
        except OSError as error:
            lost(str(error))
            stop.wait(RECONNECT_WAIT)
