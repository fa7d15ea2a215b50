"""The scales and offices that have joined a hub, and the status that each reports there.

Every sync begins with `read_heartbeat`, exchanges its alerts, and ends with `write_heartbeat`.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from kiosk.errors import UserError
from kiosk.hub.connection import Hub, HubError, HubUnreachableError, clamp_time
from kiosk.messages import _, join_messages
from kiosk.reports.alert_text import alert_title, fault_title
from kiosk.storage.alerts import CALL_TTL, Alert, AlertKind
from kiosk.storage.clock import system_time
from kiosk.storage.schema import UtcTime, alerts, scales
from kiosk.storage.store import Store

HEARTBEAT_TTL = timedelta(minutes=2)  # a member whose last sync is older counts as offline
MAX_CLOCK_ERROR = 300  # seconds

_FAULT_NAME = re.compile(r'"(\w+)"')
_HUB_NOW = sa.type_coerce(sa.func.timezone("UTC", sa.func.clock_timestamp()), UtcTime)


@dataclass(frozen=True)
class Member:
    """A scale or an office, as the hub knows it. The fields up to `faults` are the columns of `scales`."""

    id: str
    name: str
    branch: str  # empty for the head office
    currency: str
    unit: str
    is_office: bool
    settings: dict[str, dict[str, object]]  # those that a new member with no store begins with
    role: str | None = None  # its login; None once it is removed
    synced: datetime | None = None
    clock_ahead: int | None = None  # seconds by which its PC's clock is ahead of the hub's
    head: str | None = None  # the UUID of the last ledger entry that it sent
    faults: list[str] | None = None  # of its devices, by name
    is_offline: bool = True
    alerts: tuple[Alert, ...] = ()  # those that are open


def read_members(hub: sa.Connection) -> list[Member]:
    """Return every machine that has ever joined, with its open alerts.

    Times and faults are read defensively, because a hub of release 0.4.0 stored whatever it was sent.
    """
    query = sa.select(
        *(column for column in scales.columns if column.name not in ("synced", "faults")),
        clamp_time(scales.c.synced),
        sa.cast(scales.c.faults, sa.Text).label("faults"),
        sa.func.coalesce(scales.c.synced < _HUB_NOW - sa.literal(HEARTBEAT_TTL), True).label("is_offline"),
    )
    rows = hub.execute(query.order_by(scales.c.branch, scales.c.name)).all()
    alerts_by_scale = _read_open_alerts(hub, {row.id: row.name for row in rows})
    members = []
    for row in rows:
        fields = row._asdict()
        if row.faults:
            fields["faults"] = _FAULT_NAME.findall(row.faults)
        members.append(Member(**fields, alerts=tuple(alerts_by_scale[row.id])))
    return members


def _read_open_alerts(hub: sa.Connection, member_names: dict[str, str]) -> defaultdict[str, list[Alert]]:
    """Return the members' open alerts, by the member's id."""
    is_current = sa.or_(alerts.c.kind != AlertKind.CALL.value, alerts.c.time > _HUB_NOW - sa.literal(CALL_TTL))
    query = sa.select(*alerts.c["id", "scale", "kind", "detail", "subject"], clamp_time(alerts.c.time))
    by_scale = defaultdict(list)
    for row in hub.execute(query.where(alerts.c.closed.is_(None), is_current).order_by(alerts.c.time)):
        if row.scale in member_names:
            by_scale[row.scale].append(_to_alert(row, member_names[row.scale]))
    return by_scale


def _to_alert(row: sa.Row[*tuple[Any, ...]], member_name: str) -> Alert:
    try:
        kind = AlertKind(row.kind)
    except ValueError:  # a kind that this version does not know
        detail = f"{row.kind}: {row.detail}"
        return Alert(row.time, AlertKind.JOB_STOPPED, detail, scale=member_name, id=row.id, subject=row.kind)
    return Alert(row.time, kind, row.detail, scale=member_name, id=row.id, subject=row.subject)


def describe_member(member: Member, in_detail: bool = False) -> list[str]:
    """Return a line for each thing that is wrong with a member."""
    problems: list[str] = []
    if member.is_offline and not member.is_office:  # an office is closed most of the time
        problems.append(_("Not connected to the hub"))
    for alert in member.alerts:
        if alert.kind is AlertKind.DEVICE_FAULT:
            continue  # `faults` has it too
        detail = alert.detail if in_detail and alert.kind is not AlertKind.CALL else ""
        problems.append(join_messages(": ", [alert_title(alert), detail]))
    problems += [fault_title(fault) for fault in member.faults or ()]
    clock_error = abs(member.clock_ahead or 0)
    if clock_error > MAX_CLOCK_ERROR:
        minutes = f"{clock_error // 60:,}"
        problems.append(_("Its clock is off by {minutes} min", minutes=minutes))
    return problems


@dataclass(frozen=True)
class Heartbeat:
    """What the hub tells a member at the start of a sync."""

    now: datetime  # by the hub's clock
    lag: timedelta  # by which the store's time is behind that
    head: str | None  # the UUID of the last ledger entry that was sent under this member's id
    is_store_time_wrong: bool = False  # the hub and another member agree on another time


def read_heartbeat(hub: sa.Connection, store: Store) -> Heartbeat:
    """Compare the store's time with the hub's. Raise HubUnreachableError if the login is not this store's."""
    query = sa.select(_HUB_NOW.label("now"), scales.c.head)
    row = hub.execute(query.where(scales.c.id == store.scale_id, scales.c.role == sa.func.current_user())).first()
    if row is None:
        raise HubUnreachableError(_("This store has not joined the hub under that login. Run `greengrocer hub join`."))
    lag = row.now - store.now()
    is_wrong = abs(lag.total_seconds()) > MAX_CLOCK_ERROR and _is_hub_clock_confirmed(hub, store)
    return Heartbeat(now=row.now, lag=lag, head=row.head, is_store_time_wrong=is_wrong)


