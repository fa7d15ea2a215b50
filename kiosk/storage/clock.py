"""The store's time, which prices, markdowns, labels, backups and expiry all read.

It is the PC's time for as long as that is plausible. Otherwise the store counts on from the latest time that it has
seen, and staff are asked to set the clock. What is plausible depends on what the store could observe:

- A running process compares the clock with the PC's uptime, so it measures every step of the clock exactly. It believes
  a small correction, and a step that undoes an earlier one.
- Between two processes there is a gap that nobody measured. Any gap of up to `MAX_GAP` is believed.
- One that is longer than `MAX_CLOSURE` may be a holiday or a wrong date, so it stays *unconfirmed* until staff, a time
  server or the hub confirm the time. Expiry and prices allow for that with `ClockState.earliest_time`.
- A virtual machine's uptime stands still while it is paused. There, a step forward of up to `MAX_PAUSE` is a gap.
- A board without a real-time clock cannot know how long it was off, so staff are asked after each restart.
- A time that staff have set holds until the PC restarts or its clock steps. They are then asked again.
- A clock that a time server keeps is always believed.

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
from functools import cache
from pathlib import Path

from kiosk.storage.paths import StorePaths
from models.files import atomic_write

log = logging.getLogger(__name__)

TOLERANCE = timedelta(minutes=2)  # for a step back by less, the store's time stands still until the PC catches up
MAX_STEP = timedelta(minutes=5)  # forward, under a running process; enough to correct a drift
MAX_GAP = timedelta(days=180)  # longer than a shop's holidays, and shorter than a wrong year
MAX_CLOSURE = timedelta(days=3)  # from Saturday evening to Tuesday morning is an ordinary one
MAX_PAUSE = timedelta(days=5)  # of a virtual machine; longer than a long weekend
MIN_FALSE_GAP = timedelta(days=2)  # a smaller step back may be a new mistake, such as a wrong time zone
SAVE_INTERVAL = timedelta(seconds=30)

_UNSYNCED_ERROR = 16_000_000  # microseconds: Linux's error bound after a manual step, or nine hours with no server
_NONE = "-"  # in the state file


class ClockStatus(StrEnum):
    """How the store's time relates to the PC's clock."""

    OK = "ok"  # the store follows the PC's clock
    SET = "set"  # staff have set a time that differs from the PC's
    WRONG = "wrong"  # the PC's clock is implausible, and the store's time is an estimate


@dataclass(frozen=True)
class PcTime:
    """One reading of the PC's own clock."""

    time: datetime
    booted: datetime  # when the PC started, by that clock; it changes only with a restart or a step
    boot_id: str  # differs after every restart; empty where the system has none
    can_pause: bool  # whether time can pass that the uptime does not count
    stops_when_off: bool  # the board has no clock chip, so it starts at the time of its shutdown


@dataclass(frozen=True)
class ClockState:
    """The store's time, and what is needed to judge the next reading of the PC's clock."""

    time: datetime
    booted: datetime  # as in `PcTime`
    boot_id: str = ""
    offset: timedelta = timedelta()  # of the store's time from the PC's
    status: ClockStatus = ClockStatus.OK
    is_staff_offset: bool = False
    is_hour_unknown: bool = False  # the store could not count the hours, as the PC was off
    gap_start: datetime | None = None  # the last time seen before the latest gap that was believed unmeasured
    unconfirmed_gap: timedelta = timedelta()  # by which the time may be ahead, after long gaps

    @property
    def earliest_time(self) -> datetime:
        """The time that it would be if no unconfirmed gap had passed."""
        return self.time - self.unconfirmed_gap


def advance(state: ClockState, pc: PcTime, is_running: bool) -> ClockState:
    """Return the state after a reading of the PC's clock. `is_running` is false at a process's first reading."""
    step = pc.booted - state.booted
    by_uptime = pc.time + state.offset - step
    if _is_uptime_reliable(state, pc, is_running) and _may_follow(state.time, by_uptime):
        counted = max(state.time, by_uptime)
        advanced = _advance_measured(state, pc, counted)
    else:
        counted = state.time
        advanced = _advance_over_gap(state, pc)
    return replace(advanced, unconfirmed_gap=state.unconfirmed_gap + _unconfirmed(advanced.time - counted))


