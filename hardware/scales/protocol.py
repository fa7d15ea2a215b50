"""What a scale protocol consists of, and the parser that cuts any protocol's bytes into frames. There is no I/O.

A protocol is data: two regular expressions, a function that decodes a match, and the bytes of its commands.

A 7-bit scale on an 8N1 port shows its parity in bit 7 of each byte, and expects the same of commands. So the patterns
are matched on the low seven bits, and the parser checks the parity itself.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from typing import Literal, NamedTuple

from hardware.link import LineSettings
from hardware.scales.reading import Ack, DisplayFormat, Flag, Reading, ScaleUnit

MAX_FRAME_BYTES = 64

ScaleFrame = Reading | Ack | None  # None stands for a damaged frame
Framing = Literal["8N1", "7E1", "7O1"]

_LOW_SEVEN_BITS = bytes(byte & 0x7F for byte in range(256))
_PAUSE = "\x80"  # marks a pause, for an end pattern that looks ahead; no 7-bit character equals it


class ScaleCommand(Enum):
    """Something that a scale can be asked to do. Few protocols have all of them."""

    WEIGH = auto()
    ZERO = auto()
    TARE = auto()
    CLEAR_TARE = auto()
    QUERY_TARE = auto()  # for a protocol whose weights do not say that they are net


class Handshake(NamedTuple):
    """A step between WEIGH and the weight: the scale sends `ready`, and waits for `proceed`."""

    ready: bytes
    proceed: bytes


@dataclass(frozen=True, kw_only=True)
class ScaleProtocol:
    """Everything that the driver, the detection and the simulator need to know of one wire protocol."""

    name: str
    line: LineSettings  # the usual ones
    end_pattern: str  # what ends a frame
    frame_pattern: str  # all since the end of the frame before; groups "noise" and "binary" skip the parity check
    decode: Callable[[re.Match[str], DisplayFormat | None], ScaleFrame]
    interval: float  # the minimum seconds between commands, or those between the simulator's frames
    commands: Mapping[ScaleCommand, bytes] = field(default_factory=dict)  # a scale without WEIGH streams
    encode_preset_tare: Callable[[Decimal, ScaleUnit], bytes] | None = None
    handshake: Handshake | None = None
    has_checksum: bool = False
    sends_weight_once: bool = False  # a status with no flags then means "the same weight again"
    experimental: bool = False
    # The scale's side, for the simulator.
    encode: Callable[[Reading], bytes]
    encode_ack: Callable[[ScaleCommand, Reading], bytes] = lambda command, reading: b""


class FrameParser:
    """Cuts a stream of bytes into frames. The result is the same however the bytes arrive."""

    def __init__(self, protocol: ScaleProtocol, display: DisplayFormat | None = None) -> None:
        self.framing: Framing | None = None  # that of the last valid frame
        self.pending = b""  # the start of an incomplete frame
        self._end_pattern = re.compile(protocol.end_pattern, re.DOTALL)
        self._frame_pattern = re.compile(protocol.frame_pattern, re.DOTALL)
        self._decode = protocol.decode
        self._display = display

    def feed(self, data: bytes) -> list[ScaleFrame]:
        """Return the frames that these bytes complete. Empty `data` means a pause, or the end of the stream."""
        buffer = self.pending + data
        text = strip_parity(buffer).decode()
        if not data:
            text += _PAUSE
        frames = []
        start = 0
        for terminator in self._end_pattern.finditer(text):
            end = terminator.end()
            frames.append(self._parse(buffer[max(start, end - MAX_FRAME_BYTES) : end]))
            start = end
        self.pending = buffer[start:][-MAX_FRAME_BYTES:]
        return frames

    def _parse(self, raw: bytes) -> ScaleFrame:
        match = self._frame_pattern.fullmatch(strip_parity(raw).decode())
        if not match:
            return None
        with_parity = bytearray(raw)
        for group in ("binary", "noise"):  # the later one first, so that the other's place holds
            if group in self._frame_pattern.groupindex:
                del with_parity[match.start(group) : match.end(group)]
        framing = _detect_framing(bytes(with_parity))
        if framing is None:
            return None
        frame = self._decode(match, self._display)
        if frame:
            self.framing = framing
        return frame


def strip_parity(data: bytes) -> bytes:
    """Return the bytes with bit 7 cleared."""
    return data.translate(_LOW_SEVEN_BITS)


def add_parity(data: bytes, framing: str) -> bytes:
    """Return the bytes that an 8N1 port must send to a scale with this framing."""
    if framing.startswith(("8", "7N")):
        return data
    wanted = 1 if framing.startswith("7O") else 0
    return bytes(byte if byte.bit_count() % 2 == wanted else byte | 0x80 for byte in data)


def _detect_framing(frame: bytes) -> Framing | None:
    """Return the framing that a frame's parity bits show, or None if they show damage."""
    if frame.isascii():
        return "8N1"
    parities = {byte.bit_count() % 2 for byte in frame}
    if parities == {0}:
        return "7E1"
    if parities == {1}:
        return "7O1"
    return None


def decode_flags(bits: int, masks: Mapping[Flag, int]) -> frozenset[Flag]:
    """Return the flags whose masks have a bit set in a status word."""
    return frozenset(flag for flag, mask in masks.items() if bits & mask)


def encode_flags(flags: frozenset[Flag], masks: Mapping[Flag, int]) -> int:
    """Return the status word that has the masks of these flags set."""
    return sum(mask for flag, mask in masks.items() if flag in flags)
