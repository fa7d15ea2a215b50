"""Transports, which move bytes to and from a device, and the loop that reconnects a lost device."""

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
    _LineSettingsError = serial.PortNotOpenError
else:
    from termios import error as _LineSettingsError  # pyserial does not wrap it

# In seconds.
RECEIVE_TIMEOUT = 0.02
SEND_TIMEOUT = 1.0
CONNECT_TIMEOUT = 1.5
RECONNECT_DELAY = 0.5

MAX_RECEIVE_BYTES = 4096

FlowControl = Literal["none", "rts-cts", "xon-xoff"]


class Link(Protocol):
    """An open connection to a device. Every failure is an OSError."""

    def send(self, data: bytes, timeout: float = SEND_TIMEOUT) -> None:
        """Send the bytes, and fail if the device has not taken them all within `timeout` seconds."""

    def receive(self) -> bytes:
        """Return the bytes that have arrived, or none after RECEIVE_TIMEOUT seconds of silence."""

    def discard_output(self) -> None:
        """Make sure that bytes which have not yet left this machine never will. Call `close` next."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class LineSettings:
    """The speed and framing of a serial line."""

    baud: int
    framing: str  # data bits, parity and stop bits, such as "7E1"
    flow_control: FlowControl = "none"

    def __str__(self) -> str:
        return f"{self.baud} {self.framing}"


class SerialLink:
    """A link over a serial port, or over any URL that pyserial knows, such as socket://HOST:PORT."""

    def __init__(self, port: str, line: LineSettings) -> None:
        try:
            try:
                self._port = _open_port(port, line)
            except _LineSettingsError:  # some ports have no 7-bit mode; the drivers then handle parity
                self._port = _open_port(port, replace(line, framing="8N1"))
        except (ValueError, TypeError, _LineSettingsError) as error:
            raise OSError(f"cannot set up {port}: {error}") from error

    def send(self, data: bytes, timeout: float = SEND_TIMEOUT) -> None:
        deadline = time.monotonic() + timeout
        if timeout != self._port.write_timeout:  # assigning it reconfigures the port
            self._port.write_timeout = timeout
        self._port.write(data)
        while getattr(self._port, "out_waiting", 0):  # a port named by a URL may lack it
            if time.monotonic() > deadline:
                raise TimeoutError("the device takes no data")
            time.sleep(0.002)

    def receive(self) -> bytes:
        data = self._port.read(1)
        while data and len(data) < MAX_RECEIVE_BYTES:
            waiting = self._port.in_waiting
            if not waiting:
                break
            data += self._port.read(waiting)
        return data

    def discard_output(self) -> None:
        with suppress(OSError, _LineSettingsError):
            self._port.reset_output_buffer()

    def close(self) -> None:
        self._port.close()


def _open_port(port: str, line: LineSettings) -> serial.Serial:
    data_bits, parity, stop_bits = list(line.framing)
    return serial.serial_for_url(
        port,
        baudrate=line.baud,
        bytesize=int(data_bits),
        parity=parity,
        stopbits=int(stop_bits),
        rtscts=line.flow_control == "rts-cts",
        xonxoff=line.flow_control == "xon-xoff",
        timeout=RECEIVE_TIMEOUT,
        write_timeout=SEND_TIMEOUT,
        exclusive=True,
    )


class TcpLink:
    """A link to a network printer's raw port."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.create_connection((host, port), CONNECT_TIMEOUT)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, data: bytes, timeout: float = SEND_TIMEOUT) -> None:
        self._socket.settimeout(timeout)
        self._socket.sendall(data)

    def receive(self) -> bytes:
        self._socket.settimeout(RECEIVE_TIMEOUT)
        try:
            data = self._socket.recv(MAX_RECEIVE_BYTES)
        except TimeoutError:
            return b""
        if not data:
            raise ConnectionResetError("the device closed the connection")
        return data

    def discard_output(self) -> None:
        # With a linger time of zero, closing resets the connection and drops what is unsent.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    def close(self) -> None:
        self._socket.close()


class DeviceFileLink:
    """A link to a USB printer through its Linux device file, such as /dev/usb/lp0."""

    def __init__(self, path: str) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        if stat.S_ISREG(os.fstat(self._fd).st_mode):
            self.close()
            raise OSError(f"{path} is an ordinary file, not a device")

    def send(self, data: bytes, timeout: float = SEND_TIMEOUT) -> None:
        deadline = time.monotonic() + timeout
        while data:
            self._wait_until_writable(deadline)
            with suppress(BlockingIOError):
                written = os.write(self._fd, data)
                data = data[written:]
        self._wait_until_writable(deadline)  # closing the file earlier would cut the last transfer short

    def receive(self) -> bytes:
        readable, _, _ = select.select([self._fd], [], [], RECEIVE_TIMEOUT)
        if not readable:
            return b""
        with suppress(BlockingIOError, InterruptedError):
            if data := os.read(self._fd, MAX_RECEIVE_BYTES):
                return data
        time.sleep(RECEIVE_TIMEOUT / 4)  # a printer with nothing to say sends empty packets
        return b""

    def discard_output(self) -> None:
        """Do nothing, as closing the file discards it."""

    def close(self) -> None:
        os.close(self._fd)

    def _wait_until_writable(self, deadline: float) -> None:
        remaining = deadline - time.monotonic()
        if remaining > 0:
            _, writable, _ = select.select([], [self._fd], [], remaining)
            if writable:
                return
        raise TimeoutError("the device takes no data")


def keep_connected(use_device: Callable[[], None], on_lost: Callable[[str], None], stop: threading.Event) -> None:
    """Call `use_device` again after every OSError, until `stop` is set. `on_lost` gets each error's text."""
    while not stop.is_set():
        try:
            use_device()
        except OSError as error:
            on_lost(str(error))
            stop.wait(RECONNECT_DELAY)