def _unconfirmed(gap: timedelta) -> timedelta:
    """Return a gap if it is too long to be believed without a question, and otherwise zero."""
    return gap if gap > MAX_CLOSURE else timedelta()


def _is_uptime_reliable(state: ClockState, pc: PcTime, is_running: bool) -> bool:
    """Return whether the uptime has counted all the time that has passed since `state`."""
    if pc.boot_id != state.boot_id:
        return False
    step = pc.booted - state.booted
    has_stepped = abs(step) > TOLERANCE
    is_correction = abs(step - state.offset) <= TOLERANCE
    if not has_stepped or is_correction:
        return is_running or bool(pc.boot_id)  # without an id, a new process cannot rule out a restart
    may_be_pause = pc.can_pause and timedelta() < step <= MAX_PAUSE
    return is_running and not may_be_pause


def _advance_measured(state: ClockState, pc: PcTime, counted: datetime) -> ClockState:
    """Judge a reading when the uptime tells that the store's time is `counted`."""
    step = pc.booted - state.booted
    if state.status is not ClockStatus.OK and abs(step) <= TOLERANCE:
        return _keep_offset(state, pc)
    if -TOLERANCE <= pc.time - counted <= MAX_STEP:
        return _follow(state, pc)
    # The clock went wrong while the PC was off, so the store's count lacks that gap, and cannot refute the correction.
    if state.is_hour_unknown and not state.is_staff_offset and _may_follow(counted, pc.time):
        return replace(_follow(state, pc), gap_start=counted)
    return _distrust(state, pc, counted, state.is_hour_unknown)


def _advance_over_gap(state: ClockState, pc: PcTime) -> ClockState:
    """Judge a reading when an unknown time has passed since the last one."""
    is_plausible = _may_follow(state.time, pc.time)
    may_keep_offset = _may_follow(state.time, pc.time + state.offset)
    if not is_plausible and not may_keep_offset:
        return _distrust(state, pc, state.time, is_hour_unknown=True)

    was_ahead = state.offset < timedelta()
    if may_keep_offset and (state.is_staff_offset or was_ahead or not is_plausible):
        counting = _keep_offset(state, pc)
        if pc.boot_id == state.boot_id and abs(pc.booted - state.booted) <= TOLERANCE:
            return counting
        # While the PC was off, its clock may have been corrected, or have stood still, so staff are asked.
        return replace(counting, status=ClockStatus.WRONG, is_hour_unknown=True)
    has_restarted = bool(state.boot_id) and pc.boot_id != state.boot_id
    if has_restarted and pc.stops_when_off:
        return _distrust(state, pc, max(state.time, pc.time), is_hour_unknown=True)
    if pc.time - state.time > MAX_STEP:
        return replace(_follow(state, pc), gap_start=state.time)
    return _follow(state, pc)


def _may_follow(earlier: datetime, later: datetime) -> bool:
    return -TOLERANCE <= later - earlier <= MAX_GAP


def _follow(state: ClockState, pc: PcTime) -> ClockState:
    """Take the PC's time, but stand still rather than go back."""
    return ClockState(max(state.time, pc.time), pc.booted, pc.boot_id, gap_start=state.gap_start)


def _keep_offset(state: ClockState, pc: PcTime) -> ClockState:
    """Count on at the same distance from the PC's clock."""
    return replace(state, time=max(state.time, pc.time + state.offset), booted=pc.booted, boot_id=pc.boot_id)


def _distrust(state: ClockState, pc: PcTime, counted: datetime, is_hour_unknown: bool) -> ClockState:
    """Declare the PC's clock wrong, and count on from `counted`."""
    return ClockState(
        time=counted,
        booted=pc.booted,
        boot_id=pc.boot_id,
        offset=counted - pc.time,
        status=ClockStatus.WRONG,
        is_hour_unknown=is_hour_unknown,
        gap_start=state.gap_start,
    )


