"""Cuts a stream of bytes into the frames of any protocol. The result is the same however the bytes arrive."""

import re

from hardware.scales.parity import Framing, framing_of, mask
from hardware.scales.protocol import Frame, Protocol
from hardware.scales.reading import Display

LONGEST_FRAME = 64
_PAUSE = "\x80"  # for an `end` that looks ahead; no seven-bit character can be mistaken for it


class Parser:
    def __init__(self, protocol: Protocol, display: Display | None = None) -> None:
        self.framing: Framing | None = None  # as the last sound frame showed it
        self.pending = b""
        self._end = re.compile(protocol.end, re.DOTALL)
        self._frame = re.compile(protocol.frame, re.DOTALL)
        self._read = protocol.read
        self._display = display

    def feed(self, data: bytes) -> list[Frame]:
        """The frames that these bytes complete. No bytes mean a pause, or the end of the stream."""
        raw = self.pending + data
        frames, start = [], 0
        for end in self._end.finditer(mask(raw).decode() + ("" if data else _PAUSE)):
            frames.append(self._parse(raw[max(start, end.end() - LONGEST_FRAME) : end.end()]))
            start = end.end()
        self.pending = raw[start:][-LONGEST_FRAME:]
        return frames

    def _parse(self, raw: bytes) -> Frame:
        if not (match := self._frame.fullmatch(mask(raw).decode())):
            return None
        checked = bytearray(raw)
        for group in ("binary", "noise"):
            if group in self._frame.groupindex:
                del checked[slice(*match.span(group))]
        if (framing := framing_of(bytes(checked))) is None:
            return None
        if frame := self._read(match, self._display):
            self.framing = framing
        return frame
