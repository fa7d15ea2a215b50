"""Keeps the hub's list of scales and offices in memory, so that screens can show it without asking the hub."""

from kiosk.errors import UserError
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.members import Member, close_alert, read_members
from kiosk.messages import _
from kiosk.storage.alerts import Alert
from kiosk.storage.store import Store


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
        is_head_office = not store.id
        alerts: list[Alert] = []
        for member in self.members:
            if member.id != store.scale_id and (is_head_office or member.branch == store.id):
                alerts += member.alerts
        return alerts

    def close_alert(self, alert: Alert, author: str) -> None:
        """Close another scale's alert at the hub."""
        with self.hub.autocommit() as connection:
            close_alert(connection, alert.id, author)
        self.refresh()

    def may_set_prices(self, branch: str) -> bool:
        """Return whether this machine may set a branch's prices, which the hub also enforces.

        A scale may set those of its own branch, and an office those of any.
        """
        is_office = any(member.is_office for member in self.members if member.id == self._store.scale_id)
        return is_office or branch == self._store.id

    def check_may_set_prices(self, branch: str) -> None:
        if not self.may_set_prices(branch):
            raise UserError(_("Only an office may set the prices of {branch}. Nothing was changed.", branch=branch))
