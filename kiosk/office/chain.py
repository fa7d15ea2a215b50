"""The other machines of a hub, their calls, and branches' own prices."""

from kiosk.errors import UserError, say
from kiosk.selling.product import Product
from kiosk.storage.alerts import Alert
from kiosk.storage.catalog import own_prices, read_products
from kiosk.storage.hub.connection import Hub, HubError
from kiosk.storage.hub.members import Member, close_alert, read_members
from kiosk.storage.store import Store


class ChainDesk:
    def __init__(self, store: Store, hub: Hub) -> None:
        self.hub, self._store = hub, store
        self.members: list[Member] = []  # as the hub last gave them
        self.trouble = ""  # why it did not, the last time

    def look(self) -> list[Member]:
        try:
            self.hub.check_format()
            with self.hub.each_at_once() as connection:
                self.members = [member for member in read_members(connection) if member.role]
        except HubError as error:
            self.trouble = str(error)
            raise
        self.trouble = ""
        return self.members

    def alerts(self) -> list[Alert]:
        """An office hears those of its branch's scales, and the head office those of all."""
        store = self._store
        if self.trouble or not store.settings.hub.office:
            return []
        heard = (each for each in self.members if each.id != store.scale_id and store.id in ("", each.branch))
        return [alert for member in heard for alert in member.alerts]

    def close_alert(self, alert: Alert, author: str) -> None:
        with self.hub.each_at_once() as connection:
            close_alert(connection, alert.id, author)
        self.look()

    def own_prices(self, branch: str) -> list[tuple[Product, Product]]:
        """Each as the branch sells it, and as the chain does."""
        codes, chains = (
            own_prices(self._store, branch),
            {each.code: each for each in read_products(self._store, branch="")},
        )
        codes &= chains.keys()
        return [(each, chains[each.code]) for each in read_products(self._store, branch=branch) if each.code in codes]

    def as_sold_in(self, branch: str, code: str) -> Product | None:
        return next((product for product in read_products(self._store, branch=branch) if product.code == code), None)

    def may_set_prices(self, branch: str) -> bool:
        """A scale may set those of its own branch, and an office those of any. The hub holds them to it."""
        store = self._store
        return branch == store.id or any(member.id == store.scale_id and member.is_office for member in self.members)

    def require_right_to_set_prices(self, branch: str) -> None:
        if not self.may_set_prices(branch):
            raise UserError(say("Only an office may set the prices of {branch}. Nothing was changed.", branch=branch))