class Clock:
    """Keeps a store's time, for any number of threads and processes."""

    def __init__(
        self,
        folder: Path,
        last_entry: Callable[[], tuple[int, datetime] | None],
        last_edit: Callable[[datetime], datetime | None],
    ) -> None:
        """`last_entry` gives the number and time of the ledger's last entry; `last_edit` the last edit up to a time."""
        self._file = StorePaths(folder).clock_state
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
            previous = self._load_if_changed()
            pc = _read_pc_time()
            state = advance(previous, pc, is_running)
            is_doubted = state.status is not ClockStatus.OK
            if (is_doubted or state.unconfirmed_gap) and is_time_server_synced():
                state = ClockState(pc.time, pc.booted, pc.boot_id)
            elif is_doubted and self._was_gap_false(previous, pc):
                gap_left = _unconfirmed(pc.time - previous.earliest_time)
                state = ClockState(pc.time, pc.booted, pc.boot_id, unconfirmed_gap=gap_left)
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
            pc = _read_pc_time()
            state = ClockState(pc.time, pc.booted, pc.boot_id)
            if moment and abs(moment - pc.time) > TOLERANCE:
                state = replace(
                    state,
                    time=moment.astimezone(UTC),
                    offset=moment - pc.time,
                    status=ClockStatus.SET,
                    is_staff_offset=True,
                )
            if last := self._last_entry():
                self._known_entry, _ = last
            self._save(state)
            self._state = state

    def is_synced(self) -> bool:
        """Return whether a time server vouches for the PC's clock."""
        return is_time_server_synced()

    def save(self) -> None:
        """Save the present time at once, so that what has begun by now stays begun after a power cut."""
        with self._lock:
            self._saved = None
        self.read()

    def _was_gap_false(self, state: ClockState, pc: PcTime) -> bool:
        """Return whether the PC's clock has just come back by days, into the last gap, with nothing sold since then.

        The store may then follow it: had the PC started with this clock, it would have been believed. After a sale,
        only staff can say which of the two times is wrong.
        """
        if state.status is not ClockStatus.OK or state.gap_start is None:
            return False
        if not state.gap_start - TOLERANCE <= pc.time <= state.time - MIN_FALSE_GAP:
            return False
        last = self._last_entry()
        if last is None:
            return True
        _, sold = last
        return sold <= state.gap_start + TOLERANCE

    def _is_worth_saving(self, state: ClockState) -> bool:
        saved = self._saved
        if saved is None or abs(state.time - saved.time) >= SAVE_INTERVAL:
            return True
        return replace(state, time=saved.time, booted=saved.booted) != saved

    def _save(self, state: ClockState) -> None:
        text = _format_state(state, self._known_entry)
        with atomic_write(self._file, durable=False) as draft:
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
            self._take_saved_state(*_parse_state(text))

        seen = []
        if last := self._last_entry():
            entry, sold = last
            if entry > self._known_entry:
                self._known_entry = entry
                seen.append(sold)
        if self._state:
            return replace(self._state, time=max([self._state.time, *seen]))
        pc = _read_pc_time()
        # An edit that is dated ahead may come from another machine's wrong clock.
        if edited := self._last_edit(pc.time):
            seen.append(edited)
        return ClockState(max(seen, default=pc.time), pc.booted)

    def _take_saved_state(self, saved: ClockState, known_entry: int) -> None:
        if self._state and _has_newer_gap(saved, self._state):
            self._saved = None  # a new process has taken for a gap what this one can measure, so this one saves its own
            return
        self._state = saved
        self._known_entry = known_entry
        if self._saved:  # a process saves at its first reading, which for a command may be its only one
            self._saved = saved


def _has_newer_gap(saved: ClockState, own: ClockState) -> bool:
    """Return whether another process has believed a gap since `own`, though the PC has not restarted."""
    if saved.boot_id != own.boot_id or saved.gap_start is None:
        return False
    return own.gap_start is None or saved.gap_start > own.gap_start


