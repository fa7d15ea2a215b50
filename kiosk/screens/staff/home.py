"""The staff's menu."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from kiosk.screens.application import Ending, end
from kiosk.screens.manager.backups import open_backups
from kiosk.screens.manager.chain import ChainPage
from kiosk.screens.manager.dashboard import open_dashboard
from kiosk.screens.setup.wizard import WizardPage
from kiosk.screens.staff.change_log import open_change_log
from kiosk.screens.staff.clock import ClockPage
from kiosk.screens.staff.login import PeoplePage
from kiosk.screens.staff.markdowns import MarkdownsPage
from kiosk.screens.staff.packing import PackingSetupPage
from kiosk.screens.staff.page import Entry, ListPage, StaffPage
from kiosk.screens.staff.photos import DoubtfulPage
from kiosk.screens.staff.price_lists import PriceListsPage
from kiosk.screens.staff.prices import PricesPage
from kiosk.screens.staff.teaching import TeachMenuPage
from kiosk.screens.staff.training import open_training

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen


class HomePage(ListPage):
    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell, 560, 76)

    def refresh(self) -> None:
        office, tr, snapshot = self.office, self.wording.tr, self.office.snapshot
        self.title = office.settings.store.name
        self.note = tr("Logged in: {name}", name=office.author())

        def item(
            title: str, remark: str, icon: str, page: "Callable[[StaffScreen], StaffPage]", count: int = 0
        ) -> Entry:
            return Entry(title, str(count or ""), lambda: self.shell.open(page(self.shell)), remark, icon)

        shelves = snapshot.shelves
        entries = [
            item(tr("Prices and products"), tr("Today's prices, and what is sold out"), "tag", PricesPage),
            item(tr("Teach"), tr("Show the camera a product"), "camera", TeachMenuPage, len(shelves.need_photos)),
            item(
                tr("Markdowns"),
                tr("Lower prices that end by themselves"),
                "moon",
                MarkdownsPage,
                len(snapshot.markdowns),
            ),
            item(
                tr("Doubtful sales"),
                tr("Photos that wait for your word"),
                "warning",
                DoubtfulPage,
                len(shelves.doubtful),
            ),
            item(tr("Price lists"), tr("Import, export, pictures"), "file", PriceListsPage),
        ]
        if office.counter:
            entries.append(item(tr("Pre-packing"), tr("One label for each tray"), "label", PackingSetupPage))
        entries.append(
            Entry(tr("Training"), "", partial(open_training, self.shell), tr("A model of this shop's own"), "leaf")
        )
        entries.append(
            Entry(tr("Change log"), "", partial(open_change_log, self.shell), tr("Who changed what, and when"), "undo")
        )
        if office.is_manager:
            entries.append(
                Entry(tr("Sales"), "", partial(open_dashboard, self.shell), tr("Takings, each sale, export"), "chart")
            )
            if chain := office.chain:
                entries.append(
                    item(tr("Scales"), tr("Last sync, faults, own prices"), "scale", partial(ChainPage, chain=chain))
                )
            entries.append(
                Entry(tr("Backups"), "", partial(open_backups, self.shell), tr("And a check of the ledger"), "folder")
            )
            entries.append(item(tr("People"), tr("Names, roles and PINs"), "people", PeoplePage))
            if not office.store.is_demo:
                entries.append(Entry(tr("Set-up"), "", self._set_up, tr("Scale, printer, barcode, camera"), "sliders"))
            entries.append(
                Entry(tr("Leave to the desktop"), "", partial(end, Ending.QUIT), tr("Closes this program"), "exit")
            )
        entries.append(item(tr("Date and time"), tr("For when the clock is wrong"), "clock", ClockPage))
        self.show_list(entries)

    def _set_up(self) -> None:
        if self.office.counter:
            end(Ending.SET_UP)  # the kiosk lets go of its devices first
        elif self.shell.sets_up:
            self.shell.open(WizardPage(self.shell))
        else:
            self.shell.work(self.office.installer.require_devices, lambda _: self.shell.open(WizardPage(self.shell)))
