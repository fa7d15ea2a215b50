"""The machines that have joined a hub, and what each last said of itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from kiosk.storage.alerts import CALL_LIFE, Alert, AlertKind
from kiosk.storage.clock import system_time
from kiosk.storage.hub.connection import HubError
from kiosk.storage.schema import UtcTime, alerts, scales
from kiosk.storage.store import Store

SILENT = timedelta(minutes=2)
WRONG_CLOCK = 300  # seconds

_NOW = sa.type_coerce(sa.func.timezone("UTC", sa.func.clock_timestamp()), UtcTime)


@dataclass(frozen=True)
class Member:
    id: str
    name: str
    branch: str  # empty for the head office
    currency: str
    unit: str
    is_office: bool
    settings: dict[str, dict[str, object]]
    role: str | None = None  # None once it is removed
    synced: datetime | None = None
    clock_ahead: int | None = None
    head: str | None = None
    faults: list[str] | None = None  # names of notices
    is_silent: bool = True
    alerts: tuple[Alert, ...] = ()

    @property
    def has_wrong_clock(self) -> bool:
        return abs(self.clock_ahead or 0) > WRONG_CLOCK


@dataclass(frozen=True)
class Visit:
    now: datetime  # by the hub's clock
    lag: timedelta  # of this machine's clock
    head: str | None


def read_members(connection: sa.Connection) -> list[Member]:
    is_silent = sa.func.coalesce(scales.c.synced < _NOW - sa.literal(SILENT), True).label("is_silent")
    rows = connection.execute(sa.select(scales, is_silent).order_by(scales.c.branch, scales.c.name)).mappings()
    members = {row["id"]: Member(**row) for row in rows}
    current = sa.or_(alerts.c.kind != AlertKind.CALL.value, alerts.c.time > _NOW - sa.literal(CALL_LIFE))
    for row in connection.execute(sa.select(alerts).where(alerts.c.closed.is_(None), current).order_by(alerts.c.time)):
        if member := members.get(row.scale):
            alert = Alert(row.time, AlertKind(row.kind), row.detail, member.name, row.id, row.subject)
            members[row.scale] = replace(member, alerts=(*member.alerts, alert))
    return list(members.values())


def visit(connection: sa.Connection, store: Store) -> Visit:
    is_this_one = scales.c.id == store.scale_id, scales.c.role == sa.func.current_user()
    if not (row := connection.execute(sa.select(_NOW, scales.c.head).where(*is_this_one)).first()):
        raise HubError("This store has not joined the hub under that login. Run `greengrocer hub join`.")
    return Visit(row[0], row[0] - store.now(), row.head)


def sign_off(
    connection: sa.Connection, store: Store, visit: Visit, head: str | None, faults: Sequence[str] | None
) -> None:
    """`faults` are None from a program that does not see the devices."""
    row: dict[str, object] = {"synced": visit.now, "clock_ahead": -round(visit.lag.total_seconds()), "head": head}
    row |= {} if faults is None else {"faults": faults}
    connection.execute(scales.update().where(scales.c.id == store.scale_id), row)


def exchange_alerts(connection: sa.Connection, store: Store, visit: Visit) -> None:
    """One that is closed at either end is closed at both."""
    with store.database.read() as here:
        query = sa.select(alerts).where(alerts.c.closed.is_(None))
        open_here = {row["id"]: dict(row) for row in here.execute(query).mappings()}
    concerned = sa.or_(alerts.c.id.in_(open_here), (alerts.c.scale == store.scale_id) & alerts.c.closed.is_(None))
    there = {row.id: row for row in connection.execute(sa.select(alerts).where(concerned))}
    for key in open_here.keys() - there.keys():
        row = open_here[key] | {"scale": store.scale_id, "time": min(visit.now, open_here[key]["time"] + visit.lag)}
        connection.execute(postgresql.insert(alerts).values(row).on_conflict_do_nothing())
    for key, seen in there.items():
        if key not in open_here:
            close_alert(connection, key, "")
        elif seen.closed:
            with store.database.write() as here:
                close_alert(here, key, seen.closed_by)


def close_alert(connection: sa.Connection, key: str, author: str) -> None:
    connection.execute(alerts.update().where(alerts.c.id == key), {"closed": system_time(), "closed_by": author})
