"""The machines that have joined a hub, and what each last said of itself."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from kiosk.hub.connection import HubUnreachable, readable_time
from kiosk.storage.alerts import CALL_TTL, Alert, AlertKind
from kiosk.storage.clock import system_time
from kiosk.storage.schema import UtcTime, alerts, scales
from kiosk.storage.store import Store

SILENT = timedelta(minutes=2)
MAX_CLOCK_ERROR = 300  # seconds

_FAULT_NAME = re.compile(r'"(\w+)"')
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
    clock_ahead: int | None = None  # seconds, of its PC's clock
    head: str | None = None
    faults: list[str] | None = None  # names of notices
    is_silent: bool = True
    alerts: tuple[Alert, ...] = ()

    @property
    def has_wrong_clock(self) -> bool:
        return abs(self.clock_ahead or 0) > MAX_CLOCK_ERROR


@dataclass(frozen=True)
class Heartbeat:
    now: datetime  # by the hub's clock
    lag: timedelta  # of this store's time
    head: str | None
    corrects_clock: bool = False  # this store's time is wrong, as the hub and another machine agree


def read_members(connection: sa.Connection) -> list[Member]:
    """Read every machine with its open alerts. A hub of release 0.4.0 stored whatever they sent."""
    is_silent = sa.func.coalesce(scales.c.synced < _NOW - sa.literal(SILENT), True).label("is_silent")
    columns = [column for column in scales.c if column.name not in ("synced", "faults")]
    faults = sa.cast(scales.c.faults, sa.Text).label("faults")
    query = sa.select(*columns, readable_time(scales.c.synced), faults, is_silent)
    members = {}
    for row in connection.execute(query.order_by(scales.c.branch, scales.c.name)):
        fields = row._asdict()
        fields["faults"] = row.faults and _FAULT_NAME.findall(row.faults)
        members[row.id] = Member(**fields)

    is_current = sa.or_(alerts.c.kind != AlertKind.CALL.value, alerts.c.time > _NOW - sa.literal(CALL_TTL))
    query = sa.select(*alerts.c["id", "scale", "kind", "detail", "subject"], readable_time(alerts.c.time))
    for row in connection.execute(query.where(alerts.c.closed.is_(None), is_current).order_by(alerts.c.time)):
        if member := members.get(row.scale):
            members[row.scale] = replace(member, alerts=(*member.alerts, _alert(row, member)))
    return list(members.values())


def _alert(row: sa.Row[*tuple[Any, ...]], member: Member) -> Alert:
    try:
        return Alert(row.time, AlertKind(row.kind), row.detail, member.name, row.id, row.subject)
    except ValueError:  # a kind that this version does not know
        return Alert(row.time, AlertKind.JOB_STOPPED, f"{row.kind}: {row.detail}", member.name, row.id, row.kind)


def read_heartbeat(connection: sa.Connection, store: Store) -> Heartbeat:
    is_this_one = scales.c.id == store.scale_id, scales.c.role == sa.func.current_user()
    if not (row := connection.execute(sa.select(_NOW, scales.c.head).where(*is_this_one)).first()):
        raise HubUnreachable("This store has not joined the hub under that login. Run `greengrocer hub join`.")
    lag = row[0] - store.now()
    is_wrong = abs(lag.total_seconds()) > MAX_CLOCK_ERROR and _is_hub_clock_confirmed(connection, store)
    return Heartbeat(row[0], lag, row.head, is_wrong)


def _is_hub_clock_confirmed(connection: sa.Connection, store: Store) -> bool:
    """Whether another machine has just shown the hub's time. Of only two clocks, either may be the wrong one."""
    witnesses = sa.select(scales.c.id).where(
        scales.c.id != store.scale_id,
        scales.c.synced.between(_NOW - sa.literal(SILENT), _NOW),
        scales.c.clock_ahead.between(-MAX_CLOCK_ERROR, MAX_CLOCK_ERROR),
    )
    return connection.scalar(witnesses.limit(1)) is not None


def sign_off(connection: sa.Connection, store: Store, head: str | None, faults: Sequence[str] | None) -> None:
    """Tell the hub how this machine is. `faults` are None from a program that does not see the devices."""
    now = connection.execute(sa.select(_NOW)).scalar_one()
    row: dict[str, object] = {"synced": now, "clock_ahead": round((system_time() - now).total_seconds())}
    if head is not None:
        row["head"] = head
    if faults is not None:
        row["faults"] = faults
    connection.execute(scales.update().where(scales.c.id == store.scale_id), row)


def exchange_alerts(connection: sa.Connection, store: Store) -> None:
    """Send this store's open alerts. One that is closed at either end is closed at both."""
    # The hub is read first, so that an alert which another program sends meanwhile is not taken for closed.
    own = sa.select(alerts.c.id).where(alerts.c.scale == store.scale_id, alerts.c.closed.is_(None))
    open_there = set(connection.scalars(own))
    with store.database.read() as here:
        open_here = {row.id: row._asdict() for row in here.execute(sa.select(alerts).where(alerts.c.closed.is_(None)))}
    for key in open_there - open_here.keys():
        close_alert(connection, key, "")

    for key in open_here.keys() - open_there:
        seen = connection.execute(sa.select(alerts.c.closed_by).where(alerts.c.id == key)).first()
        if seen is None:
            age = max(store.now() - open_here[key]["time"], timedelta())
            row = open_here[key] | {"scale": store.scale_id, "time": _NOW - sa.literal(age)}
            connection.execute(postgresql.insert(alerts).values(row).on_conflict_do_nothing())
        elif seen.closed_by is not None:
            closing = {"closed": store.now(), "closed_by": seen.closed_by}
            with store.database.write() as here:
                here.execute(alerts.update().where(alerts.c.id == key), closing)


def close_alert(connection: sa.Connection, key: str, author: str) -> None:
    connection.execute(alerts.update().where(alerts.c.id == key).values(closed=_NOW, closed_by=author))
