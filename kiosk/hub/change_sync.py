"""Splits a long write to the store into short transactions, so that no sale waits for the write lock."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.dialects import sqlite

from kiosk.hub.checks import RULES, problem_with
from kiosk.hub.connection import HubError, add_new_rows, as_stored, readable_time
from kiosk.hub.members import Heartbeat
from kiosk.hub.merge import (
    SHARED,
    STAYS_HERE,
    UNCONFIRMED,
    Change,
    Duplicate,
    Values,
    check_changes,
    histories,
    merge,
    signal_refresh,
)
from kiosk.i18n import staff_localizer
from kiosk.messages import _, join_messages
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import parse_price_key
from kiosk.storage.database import to_json
from kiosk.storage.photos import SHARED_SOURCES, example_photo
from kiosk.storage.schema import changes, examples, markdowns, metadata, prices, products
from kiosk.storage.store import Store

TARGET_TIME = 0.04  # seconds that a transaction should take
PAUSE = 0.03  # a writer that has just begun to wait tries again at least every 25 ms
FIRST_SIZE = 20
MAX_SIZE = 400


class Batches:
    """`size` is how many rows the next transaction should handle. It follows how long the last one took."""

    def __init__(self, store: Store, pauses: bool = True) -> None:
        self.size = FIRST_SIZE
        self._pauses = pauses
        self._store = store
        self._next_write = 0.0

    def pause(self) -> None:
        """Wait until other writers have had their turn."""
        if self._pauses:
            time.sleep(max(0, self._next_write - time.monotonic()))

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        self.pause()
        with self._store.database.write() as connection:
            began = time.monotonic()
            yield connection
            taken = time.monotonic() - began  # without the commit, whose time does not depend on the size
        self._next_write = time.monotonic() + max(PAUSE, taken)
        if taken > TARGET_TIME:
            self.size = max(1, int(self.size * TARGET_TIME / taken))
        else:
            self.size = min(MAX_SIZE, self.size + self.size // 2 + 1)


# JOINED from kiosk/storage/hub/change_log.py:
# Carries the log of changes to the hub and back. How far it has come is kept in the log itself.
#
# A change that either side refuses is set aside: it stays in the log under the subject `REFUSED`, its row is rebuilt
# without it, and staff get an alert. So it holds up no later change, and this store shows what the others do.


SENT_AT_ONCE = 1000
SYNC_LOCK_TIMEOUT = 10.0  # seconds; the lock is held for one batch at a time
REFUSED = "refused"  # as a subject
MAX_NAMED = 3  # in one alert
_TICK = timedelta(microseconds=1)


@dataclass
class Findings:
    """What staff must be told of an exchange."""

    refused: list[str] = field(default_factory=list)  # changes made here
    skipped: list[str] = field(default_factory=list)  # changes from the hub
    duplicates: set[Duplicate] = field(default_factory=set)

    def warnings(self) -> list[str]:
        return [text for text in (summarise(self.skipped), self._describe_duplicates()) if text]

    def raise_alerts(self, store: Store) -> None:
        for subject, lines in ("sent", self.refused), ("received", self.skipped):
            if lines:
                raise_translated_alert(store, AlertKind.CHANGE_REFUSED, summarise(lines), subject)
        if self.duplicates:
            first_code = min(found.code for found in self.duplicates)
            raise_translated_alert(store, AlertKind.DUPLICATE_CODE, self._describe_duplicates(), first_code)

    def _describe_duplicates(self) -> str:
        lines = [
            _("{old} was replaced by {new}.", old=f"{old.code} {old.name}", new=f"{old.kept_code} {old.kept_name}")
            for old in self.duplicates
        ]
        return summarise(sorted(lines))


def summarise(lines: Sequence[str]) -> str:
    sentences = list(lines[:MAX_NAMED])
    if len(lines) > MAX_NAMED:
        sentences.append(_("There are {count} more.", count=f"{len(lines) - MAX_NAMED:,}"))
    return join_messages(" ", sentences)


def raise_translated_alert(store: Store, kind: AlertKind, detail: str, subject: str) -> None:
    """Raise an alert whose detail, which is stored as text, is in the staff's language."""
    raise_alert(store, kind, staff_localizer(store.settings).translate(detail), subject)


