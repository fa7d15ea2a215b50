"""Alerts for staff: a shopper's call, or something that has stopped working."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa

from kiosk.storage.schema import UnreadableValueError, alerts
from kiosk.storage.store import Store

CALL_TTL = timedelta(minutes=15)  # by then the shopper has gone


class AlertKind(StrEnum):
    CALL = "call"
    IMPORT_REFUSED = "import_refused"
    ROWS_HELD = "rows_held"  # see office/import_alerts.py
    FOLDER_LOST = "folder_lost"
    BACKUP_FAILED = "backup_failed"
    DISK_FULL = "disk_full"
    HUB_LOST = "hub_lost"
    DUPLICATE_ID = "twin"  # another machine syncs under this one's name
    WITHHELD = "withheld"  # products from the hub that this scale cannot label rightly
    JOB_STOPPED = "job_stopped"  # its subject is the job's name
    DEVICE_FAULT = "device_fault"  # its subject is the fault's name
    WRONG_CLOCK = "wrong_clock"
    MARKDOWN_UNUSABLE = "markdown_unusable"
    STORE_IS_COPY = "store_is_copy"
    CHANGE_REFUSED = "change_refused"  # by the hub, or from it
    DUPLICATE_CODE = "duplicate_code"  # two scales added products that the till cannot tell apart
    FILE_DAMAGED = "file_damaged"  # its detail names the file and the remedy


@dataclass(frozen=True)
class Alert:
    time: datetime
    kind: AlertKind
    detail: str
    scale: str = ""  # the name of another scale, where it came through the hub
    id: str = ""
    subject: str = ""  # tells alerts of one kind apart


class LatchedAlert:
    """The alert of a fault that lasts. Once staff have closed it, it comes again only if the fault changes."""

    def __init__(self, store: Store, kind: AlertKind, subject: str = "") -> None:
        self._store = store
        self._kind = kind
        self._subject = subject
        self._detail: str | None = None
        self._is_known = False  # an earlier run may have left it open

    def set(self, detail: str | None) -> bool:
        """Raise the alert, or close it if `detail` is None. Return whether that is news."""
        if self._is_known and detail == self._detail:
            return False
        if detail is not None:
            raise_alert(self._store, self._kind, detail, self._subject)
        elif any((each.kind, each.subject) == (self._kind, self._subject) for each in read_open_alerts(self._store)):
            close_alerts(self._store, self._kind, "", self._subject)
        self._detail = detail
        self._is_known = True
        return True


def raise_alert(store: Store, kind: AlertKind, detail: str, subject: str = "") -> None:
    """Open an alert, in place of an earlier one of its kind and subject."""
    now = store.now()
    row = {"id": str(uuid.uuid4()), "scale": store.scale_id, "time": now, "kind": kind}
    # A file's name may hold bytes that are not text, and PostgreSQL takes no NUL.
    for name, text in ("detail", detail), ("subject", subject):
        row[name] = text.encode(errors="backslashreplace").decode().replace("\0", "")
    with store.database.write() as connection:
        connection.execute(_still_open(kind, str(row["subject"])), {"closed": now, "closed_by": ""})
        connection.execute(alerts.insert(), row)


def close_alerts(store: Store, kind: AlertKind, author: str, subject: str | None = None) -> None:
    """Close the alerts of one subject, or all of the kind."""
    closing = {"closed": store.now(), "closed_by": author}
    with store.database.write() as connection:
        connection.execute(_still_open(kind, subject), closing)


def read_open_alerts(store: Store) -> list[Alert]:
    now = store.now()
    is_current = sa.or_(alerts.c.kind != AlertKind.CALL, alerts.c.time.between(now - CALL_TTL, now + CALL_TTL))
    query = sa.select(alerts).where(alerts.c.closed.is_(None), is_current).order_by(alerts.c.kind, alerts.c.subject)
    with store.database.read() as connection:
        rows = connection.execute(query).all()
        for row in rows:
            if row.kind not in list(AlertKind) or not (isinstance(row.detail, str) and isinstance(row.subject, str)):
                raise UnreadableValueError(row)
        return [Alert(row.time, AlertKind(row.kind), row.detail, subject=row.subject) for row in rows]


def _still_open(kind: AlertKind, subject: str | None) -> sa.Update:
    update = alerts.update().where(alerts.c.closed.is_(None), alerts.c.kind == kind)
    return update if subject is None else update.where(alerts.c.subject == subject)