def _is_hub_clock_confirmed(hub: sa.Connection, store: Store) -> bool:
    """Return whether another member has just reported the hub's time. Of only two clocks, either may be wrong."""
    agreeing = sa.select(scales.c.id).where(
        scales.c.id != store.scale_id,
        scales.c.synced.between(_HUB_NOW - sa.literal(HEARTBEAT_TTL), _HUB_NOW),
        scales.c.clock_ahead.between(-MAX_CLOCK_ERROR, MAX_CLOCK_ERROR),
    )
    return hub.scalar(agreeing.limit(1)) is not None


def write_heartbeat(hub: sa.Connection, store: Store, head: str | None, faults: Sequence[str] | None) -> None:
    """Report this member's status to the hub. `faults` is None from a program that does not see the devices."""
    now = hub.execute(sa.select(_HUB_NOW)).scalar_one()
    row: dict[str, object] = {"synced": now, "clock_ahead": round((system_time() - now).total_seconds())}
    if head is not None:
        row["head"] = head
    if faults is not None:
        row["faults"] = faults
    hub.execute(scales.update().where(scales.c.id == store.scale_id), row)


def exchange_alerts(hub: sa.Connection, store: Store, closes_unknown: bool) -> None:
    """Send this store's open alerts. One that is closed here, or by a person at an office, is closed at both ends.

    An alert that only the hub has is from before a restore, or from a second store with this scale's id. It is closed
    there only with `closes_unknown`, and stays open in that second store.
    """
    is_open = alerts.c.closed.is_(None)
    # The hub is read first, so that an alert which another program sends meanwhile is not taken for closed.
    open_at_hub = set(hub.scalars(sa.select(alerts.c.id).where(alerts.c.scale == store.scale_id, is_open)))
    with store.database.read() as connection:
        open_here = {row.id: row._asdict() for row in connection.execute(sa.select(alerts).where(is_open))}
        closed_here = open_at_hub - open_here.keys()
        if closed_here and not closes_unknown:
            closed_here = set(connection.scalars(sa.select(alerts.c.id).where(alerts.c.id.in_(closed_here))))

    for alert_id in closed_here:
        _close_at_hub(hub, alert_id, author="")

    for alert_id in open_here.keys() - open_at_hub:
        at_hub = hub.execute(sa.select(alerts.c.closed_by).where(alerts.c.id == alert_id)).first()
        if at_hub is None:
            _send_alert(hub, store, open_here[alert_id])
        elif at_hub.closed_by:
            closed = {"closed": store.now(), "closed_by": at_hub.closed_by}
            with store.database.write() as connection:
                connection.execute(alerts.update().where(alerts.c.id == alert_id), closed)


def _send_alert(hub: sa.Connection, store: Store, alert: dict[str, Any]) -> None:
    """Insert an alert at the hub, dated by the hub's clock."""
    age = max(store.now() - alert["time"], timedelta())
    row = alert | {"scale": store.scale_id, "time": _HUB_NOW - sa.literal(age)}
    hub.execute(postgresql.insert(alerts).values(row).on_conflict_do_nothing())


def _close_at_hub(hub: sa.Connection, alert_id: str, author: str) -> None:
    hub.execute(alerts.update().where(alerts.c.id == alert_id).values(closed=_HUB_NOW, closed_by=author))


class HubMonitor:
    """What a store last heard of its hub's members. The sync job refreshes it, and the staff screens read it."""

    def __init__(self, store: Store, hub: Hub) -> None:
        self.hub = hub
        self.members: list[Member] = []
        self.error = ""  # why the hub did not answer the last time
        self._store = store

    def refresh(self) -> list[Member]:
        """Ask the hub for its members, and return them."""
        try:
            self.hub.check_revision()
            with self.hub.autocommit() as connection:
                self.members = [member for member in read_members(connection) if member.role]
        except HubError as error:
            self.error = str(error)
            raise
        self.error = ""
        return self.members

    def alerts(self) -> list[Alert]:
        """Return other scales' alerts: its own branch's for an office, all for the head office, none for a scale."""
        store = self._store
        if self.error or not store.settings.hub.office:
            return []
        is_head_office = not store.branch_id
        alerts: list[Alert] = []
        for member in self.members:
            if member.id != store.scale_id and (is_head_office or member.branch == store.branch_id):
                alerts += member.alerts
        return alerts

    def close_alert(self, alert: Alert, author: str) -> None:
        """Close another scale's alert at the hub."""
        with self.hub.autocommit() as connection:
            _close_at_hub(connection, alert.id, author)
        self.refresh()

    def may_set_prices(self, branch: str) -> bool:
        """Return whether this machine may set a branch's prices, which the hub also enforces.

        A scale may set those of its own branch, and an office those of any.
        """
        is_office = any(member.is_office for member in self.members if member.id == self._store.scale_id)
        return is_office or branch == self._store.branch_id

    def check_may_set_prices(self, branch: str) -> None:
        if not self.may_set_prices(branch):
            raise UserError(_("Only an office may set the prices of {branch}. Nothing was changed.", branch=branch))
