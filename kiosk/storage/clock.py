"""The store's time, which prices, markdowns, labels, backups and expiry all read.

It is the PC's time for as long as that is plausible: not before the latest time that the store has seen, and at most
`MAX_GAP` after it. Otherwise the store counts on from that latest time, and staff are asked to set the clock. So the
time goes back only when staff set it back, or when a time server vouches for the PC's clock.

The state is kept in a small file, which every process on the store shares. It is not in the database, because reading
the time must never wait for the write lock.
"""

import logging
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path

from kiosk.files import replacing

log = logging.getLogger(__name__)

CLOCK_FILE = "clock.state"
TOLERANCE = timedelta(minutes=2)  # for a step back by less, the store's time stands still until the PC catches up
MAX_GAP = timedelta(days=180)  # longer than a shop's holidays, and shorter than a wrong year
SAVE_INTERVAL = timedelta(seconds=30)
# systemd-timesyncd touches this file at each answer of a time server, which it asks at least every 34 minutes.
SYNC_MARKER = Path("/run/systemd/timesync/synchronized")
SYNC_TTL = timedelta(hours=1)


class ClockStatus(StrEnum):
    OK = "ok"  # the store follows the PC's clock
    SET = "set"  # staff have set a time that differs from the PC's
    WRONG = "wrong"  # the PC's clock is implausible, and the store's time is an estimate


@dataclass(frozen=True)
class ClockState:
    time: datetime  # the store's
    offset: timedelta = timedelta()  # of the store's time from the PC's
    status: ClockStatus = ClockStatus.OK


def advance(state: ClockState, system: datetime, is_synced: bool = False) -> ClockState:
    """Return the state once the PC's clock has been read as `system`."""
    if is_synced and abs(system - state.time) > TOLERANCE:
        return ClockState(system)
    counted = system + state.offset
    has_jumped = not _may_follow(state.time, counted)
    is_plausible = _may_follow(state.time, system)

    if state.status is ClockStatus.SET and not has_jumped and abs(system - state.time) > TOLERANCE:
        # A slow clock that was corrected while the scale was off looks like a longer night, so staff are asked again.
        may_be_corrected = is_plausible and state.offset > TOLERANCE
        status = ClockStatus.WRONG if may_be_corrected else ClockStatus.SET
        return ClockState(max(state.time, counted), state.offset, status)
    if is_plausible:
        return ClockState(max(state.time, system))
    if has_jumped:
        return ClockState(state.time, state.time - system, ClockStatus.WRONG)
    return replace(state, time=max(state.time, counted))


def _may_follow(earlier: datetime, later: datetime) -> bool:
    return -TOLERANCE <= later - earlier <= MAX_GAP


class Clock:
    def __init__(self, folder: Path, last_entry: Callable[[], tuple[int, datetime] | None]) -> None:
        """`last_entry` gives the number and time of the ledger's last entry."""
        self._file = folder / CLOCK_FILE
        self._last_entry = last_entry
        self._lock = threading.Lock()
        self._state: ClockState | None = None
        self._saved: ClockState | None = None
        self._saved_text = b""
        self._known_entry = 0  # the times of entries up to this one are accounted for

    def now(self) -> datetime:
        return self.read().time

    def read(self) -> ClockState:
        """Return the present state, and save it if it has changed much."""
        with self._lock:
            self._load_if_changed()
            system = system_time()
            state = advance(self._state or ClockState(system), system, _is_synced(system))
            self._state = state
            if self._is_worth_saving(state):
                try:
                    self._save(state)
                except OSError as error:  # a full or read-only disk must not stop the time
                    log.debug("The time was not saved: %s", error)
                    self._saved = state
            return state

    def set(self, time: datetime | None) -> None:
        """Take staff's word for the time. None says that the PC's clock is right."""
        with self._lock:
            system = system_time()
            state = ClockState(system)
            if time and abs(time - system) > TOLERANCE:
                state = ClockState(time.astimezone(UTC), time - system, ClockStatus.SET)
            if last := self._last_entry():
                self._known_entry = last[0]
            self._save(state)
            self._state = state

    def is_synced(self) -> bool:
        """Whether a time server vouches for the PC's clock."""
        return _is_synced(system_time())

    def save(self) -> None:
        """Save the present time at once, so that what has begun by now stays begun after a power cut."""
        with self._lock:
            self._saved = None
        self.read()

    def _is_worth_saving(self, state: ClockState) -> bool:
        saved = self._saved
        if saved is None or (saved.status, saved.offset) != (state.status, state.offset):
            return True
        return abs(state.time - saved.time) >= SAVE_INTERVAL

    def _save(self, state: ClockState) -> None:
        fields = f"{state.time.isoformat()} {state.offset.total_seconds()} {state.status} {self._known_entry}".encode()
        text = b"%s %08x\n" % (fields, zlib.crc32(fields))
        with replacing(self._file, durable=False) as draft:
            draft.write_bytes(text)
        self._saved = state
        self._saved_text = text

    def _load_if_changed(self) -> None:
        """Take the state that another process has saved. The ledger makes up for a file that is old or damaged."""
        try:
            text = self._file.read_bytes()
        except OSError:
            text = b""
        if self._state and text == self._saved_text:
            return
        self._saved_text = text
        with suppress(ValueError):
            self._state, self._known_entry = _parse(text)
            if self._saved:  # a process saves at its first reading, which for a command may be its only one
                self._saved = self._state
        if (last := self._last_entry()) and last[0] > self._known_entry:
            self._known_entry, time = last
            if self._state:
                self._state = replace(self._state, time=max(time, self._state.time))
            else:
                self._state = ClockState(max(time, system_time()))  # as from a backup, which may be of any age


def _parse(text: bytes) -> tuple[ClockState, int]:
    fields, _, checksum = text.rpartition(b" ")
    if int(checksum, 16) != zlib.crc32(fields):
        raise ValueError("wrong checksum")
    time, offset, status, entry = fields.decode().split()
    return ClockState(datetime.fromisoformat(time), timedelta(seconds=float(offset)), ClockStatus(status)), int(entry)


def system_time() -> datetime:
    """Return the time on the PC's own clock. Anything about a store reads `Store.now` instead."""
    return datetime.now(UTC)  # noqa: TID251


def _is_synced(system: datetime) -> bool:
    try:
        synced = datetime.fromtimestamp(SYNC_MARKER.stat().st_mtime, UTC)
    except OSError:
        return False
    return abs(system - synced) < SYNC_TTL
