"""Exchanges the change log with the hub. How far that has come is kept in the log itself, as merge.py explains.

A change that either side refuses is set aside: it stays in the log under the subject `REFUSED`, its row is rebuilt
without it, and staff get an alert. So it holds up no later change, and this store shows what the others do.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa
from filelock import FileLock, Timeout
from sqlalchemy.dialects import sqlite

from kiosk.hub.checks import RULES, find_change_problem
from kiosk.hub.connection import HubError, clamp_time, insert_new_rows, raw_columns
from kiosk.hub.members import MAX_CLOCK_ERROR, Heartbeat
from kiosk.hub.merge import (
    IS_SHARED,
    LOCAL_ONLY,
    UNCONFIRMED,
    ChangeRow,
    DuplicateProduct,
    RowId,
    Values,
    find_additions,
    merge,
    read_histories,
    signal_refresh,
    verify_changes,
)
from kiosk.messages import _, join_messages, ngettext
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import parse_price_key
from kiosk.storage.changes import ADDITION_KEY
from kiosk.storage.clock import ClockStatus
from kiosk.storage.database import to_json
from kiosk.storage.photos import SHARED_SOURCES
from kiosk.storage.schema import changes, examples, markdowns, metadata, prices, products
from kiosk.storage.store import Store

SEND_BATCH_SIZE = 1000
SYNC_LOCK_TIMEOUT = 10.0  # seconds; the lock is held for one batch at a time
REFUSED = "refused"  # as the subject of a change
MAX_ALERT_SENTENCES = 3

_MICROSECOND = timedelta(microseconds=1)


class BatchedWriter:
    """Splits a long write to the store into short transactions, so that no sale waits for the write lock.

    `size` is how many rows the next transaction should handle. It follows how long the last one took.
    """

    TARGET_TIME = 0.04  # seconds that a transaction should take
    MIN_PAUSE = 0.03  # a writer that has just begun to wait tries again at least every 25 ms
    FIRST_SIZE = 20
    MAX_SIZE = 400

    def __init__(self, store: Store, pauses: bool = True) -> None:
        self.size = self.FIRST_SIZE
        self._store = store
        self._pauses = pauses
        self._next_write = 0.0

    def pause(self) -> None:
        """Wait until other writers have had a chance to take the lock."""
        if self._pauses:
            time.sleep(max(0, self._next_write - time.monotonic()))

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Open the next transaction."""
        self.pause()
        with self._store.database.write() as connection:
            started = time.monotonic()
            yield connection
            elapsed = time.monotonic() - started  # without the commit, whose time does not depend on the size
        self._next_write = time.monotonic() + max(self.MIN_PAUSE, elapsed)
        if elapsed > self.TARGET_TIME:
            self.size = max(1, int(self.size * self.TARGET_TIME / elapsed))
        else:
            self.size = min(self.MAX_SIZE, self.size + self.size // 2 + 1)


@dataclass
class SyncProblems:
    """What staff must be told of an exchange of changes."""

    refused: list[str] = field(default_factory=list)  # a sentence for each change made here that was undone
    skipped: list[str] = field(default_factory=list)  # and for each malformed change from the hub
    duplicates: set[DuplicateProduct] = field(default_factory=set)

    def warnings(self) -> list[str]:
        """Return the messages about skipped changes and duplicates, which do not make a sync fail."""
        messages = summarise(self.skipped), self._describe_duplicates()
        return [message for message in messages if message]

    def raise_alerts(self, store: Store) -> None:
        if self.refused:
            raise_alert(store, AlertKind.CHANGE_REFUSED, summarise(self.refused), subject="sent")
        if self.skipped:
            raise_alert(store, AlertKind.CHANGE_REFUSED, summarise(self.skipped), subject="received")
        if self.duplicates:
            first_code = min(duplicate.code for duplicate in self.duplicates)
            raise_alert(store, AlertKind.DUPLICATE_CODE, self._describe_duplicates(), subject=first_code)

    def _describe_duplicates(self) -> str:
        sentences = []
        for duplicate in self.duplicates:
            old = f"{duplicate.code} {duplicate.name}"
            new = f"{duplicate.kept_code} {duplicate.kept_name}"
            sentences.append(_("{old} was replaced by {new}.", old=old, new=new))
        return summarise(sorted(sentences))


def summarise(sentences: Sequence[str]) -> str:
    """Join the first few sentences, and say how many more there are."""
    shown = list(sentences[:MAX_ALERT_SENTENCES])
    if len(sentences) > len(shown):
        shown.append(ngettext("There is {count:,} more.", "There are {count:,} more.", len(sentences) - len(shown)))
    return join_messages(" ", shown)


class ChangeSync:
    """One exchange of changes with the hub.

    It works in batches, between which other programs on the store may run batches of their own. Each method that
    `run` repeats does one batch, and returns whether there may be more.
    """

    def __init__(self, hub: sa.Connection, store: Store, heartbeat: Heartbeat, pauses: bool = True) -> None:
        self.sent = 0  # changes that were new to the hub
        self.received = 0  # and to this store
        self.problems = SyncProblems()
        self._hub = hub
        self._store = store
        self._heartbeat = heartbeat
        self._writer = BatchedWriter(store, pauses)
        self._lock = FileLock(store.paths.sync_lock)
        self._started = time.monotonic()
        self._last_dated_id = 0
        self._last_sent_id = 0
        self._shifted_prices: set[tuple[str, str]] = set()  # by key and original start

    def run(self) -> None:
        try:
            # Dating comes first, so that an edit made here does not outrank changes that its author never saw.
            self._repeat(self._date_new_changes)
            self._set_store_time()
            self._repeat(self._unconfirm_if_hub_restored)
            self._repeat(self._receive)
            self._repeat(self._send)
            if self._last_sent_id:
                self._repeat(self._receive)  # what was sent comes back with its place
        finally:
            self.problems.raise_alerts(self._store)

    def _set_store_time(self) -> None:
        """Take the hub's time if the store's is wrong, or if it was in doubt and the hub agrees with it."""
        clock = self._store.clock.read()
        is_in_doubt = clock.status is ClockStatus.WRONG or bool(clock.unconfirmed_gap)
        hub_agrees = abs(self._heartbeat.lag.total_seconds()) <= MAX_CLOCK_ERROR
        if self._heartbeat.is_store_time_wrong or (is_in_doubt and hub_agrees):
            elapsed = timedelta(seconds=time.monotonic() - self._started)
            self._store.clock.set(self._heartbeat.now + elapsed)

    def _repeat(self, do_batch: Callable[[], bool]) -> None:
        has_more = True
        while has_more:
            self._writer.pause()
            try:
                lock = self._lock.acquire(SYNC_LOCK_TIMEOUT, poll_interval=0.005)
            except Timeout:
                raise HubError(_("Another program hangs while it syncs this store. Restart the kiosk.")) from None
            with lock:
                has_more = do_batch()

    def _date_new_changes(self) -> bool:
        """Check the changes made here, and date them by the hub's clock, after all that this store had seen."""
        query = sa.select(changes).where(
            changes.c.place.is_(None), changes.c.agreed.is_(None), changes.c.id > self._last_dated_id
        )
        with self._store.database.read() as connection:
            new_changes = connection.execute(query.order_by(changes.c.id).limit(self._writer.size)).all()
            verify_changes(connection, [change.id for change in new_changes])
        if not new_changes:
            return False

        currency = self._store.settings.store.currency
        causes = {}
        for change in new_changes:
            if cause := find_change_problem(change.subject, change.key, change.before, change.after, currency):
                causes[change.uuid] = cause
        if causes:
            self._undo(causes)
            return True

        with self._writer.write() as connection:
            self._write_hub_times(connection, new_changes)
            _write_additions(connection, new_changes)
        self._last_dated_id = new_changes[-1].id
        return True

    def _write_hub_times(self, connection: sa.Connection, new_changes: Sequence[ChangeRow]) -> None:
        latest = connection.scalar(sa.select(sa.func.max(changes.c.agreed)))
        updates: list[Values] = []
        for change in new_changes:
            if not _is_for_hub(change):
                updates.append({"change_id": change.id, "agreed": None, "branch": None, "place": LOCAL_ONLY})
                continue
            agreed = min(change.time + self._heartbeat.lag, self._heartbeat.now)
            if latest:
                agreed = max(agreed, latest + _MICROSECOND)
            latest = agreed
            updates.append(
                {"change_id": change.id, "agreed": agreed, "branch": self._store.branch_id or None, "place": None}
            )
            if self._heartbeat.is_store_time_wrong and change.subject == prices.name:
                self._shift_price_start(connection, change)
        connection.execute(changes.update().where(changes.c.id == sa.bindparam("change_id")), updates)

    def _shift_price_start(self, connection: sa.Connection, change: ChangeRow) -> None:
        """Move a scheduled price, which was typed by the wrong clock, so that it begins as soon as staff meant."""
        price = change.after or change.before
        if not price or not price.get("starts"):
            return
        price_id = change.key, price["starts"]
        if change.after:
            self._shifted_prices.add(price_id)
        elif price_id not in self._shifted_prices:
            return  # a cancellation moves only with its price
        shifted = price | {"starts": datetime.fromisoformat(price["starts"]) + self._heartbeat.lag}
        column = "after" if change.after else "before"
        connection.execute(changes.update().where(changes.c.id == change.id), {column: shifted})

    def _unconfirm_if_hub_restored(self) -> bool:
        """If the hub was restored from an earlier dump, forget the places, so that its log is read from the start."""
        with self._store.database.read() as connection:
            last_place = _read_last_place(connection)
            uuid_here = connection.scalar(sa.select(changes.c.uuid).where(changes.c.place == last_place).limit(1))
        if not last_place:
            return False
        if uuid_here == self._hub.scalar(sa.select(changes.c.uuid).where(changes.c.id == last_place)):
            return False
        # The last place goes last, so that an interrupted run finds the same mismatch again.
        confirmed = sa.select(changes.c.id).where(changes.c.place > LOCAL_ONLY).order_by(changes.c.place)
        batch = confirmed.limit(10 * self._writer.size)  # these updates are much quicker than a merge
        with self._writer.write() as connection:
            connection.execute(changes.update().where(changes.c.id.in_(batch)), {"place": UNCONFIRMED})
        return True

    def _receive(self) -> bool:
        """Log and merge the hub's next changes, and delete the photos of examples that they remove."""
        store = self._store
        with store.database.read() as connection:
            last_place = _read_last_place(connection)
        rows = read_hub_changes(self._hub, after_place=last_place, limit=self._writer.size)
        if not rows:
            return False

        with self._writer.write() as connection:
            batch = log_hub_changes(connection, store, rows, self.problems)
            duplicates = merge(connection, store, batch.changed)
            _rebuild_rows(connection, store, batch.withdrawn)
            example_ids = {row.key for row in rows if row.subject == examples.name}
            histories = read_histories(connection, examples, example_ids)
            removed_examples = [example_id for example_id, history in histories if not history[-1].after]
        self.received += batch.new_count
        for duplicate in duplicates:
            if {duplicate.code, duplicate.kept_code} & batch.added_codes:  # staff know of the others
                self.problems.duplicates.add(duplicate)
        for example_id in removed_examples:
            store.paths.example_photo(example_id).unlink(missing_ok=True)
        return True

    def _send(self) -> bool:
        """Send the changes that were made here, and those that the hub has lost."""
        is_waiting = sa.or_(changes.c.place.is_(None), changes.c.place == UNCONFIRMED)
        waiting_ids = sa.select(changes.c.id).where(is_waiting, changes.c.id > self._last_sent_id)
        query = sa.select(*raw_columns(changes)).where(changes.c.id.in_(waiting_ids), changes.c.agreed.is_not(None))
        with self._store.database.read() as connection:
            waiting = connection.execute(query.order_by(changes.c.id).limit(SEND_BATCH_SIZE)).all()
            verify_changes(connection, [change.id for change in waiting])
        if not waiting:
            return False

        self._last_sent_id = waiting[-1].id
        rows = [_to_hub_row(change) for change in waiting if change.place is None or self._may_resend(change)]
        result = insert_new_rows(self._hub, changes, rows)
        self.sent += result.inserted
        refused = list(result.refused.items())
        while refused:
            size = self._writer.size
            self._undo(dict(refused[:size]))
            del refused[:size]
        return True

    def _may_resend(self, change: ChangeRow) -> bool:
        """Return whether this login may send a change that the hub has lost. If not, its own branch will send it."""
        store = self._store
        if change.subject == REFUSED:
            return False
        if store.settings.hub.office:
            return True
        if change.subject == prices.name:
            _code, branch = parse_price_key(change.key)
            return branch in (None, store.branch_id)
        if change.subject == markdowns.name or _switches_sold_out(change):
            return bool(change.branch == store.branch_id)
        return True

    def _undo(self, causes: dict[str, str]) -> None:
        """Set aside changes that were made here, and rebuild their rows. `causes` is by the change's UUID."""
        with self._writer.write() as connection:
            row_ids = set()
            for change in connection.execute(sa.select(changes).where(changes.c.uuid.in_(causes))).all():
                cause = causes[change.uuid]
                values = _as_refused(change.subject, change.key, to_json(change.before), to_json(change.after), cause)
                connection.execute(changes.update().where(changes.c.id == change.id), values | {"place": LOCAL_ONLY})
                row_ids.add((change.subject, change.key))
                row = f"{change.subject} {change.key}"
                self.problems.refused.append(
                    _("The hub refused a change of {row}, so it was undone: {cause}.", row=row, cause=cause)
                )
            _rebuild_rows(connection, self._store, row_ids)


def _write_additions(connection: sa.Connection, new_changes: Sequence[ChangeRow]) -> None:
    """Note in each change which product it edits, as another scale may have given the same code to another."""
    additions = find_additions(connection, new_changes)
    by_column = defaultdict(list)
    for change in new_changes:
        if change.id in additions:
            column = "after" if change.after else "before"
            by_column[column].append({"change_id": change.id, "addition": additions[change.id]})
    for column, updates in by_column.items():
        row = sa.func.json_set(changes.c[column], f"$.{ADDITION_KEY}", sa.bindparam("addition"))
        connection.execute(
            changes.update().where(changes.c.id == sa.bindparam("change_id")).values({column: row}), updates
        )


def _is_for_hub(change: ChangeRow) -> bool:
    """Return False for an example that the scale learned from a sale by itself."""
    if change.subject != examples.name:
        return True
    return any(row.get("source") in SHARED_SOURCES for row in (change.before, change.after) if row)


def _switches_sold_out(change: ChangeRow) -> bool:
    """Return whether a change, with its JSON still unparsed, edits a product's "sold out"."""
    if change.subject != products.name or not change.before or not change.after:
        return False
    return bool(json.loads(change.before).get("sold_out") != json.loads(change.after).get("sold_out"))


def _to_hub_row(change: ChangeRow) -> Values:
    return {
        "uuid": change.uuid,
        "time": change.agreed,
        "author": change.author,
        "subject": change.subject,
        "key": change.key,
        "before": change.before,
        "after": change.after,
        "branch": change.branch,
    }


def _read_last_place(connection: sa.Connection) -> int:
    """Return the id of the last change that was read from the hub, or 0."""
    last_place = connection.scalar(sa.select(sa.func.max(changes.c.place))) or 0
    return max(last_place, 0)


def _rebuild_rows(connection: sa.Connection, store: Store, row_ids: set[RowId]) -> None:
    """Merge rows that have lost a change."""
    if not row_ids:
        return
    merge(connection, store, row_ids)
    subjects = {subject for subject, _key in row_ids}
    for subject in subjects & RULES.keys():
        signal_refresh(connection, store, metadata.tables[subject])


# Taking in the hub's changes, at a sync or a join


def read_hub_changes(hub: sa.Connection, after_place: int = 0, limit: int | None = None) -> Sequence[ChangeRow]:
    """Read the hub's log with its JSON unparsed, so that no change can make the reading fail."""
    query = sa.select(
        *changes.c["id", "uuid", "author", "subject", "key", "branch"],
        clamp_time(changes.c.time),
        sa.cast(changes.c.before, sa.Text).label("before"),
        sa.cast(changes.c.after, sa.Text).label("after"),
    )
    return hub.execute(query.where(changes.c.id > after_place).order_by(changes.c.id).limit(limit)).all()


@dataclass
class ReceivedBatch:
    """What a batch of the hub's changes means for this store."""

    new_count: int = 0  # changes that the log did not have
    changed: set[RowId] = field(default_factory=set)
    withdrawn: set[RowId] = field(default_factory=set)  # rows with a bad change that release 0.4.0 had merged
    added_codes: set[str] = field(default_factory=set)  # of new products


def log_hub_changes(
    connection: sa.Connection, store: Store, rows: Sequence[ChangeRow], problems: SyncProblems
) -> ReceivedBatch:
    """Check the hub's changes, and add them to this store's log. Their rows are yet to be merged."""
    query = sa.select(*changes.c["uuid", "subject", "agreed", "branch", "place"])
    query = query.where(changes.c.uuid.in_([row.uuid for row in rows]))
    already_logged = {change.uuid: change for change in connection.execute(query)}
    log_rows = [_to_log_row(row, store.settings.store.currency) for row in rows]
    _refuse_unknown_products(connection, rows, log_rows)

    batch = ReceivedBatch(new_count=len(rows) - len(already_logged))
    for row, log_row in zip(rows, log_rows, strict=True):
        logged = already_logged.get(row.uuid)
        row_id = row.subject, row.key
        if log_row["subject"] == REFUSED:
            if logged and logged.subject == REFUSED:
                continue  # staff know of it
            problems.skipped.append(_describe_skipped(row, log_row["after"]["cause"]))
            if logged and logged.place != LOCAL_ONLY:
                batch.withdrawn.add(row_id)
        elif row.subject == products.name and log_row["before"] is None:
            batch.added_codes.add(row.key)
            batch.changed.add(row_id)
        elif not _was_merged(logged, row):  # merging a long log again would take hours
            batch.changed.add(row_id)

    insert = sqlite.insert(changes)
    decided_by_hub = "place", "agreed", "branch", "subject", "key", "before", "after"
    overwritten = {name: insert.excluded[name] for name in decided_by_hub}
    connection.execute(insert.on_conflict_do_update(["uuid"], set_=overwritten), log_rows)
    return batch


def _was_merged(logged: ChangeRow | None, row: ChangeRow) -> bool:
    """Return whether the hub only confirms a change that was merged here with the same time and branch."""
    if logged is None or logged.place != UNCONFIRMED:
        return False
    return bool(logged.agreed == row.time and logged.branch == row.branch)


def _to_log_row(row: ChangeRow, currency: str) -> Values:
    """Turn a hub's change into a row of this store's log, set aside if it is malformed."""
    log_row = row._asdict() | {"id": None, "place": row.id, "agreed": row.time}
    try:
        before = json.loads(row.before or "null")
        after = json.loads(row.after or "null")
        # NaN and half a surrogate pair can be parsed, but not stored.
        json.dumps([before, after], ensure_ascii=False, allow_nan=False, default=str).encode()
    except (ValueError, RecursionError):
        return log_row | _as_refused(row.subject, row.key, row.before, row.after, _("it cannot be read"))
    if cause := find_change_problem(row.subject, row.key, before, after, currency):
        return log_row | _as_refused(row.subject, row.key, row.before, row.after, cause)
    return log_row | {"before": before, "after": after}


def _refuse_unknown_products(connection: sa.Connection, rows: Sequence[ChangeRow], log_rows: list[Values]) -> None:
    """Set aside, in `log_rows`, each change about a product that no earlier change has added."""
    needed = {_needed_product(log_row) for log_row in log_rows} - {None}
    query = sa.select(changes.c.key).where(changes.c.subject == products.name, changes.c.key.in_(needed), IS_SHARED)
    known = set(connection.scalars(query))
    for row, log_row in zip(rows, log_rows, strict=True):
        code = _needed_product(log_row)
        if code and code not in known:
            cause = _("there is no product {code}", code=code)
            log_row.update(_as_refused(row.subject, row.key, row.before, row.after, cause))
        elif log_row["subject"] == products.name:
            known.add(row.key)


def _needed_product(log_row: Values) -> str | None:
    """Return the code of the product that a new price, markdown or example is about."""
    if log_row["subject"] == products.name or not log_row["after"]:
        return None
    code: str | None = log_row["after"].get("product")
    return code


def _as_refused(subject: str, key: str, before: str | None, after: str | None, cause: str) -> Values:
    """Return the values that set a change aside. They keep a record of it, with its JSON as text."""
    record = {"subject": subject, "key": key, "before": before, "after": after, "cause": cause}
    return {"subject": REFUSED, "key": "", "before": None, "after": record, "agreed": None}


def _describe_skipped(row: ChangeRow, cause: str) -> str:
    # A malformed change's texts may have any length.
    about = f"{row.subject:.20} {row.key:.70}"
    author = f"{row.author:.70}"
    return _("A change of {row} by {author} was skipped: {cause}.", row=about, author=author, cause=cause)
