"""A simulated scale, printer and camera, for the demo, the tests and the benchmarks.

The scale and the printer speak the real wire protocols through their `exchange` methods. A `Loopback` puts such a
method on a local TCP port, where the real driver reaches it. The camera is a `FrameSource`, and needs no cable.
"""

import math
import random
import re
import select
import socket
import struct
import threading
import time
import zlib
from base64 import b64decode
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal

from PIL import Image

from hardware.cameras.source import AutoControl, FrameSource, Pixels
from hardware.printers.printer import PrinterLanguage
from hardware.scales.protocol import ScaleCommand, ScaleProtocol
from hardware.scales.reading import Flag, Reading, status_only

INTERVAL_GRAMS = 2  # the step of the scale's display
MAX_SHOWN_GRAMS = 15_000 + 9 * INTERVAL_GRAMS  # a trade scale shows up to nine intervals over its capacity
ZERO_RANGE_GRAMS = 300

# For the cable, in seconds.
EXCHANGE_INTERVAL = 0.01
ACCEPT_INTERVAL = 0.1

_ZPL_JOB = re.compile(rb"\^XA[^~]*?\^XZ")
_ZPL_GRAPHIC = re.compile(rb"\^GFA,\d+,\d+,(?P<row_bytes>\d+),(?::Z64:(?P<packed>[^:]+)|(?P<hex>[0-9A-F]+))")
_TSPL_JOB = re.compile(rb"BITMAP 0,0,(?P<row_bytes>\d+),\d+,0,(?P<dots>.*?)\r\nPRINT 1,1\r\n", re.DOTALL)
_ESCPOS_JOB = re.compile(rb"\x1b@(?P<bands>\x1dv0.*?)(?:\x1d\x0c|\x1bd\x05\x1dV\x00)(?=\x10|\Z)", re.DOTALL)
_ESCPOS_BAND_HEADER = struct.Struct("<4xHH")  # the command, the bytes in a row, and the rows


class SimulatedScale:
    """A 15 kg scale that swings, settles, zeroes and tares, and speaks a real protocol."""

    def __init__(self, protocol: ScaleProtocol, settling: float = 0.8, interval: float | None = None) -> None:
        self.settling = settling  # seconds that the platter swings after a change
        self.interval = interval or protocol.interval  # seconds between frames, if it streams
        self._protocol = protocol
        # One value, since `load` and `exchange` run on different threads: grams before, grams now, and since when.
        self._last_change = (0, 0, -math.inf)
        self._zero_grams = 0
        self._tare_grams = 0
        self._next_frame_at = 0.0
        self._commands = {request: command for command, request in protocol.commands.items()}
        requests = list(self._commands)
        if protocol.handshake:
            requests.append(protocol.handshake.proceed)
        self._request_pattern = re.compile(b"|".join(map(re.escape, requests)))

    def load(self, grams: int) -> None:
        """Change what lies on the platter."""
        self._last_change = (self._load_grams, grams, time.monotonic())

    def press_tare(self) -> None:
        self._tare_grams = max(0, self._load_grams - self._zero_grams)

    def exchange(self, received: bytes) -> bytes:
        """Return what the scale sends, given what it has just received. A cable calls this every few milliseconds."""
        now = time.monotonic()
        if self._commands:
            return b"".join(self._reply(request, now) for request in self._request_pattern.findall(received))
        if now < self._next_frame_at:
            return b""
        self._next_frame_at = now + self.interval
        return self._protocol.encode(self._read(now))

    @property
    def _load_grams(self) -> int:
        _, grams, _ = self._last_change
        return grams

    def _reply(self, request: bytes, now: float) -> bytes:
        protocol = self._protocol
        command = self._commands.get(request)  # None for the second half of a handshake
        if command is ScaleCommand.WEIGH and protocol.handshake:
            return protocol.handshake.ready
        if command is None or command is ScaleCommand.WEIGH:
            return protocol.encode(self._read(now))
        if self._read(now).stable:
            self._execute(command)
        return protocol.encode_ack(command, self._read(now))

    def _execute(self, command: ScaleCommand) -> None:
        if command is ScaleCommand.TARE:
            self.press_tare()
        elif command is ScaleCommand.CLEAR_TARE:
            self._tare_grams = 0
        elif command is ScaleCommand.ZERO and abs(self._load_grams) <= ZERO_RANGE_GRAMS:
            self._zero_grams = self._load_grams
            self._tare_grams = 0

    def _read(self, now: float) -> Reading:
        before, after, changed_at = self._last_change
        progress = (now - changed_at) / self.settling
        is_moving = progress < 1
        gross = after - self._zero_grams
        if is_moving:
            swing = math.exp(-9 * progress) * math.cos(7 * progress)  # a damped oscillation from 1 to 0
            noise = random.uniform(-2, 2) * INTERVAL_GRAMS
            gross += round((before - after) * swing + noise)
        if gross > MAX_SHOWN_GRAMS:
            return status_only(Flag.OVER_CAPACITY, stable=not is_moving)
        net = round((gross - self._tare_grams) / INTERVAL_GRAMS) * INTERVAL_GRAMS
        conditions = {
            Flag.MOTION: is_moving,
            Flag.NET: self._tare_grams != 0,
            Flag.AT_ZERO: gross == 0,
            Flag.UNDER_ZERO: net < 0,
        }
        return Reading(
            weight=Decimal(net).scaleb(-3),
            unit="kg",
            stable=not is_moving,
            flags=frozenset(flag for flag, holds in conditions.items() if holds),
            tare=Decimal(self._tare_grams).scaleb(-3),
        )


