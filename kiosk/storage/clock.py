"""The store's time, which prices, markdowns, labels, backups and expiry all read.

It is the PC's time for as long as that is plausible: not before the latest time that the store has seen, at most
`MAX_GAP` after it, and with no step over `MAX_STEP` while a process is running. Otherwise the store counts on from that
latest time, and staff are asked to set the clock. So the time goes back only when staff set it back, or when a time
server vouches for the PC's clock.

The state is kept in a small file, which every process on the store shares. It is not in the database, because reading
the time must never wait for the write lock.
"""

import logging
import sys
import threading
import time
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
MAX_STEP = timedelta(days=45)  # of the PC's clock, beyond the time that a running process has seen pass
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
    booted: datetime  # when the PC started, by its own clock; it changes only with a restart or a step of that clock
    offset: timedelta = timedelta()  # of the store's time from the PC's
    status: ClockStatus = ClockStatus.OK
    is_staff_offset: bool = False
    is_hour_unknown: bool = False  # the store could not count the hours, as the PC was off


def advance(state: ClockState, system: datetime, booted: datetime, is_running: bool) -> ClockState:
    """Return the state once the PC's clock has been read as `system`. `is_running` is false at a first reading."""
    step = booted - state.booted
    counted = system + state.offset
    has_leapt = is_running and step > MAX_STEP
    has_jumped = has_leapt or not _may_follow(state.time, counted)
    is_plausible = _may_follow(state.time, system)
    following = ClockState(max(state.time, system), booted)
    counting = replace(state, time=max(state.time, counted), booted=booted)

    # A slow clock also shows the store's last time after a pause as long as its error, so it must have been stepped.
    may_be_pause = state.is_staff_offset and abs(step - state.offset) > TOLERANCE
    if abs(system - state.time) <= TOLERANCE and not may_be_pause:
        return following
    if has_jumped:
        is_corrected = state.offset > MAX_STEP  # a clock that was far behind has to leap
        if is_plausible and (is_corrected or not has_leapt):
            return following
        is_hour_unknown = state.is_hour_unknown or not is_running
        return ClockState(state.time, booted, state.time - system, ClockStatus.WRONG, is_hour_unknown=is_hour_unknown)
    if state.is_staff_offset:
        # A clock that was corrected while the PC was off looks like a longer or shorter night, so staff are asked.
        if is_plausible and abs(step) > TOLERANCE:
            return replace(counting, status=ClockStatus.WRONG, is_hour_unknown=True)
        return counting
    is_still_ahead = state.offset < timedelta()
    return following if is_plausible and not is_still_ahead else counting


def _may_follow(earlier: datetime, later: datetime) -> bool:
    return -TOLERANCE <= later - earlier <= MAX_GAP


class Clock:
    def __init__(
        self,
        folder: Path,
        last_entry: Callable[[], tuple[int, datetime] | None],
        last_edit: Callable[[datetime], datetime | None],
    ) -> None:
        """`last_entry` gives the number and time of the ledger's last entry; `last_edit` the last edit up to a time."""
        self._file = folder / CLOCK_FILE
        self._last_entry = last_entry
        self._last_edit = last_edit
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
            is_running = self._state is not None
            state = self._load_if_changed()
            system = system_time()
            booted = system - _uptime()
            if _is_synced(system) and abs(system - state.time) > TOLERANCE:
                state = ClockState(system, booted)
            else:
                state = advance(state, system, booted, is_running)
            self._state = state
            if self._is_worth_saving(state):
                try:
                    self._save(state)
                except OSError as error:  # a full or read-only disk must not stop the time
                    log.debug("The time was not saved: %s", error)
                    self._saved = state
            return state

    def set(self, moment: datetime | None) -> None:
        """Take staff's word for the time. None says that the PC's clock is right."""
        with self._lock:
            system = system_time()
            state = ClockState(system, system - _uptime())
            if moment and abs(moment - system) > TOLERANCE:
                offset = moment - system
                state = ClockState(moment.astimezone(UTC), state.booted, offset, ClockStatus.SET, is_staff_offset=True)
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
        return state.is_hour_unknown != saved.is_hour_unknown or abs(state.time - saved.time) >= SAVE_INTERVAL

    def _save(self, state: ClockState) -> None:
        times = f"{state.time.isoformat()} {state.booted.isoformat()} {state.offset.total_seconds()}"
        flags = f"{state.status} {state.is_staff_offset:d} {state.is_hour_unknown:d}"
        fields = f"{times} {flags} {self._known_entry}".encode()
        text = b"%s %08x\n" % (fields, zlib.crc32(fields))
        with replacing(self._file, durable=False) as draft:
            draft.write_bytes(text)
        self._saved = state
        self._saved_text = text

    def _load_if_changed(self) -> ClockState:
        """Take the state that another process has saved. The ledger makes up for a file that is old or damaged."""
        try:
            text = self._file.read_bytes()
        except OSError:
            text = b""
        if self._state and text == self._saved_text:
            return self._state
        self._saved_text = text
        with suppress(ValueError):
            self._state, self._known_entry = _parse(text)
            if self._saved:  # a process saves at its first reading, which for a command may be its only one
                self._saved = self._state
        seen = []
        if (last := self._last_entry()) and last[0] > self._known_entry:
            self._known_entry = last[0]
            seen.append(last[1])
        if self._state:
            return replace(self._state, time=max([self._state.time, *seen]))
        system = system_time()
        # An edit that is dated ahead may come from another machine's wrong clock.
        if edited := self._last_edit(system):
            seen.append(edited)
        return ClockState(max(seen, default=system), system - _uptime())


def _parse(text: bytes) -> tuple[ClockState, int]:
    fields, _, checksum = text.rpartition(b" ")
    if int(checksum, 16) != zlib.crc32(fields):
        raise ValueError("wrong checksum")
    moment, booted, offset, status, is_staff_offset, is_hour_unknown, entry = fields.decode().split()
    state = ClockState(
        datetime.fromisoformat(moment),
        datetime.fromisoformat(booted),
        timedelta(seconds=float(offset)),
        ClockStatus(status),
        is_staff_offset == "1",
        is_hour_unknown == "1",
    )
    return state, int(entry)


def system_time() -> datetime:
    """Return the time on the PC's own clock. Anything about a store reads `Store.now` instead."""
    return datetime.now(UTC)  # noqa: TID251


def _uptime() -> timedelta:
    """Return the time since the PC started. On Linux, the monotonic clock would leave out a suspend."""
    seconds = time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()
    return timedelta(seconds=seconds)


def _is_synced(system: datetime) -> bool:
    try:
        synced = datetime.fromtimestamp(SYNC_MARKER.stat().st_mtime, UTC)
    except OSError:
        return False
    return abs(system - synced) < SYNC_TTL
