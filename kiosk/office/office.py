"""The old names of `kiosk.staff.session`, until their users have switched."""

from typing import TYPE_CHECKING, Any

from kiosk.office.products import ProductDesk
from kiosk.staff.session import KioskHandle, StaffSession
from kiosk.storage.pins import read_people
from kiosk.storage.store import Store

if TYPE_CHECKING:
    from kiosk.hub.monitor import HubMonitor

Counter = KioskHandle


class Office(StaffSession):
    def __init__(self, store: Store, counter: Counter | None = None, chain: "HubMonitor | None" = None) -> None:
        super().__init__(store, counter, chain)
        self.products = ProductDesk(store, lambda: self.author)
        self.alerts = self.read_alerts

    def people(self) -> Any:
        return read_people(self.store)

    @property
    def is_manager(self) -> bool:
        return self.person is not None and self.person.role == "manager"