class SimulatedPrinter:
    """A printer of any language, which can run out of paper or stand open. `deliver` gets each label that it prints."""

    def __init__(self, language: PrinterLanguage, deliver: Callable[[Image.Image], None]) -> None:
        self.has_paper = True
        self.is_open = False
        self._language = language
        self._deliver = deliver
        self._buffer = b""
        self._queue: list[Image.Image] = []
        self._job_pattern, self._draw, self._encode_status = {
            "zpl": (_ZPL_JOB, _draw_zpl, self._encode_zpl_status),
            "tspl": (_TSPL_JOB, _draw_tspl, self._encode_tspl_status),
            "escpos": (_ESCPOS_JOB, _draw_escpos, self._encode_escpos_status),
        }[language.name]
        commands = (language.status_query, language.encode_cancel(0))
        self._command_pattern = re.compile(b"|".join(map(re.escape, commands)))

    def exchange(self, received: bytes) -> bytes:
        """Return what the printer sends, given what it has just received. A cable calls this every few milliseconds."""
        self._buffer += received
        reply = b""
        while command := self._command_pattern.search(self._buffer):
            before = self._buffer[: command.start()]
            after = self._buffer[command.end() :]
            if command.group() == self._language.status_query:
                self._buffer = self._print_jobs(before)
                reply += self._encode_status()
            else:  # cancel
                self._buffer = b""
                self._queue.clear()
            self._buffer += after
        self._buffer = self._print_jobs(self._buffer)
        return reply

    def _print_jobs(self, data: bytes) -> bytes:
        """Print the whole jobs in `data`, and return the rest. As on a real printer, jobs wait for paper."""
        while job := self._job_pattern.search(data):
            self._queue.append(self._draw(job))
            data = data[job.end() :]
        while self._queue and self.has_paper and not self.is_open:
            self._deliver(self._queue.pop(0))
        return data

    def _encode_zpl_status(self) -> bytes:
        paper_out = int(not self.has_paper)
        partial_format = int(b"^XA" in self._buffer)
        lines = (
            f"030,{paper_out},0,0320,{len(self._queue):03d},0,0,{partial_format},000,0,0,0",
            f"000,0,{int(self.is_open)},0,0,2,4,0,00000000,1,000",
            "1234,0",
        )
        return "".join(f"\x02{line}\x03\r\n" for line in lines).encode()

    def _encode_tspl_status(self) -> bytes:
        bits = 0
        if self.is_open:
            bits |= 0x01
        if not self.has_paper:
            bits |= 0x04
        return bytes([bits])

    def _encode_escpos_status(self) -> bytes:
        state = cause = sensor = 0x12  # escpos.py names these bits
        if self.is_open:
            state |= 0x08
            cause |= 0x04
        if not self.has_paper:
            state |= 0x08
            cause |= 0x20
            sensor |= 0x60
        return bytes([state, cause, sensor])


