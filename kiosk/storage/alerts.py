"""Alerts for staff: a shopper's call, or something that has stopped working.

At most one alert of each kind and subject is open. Closed alerts stay in the table.
"""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa

from kiosk.i18n import staff_localizer
from kiosk.storage.schema import UnreadableValueError, alerts
from kiosk.storage.store import Store

UNCONFIRMED_GAP = "gap"  # the subject of a WRONG_CLOCK alert that only asks whether the date is right
CALL_TTL = timedelta(minutes=15)  # by then the shopper has gone


class AlertKind(StrEnum):
    """What an alert is about. The values are stored, and sent to the hub."""

    CALL = "call"
    IMPORT_REFUSED = "import_refused"
    ROWS_HELD = "rows_held"  # rows of a price list that were not imported
    FOLDER_LOST = "folder_lost"  # the watched folder
    BACKUP_FAILED = "backup_failed"
    DISK_FULL = "disk_full"
    HUB_LOST = "hub_lost"
    DUPLICATE_ID = "twin"  # another store with this scale's id uses its hub or its backup folder
    WITHHELD = "withheld"  # products from the hub that this scale cannot label correctly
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
    """An open alert of this scale, or of another one at the same hub."""

    time: datetime
    kind: AlertKind
    detail: str
    scale: str = ""  # the other scale's name
    id: str = ""
    subject: str = ""  # tells alerts of one kind apart


class LatchedAlert:
    """The alert of a fault that lasts. Once staff have closed it, it is raised again only if its detail changes."""

    def __init__(self, store: Store, kind: AlertKind, subject: str = "") -> None:
        self._store = store
        self._kind = kind
        self._subject = subject
        self._detail: str | None = None
        self._has_been_set = False  # until then, an earlier run may have left it open

    def set(self, detail: str) -> bool:
        """Raise the alert. Return False if it has just been raised with the same detail."""
        return self.set_or_close(detail)

    def close(self) -> None:
        self.set_or_close(None)

    def set_or_close(self, detail: str | None) -> bool:
        """Raise the alert if there is a detail, and otherwise close it. Return False if the last call said the same."""
        if self._has_been_set and detail == self._detail:
            return False
        if detail is not None:
            raise_alert(self._store, self._kind, detail, self._subject)
        elif self._is_open():
            close_alerts(self._store, self._kind, author="", subject=self._subject)
        self._detail = detail
        self._has_been_set = True
        return True

    def _is_open(self) -> bool:
        return any(
            alert.kind == self._kind and alert.subject == self._subject for alert in read_open_alerts(self._store)
        )


def raise_alert(store: Store, kind: AlertKind, detail: str, subject: str = "") -> None:
    """Open an alert, in place of an earlier one of its kind and subject. Its detail is stored in staff's language."""
    detail = staff_localizer(store.settings).translate(detail)
    now = store.now()
    subject = _storable_text(subject)
    row = {
        "id": str(uuid.uuid4()),
        "scale": store.scale_id,
        "time": now,
        "kind": kind,
        "detail": _storable_text(detail),
        "subject": subject,
    }
    with store.database.write() as connection:
        connection.execute(_update_open_alerts(kind, subject), {"closed": now, "closed_by": ""})
        connection.execute(alerts.insert(), row)


def close_alerts(store: Store, kind: AlertKind, author: str, subject: str | None = None) -> None:
    """Close the alerts of one subject, or all of the kind."""
    now = store.now()
    with store.database.write() as connection:
        connection.execute(_update_open_alerts(kind, subject), {"closed": now, "closed_by": author})


def read_open_alerts(store: Store) -> list[Alert]:
    """Return this store's open alerts, leaving out calls that have expired."""
    now = store.now()
    is_current = sa.or_(alerts.c.kind != AlertKind.CALL, alerts.c.time.between(now - CALL_TTL, now + CALL_TTL))
    query = sa.select(alerts).where(alerts.c.closed.is_(None), is_current).order_by(alerts.c.kind, alerts.c.subject)
    open_alerts = []
    with store.database.read() as connection:
        for row in connection.execute(query).all():
            has_texts = isinstance(row.detail, str) and isinstance(row.subject, str)
            if row.kind not in list(AlertKind) or not has_texts:
                raise UnreadableValueError(row)
            open_alerts.append(Alert(row.time, AlertKind(row.kind), row.detail, subject=row.subject))
    return open_alerts


def _update_open_alerts(kind: AlertKind, subject: str | None) -> sa.Update:
    update = alerts.update().where(alerts.c.closed.is_(None), alerts.c.kind == kind)
    return update if subject is None else update.where(alerts.c.subject == subject)


def _storable_text(text: str) -> str:
    """Escape the bytes of a file's name that are not text, and drop NUL, which PostgreSQL refuses."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "")