class ChangeSync:
    """One exchange, in batches. Other programs on the store may do batches of their own in between."""

    def __init__(self, hub: sa.Connection, store: Store, visit: Heartbeat, pauses: bool = True) -> None:
        self.sent = 0  # changes that were new to the hub
        self.received = 0  # and to this store
        self.findings = Findings()
        self._hub = hub
        self._store = store
        self._visit = visit
        self._batches = Batches(store, pauses)
        self._lock = FileLock(store.folder / "sync.lock")
        self._began = time.monotonic()
        self._last_dated = 0
        self._last_sent = 0
        self._shifted: set[tuple[str, str]] = set()

    def run(self) -> None:
        try:
            self._repeat(self._agree_on_times)  # first, as an edit was made without sight of what now comes in
            if self._visit.corrects_clock:
                self._store.clock.set(self._visit.now + timedelta(seconds=time.monotonic() - self._began))
            self._repeat(self._unconfirm_if_put_back)
            self._repeat(self._receive)
            self._repeat(self._send)
            if self._last_sent:
                self._repeat(self._receive)
        finally:
            self.findings.raise_alerts(self._store)

    def _repeat(self, do_batch: Callable[[], bool]) -> None:
        has_more = True
        while has_more:
            self._batches.pause()
            with self._locked():
                has_more = do_batch()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = self._lock.acquire(SYNC_LOCK_TIMEOUT, poll_interval=0.005)
        except Timeout:
            raise HubError(_("Another program hangs while it syncs this store. Restart the kiosk.")) from None
        with lock:
            yield

    def _agree_on_times(self) -> bool:
        """Date new changes by the hub's clock, and after every change that this store had seen."""
        is_new = changes.c.place.is_(None), changes.c.agreed.is_(None), changes.c.id > self._last_dated
        query = sa.select(changes).where(*is_new).order_by(changes.c.id).limit(self._batches.size)
        with self._store.database.read() as connection:
            new = connection.execute(query).all()
            check_changes(connection, [change.id for change in new])
        if not new:
            return False

        currency = self._store.settings.store.currency
        problems = {}
        for change in new:
            if cause := problem_with(change.subject, change.key, change.before, change.after, currency):
                problems[change.uuid] = cause
        if problems:
            with self._batches.write() as connection:
                self._undo(connection, problems)
            return True

        with self._batches.write() as connection:
            latest = connection.scalar(sa.select(sa.func.max(changes.c.agreed)))
            settled = []
            for change in new:
                row = {"this": change.id, "agreed": None, "branch": None, "place": STAYS_HERE}
                if _is_for_hub(change):
                    guess = min(change.time + self._visit.lag, self._visit.now)
                    latest = max(guess, latest + _TICK) if latest else guess
                    row |= {"agreed": latest, "branch": self._store.id or None, "place": None}
                settled.append(row)
                if self._visit.corrects_clock and change.subject == prices.name:
                    self._shift_start(connection, change)
            connection.execute(changes.update().where(changes.c.id == sa.bindparam("this")), settled)
        self._last_dated = new[-1].id
        return True

    def _shift_start(self, connection: sa.Connection, change: Change) -> None:
        """Move a dated price, which was typed by the wrong clock, so that it begins as soon as staff meant."""
        side = "after" if change.after else "before"
        price = change.after or change.before
        if not price or not price.get("starts"):
            return
        if change.after:
            self._shifted.add((change.key, price["starts"]))
        if (change.key, price["starts"]) in self._shifted:  # a cancellation moves only with its price
            starts = datetime.fromisoformat(price["starts"]) + self._visit.lag
            connection.execute(changes.update().where(changes.c.id == change.id), {side: price | {"starts": starts}})

    def _unconfirm_if_put_back(self) -> bool:
        """If the hub was put back to an earlier day, forget the places, so that its log is read from the start."""
        with self._store.database.read() as connection:
            last = _last_place(connection)
            uuid = connection.scalar(sa.select(changes.c.uuid).where(changes.c.place == last).limit(1))
        if not last or uuid == self._hub.scalar(sa.select(changes.c.uuid).where(changes.c.id == last)):
            return False
        # The last place goes last, so that an interrupted run finds the same again.
        first = sa.select(changes.c.id).where(changes.c.place > STAYS_HERE).order_by(changes.c.place)
        with self._batches.write() as connection:
            batch = changes.c.id.in_(first.limit(10 * self._batches.size))
            connection.execute(changes.update().where(batch), {"place": UNCONFIRMED})
        return True

    def _receive(self) -> bool:
        store = self._store
        with store.database.read() as connection:
            last = _last_place(connection)
        rows = changes_after(self._hub, last, self._batches.size)
        if not rows:
            return False

        with self._batches.write() as connection:
            taken = log_changes(connection, store, rows, self.findings)
            duplicates = merge(connection, store, taken.touched)
            _rebuild(connection, store, taken.withdrawn)
            keys = {row.key for row in rows if row.subject == examples.name}
            forgotten = [key for key, history in histories(connection, examples, keys) if not history[-1].after]
        self.received += taken.new
        self.findings.duplicates |= {found for found in duplicates if {found.code, found.kept_code} & taken.added_codes}
        for key in forgotten:
            example_photo(store, key).unlink(missing_ok=True)
        return True

    def _send(self) -> bool:
        """Send the changes that were made here, and those that the hub has lost."""
        is_waiting = sa.or_(changes.c.place.is_(None), changes.c.place == UNCONFIRMED)
        waiting = sa.select(changes.c.id).where(is_waiting, changes.c.id > self._last_sent)
        columns = as_stored(changes, "time")
        query = sa.select(*columns).where(changes.c.id.in_(waiting), changes.c.agreed.is_not(None))
        with self._store.database.read() as connection:
            rows = [row._asdict() for row in connection.execute(query.order_by(changes.c.id).limit(SENT_AT_ONCE))]
            check_changes(connection, [row["id"] for row in rows])
        if not rows:
            return False

        self._last_sent = rows[-1]["id"]
        rows = [row for row in rows if row["place"] is None or self._may_send_again(row)]
        for row in rows:
            row["time"] = row.pop("agreed")
            del row["id"], row["place"]
        added = add_new_rows(self._hub, changes, rows)
        self.sent += added.count
        refused = list(added.refused.items())
        while refused:
            batch = refused[: self._batches.size]
            del refused[: len(batch)]
            with self._batches.write() as connection:
                self._undo(connection, dict(batch))
        return True

    def _may_send_again(self, row: Values) -> bool:
        """Whether this login may speak for a change that the hub has lost. If not, its own machine will send it."""
        store = self._store
        if row["subject"] == REFUSED:
            return False
        if store.settings.hub.office:
            return True
        if row["subject"] == prices.name:
            return parse_price_key(row["key"])[1] in (None, store.id)
        is_for_branch = row["subject"] == markdowns.name
        if row["subject"] == products.name and row["before"] and row["after"]:
            is_for_branch = json.loads(row["before"]).get("sold_out") != json.loads(row["after"]).get("sold_out")
        return not is_for_branch or row["branch"] == store.id

    def _undo(self, connection: sa.Connection, causes: dict[str, str]) -> None:
        touched = set()
        for change in connection.execute(sa.select(changes).where(changes.c.uuid.in_(causes))).all():
            cause = causes[change.uuid]
            set_aside = _set_aside(change.subject, change.key, to_json(change.before), to_json(change.after), cause)
            connection.execute(changes.update().where(changes.c.id == change.id), set_aside | {"place": STAYS_HERE})
            touched.add((change.subject, change.key))
            self.findings.refused.append(
                _(
                    "The hub refused a change of {row}, so it was undone: {cause}.",
                    row=f"{change.subject} {change.key}",
                    cause=cause,
                )
            )
        _rebuild(connection, self._store, touched)