def _draw_zpl(job: re.Match[bytes]) -> Image.Image:
    bands = list(_ZPL_GRAPHIC.finditer(job.group()))
    dots = b""
    for band in bands:
        if band["packed"]:
            dots += zlib.decompress(b64decode(band["packed"]))
        else:
            dots += bytes.fromhex(band["hex"].decode())
    return _unpack_rows(int(bands[0]["row_bytes"]), dots, black_is_set=True)


def _draw_tspl(job: re.Match[bytes]) -> Image.Image:
    return _unpack_rows(int(job["row_bytes"]), job["dots"], black_is_set=False)


def _draw_escpos(job: re.Match[bytes]) -> Image.Image:
    bands = job["bands"]
    dots = b""
    while bands:
        row_bytes, rows = _ESCPOS_BAND_HEADER.unpack_from(bands)
        end = _ESCPOS_BAND_HEADER.size + row_bytes * rows
        dots += bands[_ESCPOS_BAND_HEADER.size : end]
        bands = bands[end:]
    return _unpack_rows(row_bytes, dots, black_is_set=True)


def _unpack_rows(row_bytes: int, dots: bytes, black_is_set: bool) -> Image.Image:
    size = (row_bytes * 8, len(dots) // row_bytes)
    return Image.frombytes("1", size, dots, "raw", "1;I" if black_is_set else "1")


class SimulatedCamera:
    """A `FrameSource` that shows `scene`, or a real camera's frames while `webcam` is set."""

    description = "simulated"
    controls: Sequence[AutoControl] = ()
    frozen_timeout: float | None = None

    def __init__(self, scene: Pixels, rate: float = 15) -> None:
        self.scene = scene
        self.webcam: Callable[[], FrameSource] | None = None  # opens the real camera; a failure unsets it
        self.webcam_failed = False
        self._interval = 1 / rate
        self._webcam_source: FrameSource | None = None

    def read(self) -> Pixels:
        if open_webcam := self.webcam:
            try:
                if self._webcam_source is None:
                    self._webcam_source = open_webcam()
                return self._webcam_source.read()
            except OSError:
                self.webcam = None
                self.webcam_failed = True
        self.close()
        time.sleep(self._interval)
        return self.scene

    def skip(self) -> None:
        self.read()

    def close(self) -> None:
        if self._webcam_source:
            self._webcam_source.close()
            self._webcam_source = None


class Loopback:
    """The cable of a simulated device: a TCP port on this machine, which serves one client at a time until closed.

    Every few milliseconds it calls `exchange` with the bytes received, and sends what that returns.
    """

    host = "127.0.0.1"

    def __init__(self, exchange: Callable[[bytes], bytes]) -> None:
        self.plugged_in = True
        self._exchange = exchange
        self._listener = socket.create_server((self.host, 0))
        self.port: int = self._listener.getsockname()[1]
        self.url = f"socket://{self.host}:{self.port}"
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._accept_clients, name="simulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._listener.close()

    def _accept_clients(self) -> None:
        while not self._stop.is_set():
            if _is_readable(self._listener, ACCEPT_INTERVAL):
                with suppress(OSError):
                    client, _ = self._listener.accept()
                    with client:
                        self._serve(client)

    def _serve(self, client: socket.socket) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self._stop.is_set():
            received = b""
            if _is_readable(client, EXCHANGE_INTERVAL):
                received = client.recv(65536)
                if not received:
                    return
            if self.plugged_in:  # a pulled serial cable gives no error, only silence
                client.sendall(self._exchange(received))


def _is_readable(connection: socket.socket, timeout: float) -> bool:
    readable, _, _ = select.select([connection], [], [], timeout)
    return bool(readable)
