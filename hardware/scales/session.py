"""One connection's exchange with a scale of any protocol: what to send and when, and what the replies mean.

There is no I/O and no clock here. The caller passes the time, sends what `data_to_send` returns, and gives what
arrives to `receive_data`.
"""

from collections import deque
from dataclasses import replace
from decimal import Decimal

from hardware.scales.protocol import FrameParser, ScaleCommand, ScaleProtocol, add_parity, strip_parity
from hardware.scales.reading import Ack, DisplayFormat, Flag, Reading, status_only

# In seconds.
REPLY_TIMEOUT = 0.45  # short enough that one lost reply does not make a reading expire
TARE_QUERY_INTERVAL = 0.5
TARE_QUERY_BACKOFF = 30.0  # after a query that got no reply, from a scale that has never reported its tare
MIN_STILL_TIME = 0.5  # without a change, for a weight to be stable where the scale has no stability flag


class ScaleSession:
    """Polls a scale, sends it queued commands, and turns its bytes into confirmed readings.

    Requests go out in each of `framings` in turn, until one gets a reply.
    """

    def __init__(
        self, protocol: ScaleProtocol, display: DisplayFormat, framings: tuple[str, ...] | None = None
    ) -> None:
        self.commands: deque[bytes] = deque()  # these are sent before the next request for the weight
        self._protocol = protocol
        self._weigh = protocol.commands.get(ScaleCommand.WEIGH)
        self._query_tare = protocol.commands.get(ScaleCommand.QUERY_TARE)
        self._parser = FrameParser(protocol, display)
        self._stability = StabilityFilter(protocol, display)
        self._framings = deque(framings or ("8N1", protocol.line.framing))
        self._last_sent = b""
        self._sent_at = float("-inf")
        self._has_reply = True
        self._awaits_handshake = False
        self._owes_handshake = False
        self._tare_queried_at = float("-inf")
        self._tare: Decimal | None = None

    def data_to_send(self, now: float) -> bytes:
        """Return the bytes that are due, which are often none."""
        handshake = self._protocol.handshake
        if handshake and self._owes_handshake:
            self._owes_handshake = False
            return add_parity(handshake.proceed, self._framings[0])
        if not self._weigh:
            return b""  # the scale streams
        wait = self._protocol.interval if self._has_reply else REPLY_TIMEOUT
        if now - self._sent_at < wait:
            return b""
        if not self._has_reply:
            self._on_reply_timeout(now)

        if self.commands:
            request = self.commands.popleft()
            self.reset_stability()
        elif self._query_tare and self._has_reply and now - self._tare_queried_at >= TARE_QUERY_INTERVAL:
            request = self._query_tare
            self._tare_queried_at = now
        else:
            request = self._weigh
        self._last_sent = request
        self._sent_at = now
        self._has_reply = False
        self._awaits_handshake = request == self._weigh
        return add_parity(request, self._framings[0])

    def receive_data(self, data: bytes, now: float) -> list[Reading]:
        """Return the readings that these bytes complete. Empty `data` means a pause."""
        handshake = self._protocol.handshake
        if handshake and self._awaits_handshake and handshake.ready in strip_parity(data):
            self._awaits_handshake = False
            self._owes_handshake = True
        readings = []
        for frame in self._parser.feed(data):
            if frame is None:
                if self._protocol.sends_weight_once:
                    self.reset_stability()  # the damaged frame may have been a new weight
                continue
            self._has_reply = True
            if isinstance(frame, Ack):
                if frame.tare is not None:
                    self._tare = frame.tare
            elif Flag.BAD_COMMAND not in frame.flags:
                if self._tare:
                    frame = replace(frame, flags=frame.flags | {Flag.NET})
                readings.append(self._stability.confirm(frame, now))
        return readings

    def reset_stability(self) -> None:
        """Let no earlier reading confirm a later one, as the weight may have changed unseen."""
        self._stability.reset()

    def _on_reply_timeout(self, now: float) -> None:
        if self._last_sent == self._weigh:
            self._framings.rotate()
            self.reset_stability()
        elif self._last_sent == self._query_tare and self._tare is None:
            # Such a scale may lack the command. Any other is asked again soon, or its old tare would still count.
            self._tare_queried_at = now + TARE_QUERY_BACKOFF


class StabilityFilter:
    """Decides when a weight counts as stable.

    A frame without a checksum can be damaged unseen, so its weight is stable only when it comes twice in a row.
    """

    def __init__(self, protocol: ScaleProtocol, display: DisplayFormat) -> None:
        self._protocol = protocol
        self._zero = Reading(Decimal(0).scaleb(-display.decimals), display.unit, stable=True)
        self._previous: Reading | None = None
        self._same_since = 0.0

    def confirm(self, reading: Reading, now: float) -> Reading:
        """Return the reading, marked stable only if it can be trusted."""
        reading = self._fill_in_weight(reading)
        is_repeat = reading == self._previous
        self._previous = reading
        if not is_repeat:
            self._same_since = now
        if reading.stable is None and reading.weight is not None:
            return replace(reading, stable=now - self._same_since >= MIN_STILL_TIME)
        if reading.stable and not is_repeat and not self._protocol.has_checksum:
            return replace(reading, stable=False)
        return reading

    def reset(self) -> None:
        self._previous = None

    def _fill_in_weight(self, reading: Reading) -> Reading:
        """Return the weight that a stable status stands for, if it stands for one; otherwise the reading."""
        if reading == status_only(Flag.AT_ZERO, stable=True):
            return self._zero
        means_same_again = self._protocol.sends_weight_once and reading == status_only(stable=True)
        if means_same_again and self._previous and self._previous.weight is not None:
            return self._previous
        return reading