def _format_state(state: ClockState, known_entry: int) -> bytes:
    """Return the state file's one line: its fields, and their CRC-32."""
    fields = [
        state.time.isoformat(),
        state.booted.isoformat(),
        state.boot_id or _NONE,
        str(state.offset.total_seconds()),
        state.status,
        f"{state.is_staff_offset:d}",
        f"{state.is_hour_unknown:d}",
        state.gap_start.isoformat() if state.gap_start else _NONE,
        str(state.unconfirmed_gap.total_seconds()),
        str(known_entry),
    ]
    line = " ".join(fields).encode()
    return b"%s %08x\n" % (line, zlib.crc32(line))


def _parse_state(text: bytes) -> tuple[ClockState, int]:
    """Read what `_format_state` wrote. Raise ValueError if it is damaged."""
    line, _, checksum = text.rpartition(b" ")
    if int(checksum, 16) != zlib.crc32(line):
        raise ValueError("wrong checksum")
    fields = line.decode().split()
    moment, booted, boot_id, offset, status, is_staff_offset, is_hour_unknown, gap_start, gap, entry = fields
    state = ClockState(
        time=datetime.fromisoformat(moment),
        booted=datetime.fromisoformat(booted),
        boot_id="" if boot_id == _NONE else boot_id,
        offset=timedelta(seconds=float(offset)),
        status=ClockStatus(status),
        is_staff_offset=is_staff_offset == "1",
        is_hour_unknown=is_hour_unknown == "1",
        gap_start=None if gap_start == _NONE else datetime.fromisoformat(gap_start),
        unconfirmed_gap=timedelta(seconds=float(gap)),
    )
    return state, int(entry)


def system_time() -> datetime:
    """Return the time on the PC's own clock. Anything about a store reads `Store.now` instead."""
    return datetime.now(UTC)  # noqa: TID251


def is_time_server_synced() -> bool:
    """Return whether a time server keeps the clock that this process reads.

    systemd-timesyncd, chrony and ntpd all give the kernel a bound on the clock's error. The bound is used, as in
    `timedatectl`, because chrony may leave the kernel's "unsynchronised" flag set.
    """
    status = _read_kernel_time()
    if status is None:
        return False
    seconds, max_error = status
    is_kernels_clock = abs(system_time().timestamp() - seconds) <= TOLERANCE.total_seconds()  # not so under faketime
    return is_kernels_clock and max_error < _UNSYNCED_ERROR


def _read_kernel_time() -> tuple[int, int] | None:
    """Return the kernel's time in seconds and its error bound in microseconds, from a read-only `adjtimex`."""
    if sys.platform != "linux":
        return None
    import ctypes

    ntptimeval = (ctypes.c_long * 16)()  # room to spare: the structure has nine fields
    try:
        if ctypes.CDLL(None).ntp_gettime(ntptimeval) < 0:
            return None
    except (OSError, AttributeError):  # not glibc
        return None
    seconds, _fraction, max_error, *_ = ntptimeval
    return seconds, max_error


def _read_pc_time() -> PcTime:
    now = system_time()
    return PcTime(now, now - _uptime(), _boot_id(), _can_pause(), _stops_when_off())


def _uptime() -> timedelta:
    """Return the time since the PC started. On Linux, the monotonic clock would leave out a suspend."""
    seconds = time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.monotonic()
    return timedelta(seconds=seconds)


@cache
def _can_pause() -> bool:
    """Return whether this is a virtual machine, or a system whose uptime may leave out a suspend."""
    if sys.platform != "linux":
        return True
    with suppress(OSError):
        if b" hypervisor" in Path("/proc/cpuinfo").read_bytes():  # a flag of x86 processors
            return True
    return any(Path("/sys/bus/virtio/devices").glob("*"))


@cache
def _stops_when_off() -> bool:
    """Return whether this is a board without a real-time clock, as most Raspberry Pis are."""
    clocks = Path("/sys/class/rtc")
    return not _can_pause() and clocks.is_dir() and not any(clocks.iterdir())


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""