def changes_after(hub: sa.Connection, place: int, limit: int | None = None) -> Sequence[Change]:
    """Read the hub's changes unparsed, so that none can make the reading fail."""
    texts = (sa.cast(changes.c[name], sa.Text).label(name) for name in ("before", "after"))
    query = sa.select(
        *changes.c["id", "uuid", "author", "subject", "key", "branch"], readable_time(changes.c.time), *texts
    )
    return hub.execute(query.where(changes.c.id > place).order_by(changes.c.id).limit(limit)).all()


@dataclass
class Taken:
    """What a batch of the hub's changes means for this store. Rows are given as a table's name and a key."""

    new: int = 0  # changes that the log did not have
    touched: set[tuple[str, str]] = field(default_factory=set)
    withdrawn: set[tuple[str, str]] = field(default_factory=set)  # rows with a bad change, taken by an earlier release
    added_codes: set[str] = field(default_factory=set)


def log_changes(connection: sa.Connection, store: Store, rows: Sequence[Change], findings: Findings) -> Taken:
    """Check the hub's changes, and add them to this store's log. Their rows are yet to be merged."""
    of_these = changes.c.uuid.in_([row.uuid for row in rows])
    logged = sa.select(*changes.c["uuid", "subject", "agreed", "branch", "place"]).where(of_these)
    had = {row.uuid: row for row in connection.execute(logged)}
    checked = [_checked(store, row) for row in rows]
    needed = {_product_of(change) for change in checked} - {None}
    with_history = sa.select(changes.c.key).where(changes.c.subject == products.name, changes.c.key.in_(needed), SHARED)
    known = set(connection.scalars(with_history))

    taken = Taken(new=len(rows) - len(had))
    for row, change in zip(rows, checked, strict=True):
        if (code := _product_of(change)) and code not in known:
            change |= _set_aside(
                row.subject, row.key, row.before, row.after, _("there is no product {code}", code=code)
            )
        old = had.get(row.uuid)
        if change["subject"] != REFUSED:
            if row.subject == products.name:
                known.add(row.key)
            if row.subject == products.name and change["before"] is None:
                taken.added_codes.add(row.key)
            elif old and (old.place, old.agreed, old.branch) == (UNCONFIRMED, row.time, row.branch):
                continue  # it was merged before, and merging a long log again would take hours
            taken.touched.add((row.subject, row.key))
        elif not old or old.subject != REFUSED:
            findings.skipped.append(
                _(
                    "A change of {row} by {author} was skipped: {cause}.",
                    row=f"{row.subject[:20]} {row.key[:70]}",
                    author=row.author[:70],
                    cause=change["after"]["cause"],
                )
            )
            if old and old.place != STAYS_HERE:
                taken.withdrawn.add((row.subject, row.key))

    adding = sqlite.insert(changes)
    as_at_hub = {
        name: adding.excluded[name] for name in ("place", "agreed", "branch", "subject", "key", "before", "after")
    }
    connection.execute(adding.on_conflict_do_update(["uuid"], set_=as_at_hub), checked)
    return taken


def _checked(store: Store, row: Change) -> Values:
    """Turn a hub's change into a row of this store's log, set aside if it is malformed."""
    change = row._asdict() | {"id": None, "place": row.id, "agreed": row.time}
    try:
        before = json.loads(row.before or "null")
        after = json.loads(row.after or "null")
        json.dumps([before, after], ensure_ascii=False, allow_nan=False, default=str).encode()
    except (ValueError, RecursionError):
        return change | _set_aside(row.subject, row.key, row.before, row.after, _("it cannot be read"))
    if cause := problem_with(row.subject, row.key, before, after, store.settings.store.currency):
        return change | _set_aside(row.subject, row.key, row.before, row.after, cause)
    return change | {"before": before, "after": after}


def _product_of(change: Values) -> Any:
    """Return the product that a price, a markdown or an example needs."""
    return (change["after"] or {}).get("product") if change["subject"] != products.name else None


def _set_aside(subject: str, key: str, before: str | None, after: str | None, cause: str) -> Values:
    record = {"subject": subject, "key": key, "before": before, "after": after, "cause": cause}
    return {"subject": REFUSED, "key": "", "before": None, "after": record, "agreed": None}


def _rebuild(connection: sa.Connection, store: Store, touched: set[tuple[str, str]]) -> None:
    """Merge rows that have lost a change."""
    if touched:
        merge(connection, store, touched)
    for subject in {subject for subject, _key in touched} & RULES.keys():
        signal_refresh(connection, store, metadata.tables[subject])


def _is_for_hub(change: Change) -> bool:
    if change.subject != examples.name:
        return True
    return any(row.get("source") in SHARED_SOURCES for row in (change.before, change.after) if row)


def _last_place(connection: sa.Connection) -> int:
    return max(connection.scalar(sa.select(sa.func.max(changes.c.place))) or 0, 0)
