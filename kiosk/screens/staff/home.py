"""The staff's menu."""

from collections.abc import Callable
from functools import partial

from kiosk.screens.application import ExitAction, exit_event_loop
from kiosk.screens.staff.change_log import open_change_log
from kiosk.screens.staff.clock import ClockPage
from kiosk.screens.staff.common_pages import HALF_WIDTH, ListItem, ListPage
from kiosk.screens.staff.login import PeoplePage
from kiosk.screens.staff.manager.backups import open_backups
from kiosk.screens.staff.manager.dashboard import open_dashboard
from kiosk.screens.staff.markdowns import MarkdownsPage
from kiosk.screens.staff.navigator import Navigator, StaffPage
from kiosk.screens.staff.packing import PackingSetupPage
from kiosk.screens.staff.photos import PhotoReviewPage
from kiosk.screens.staff.price_lists import PriceListsPage
from kiosk.screens.staff.products import PricesPage
from kiosk.screens.staff.setup.wizard import WizardPage
from kiosk.screens.staff.teaching import TeachMenuPage
from kiosk.screens.staff.training import open_training
from kiosk.setup.installer import require_free_devices
from kiosk.staff.permissions import Permission


class HomePage(ListPage):
    """Lists what the person who is logged in may do on this machine."""

    def __init__(self, navigator: Navigator, start_setup: bool) -> None:
        """`start_setup` says that the program was started for the set-up, so that no kiosk holds the devices."""
        super().__init__(navigator, HALF_WIDTH, row_height=76)
        self._start_setup = start_setup

    def refresh(self) -> None:
        self.title = self.session.settings.store.name
        self.note = self.localizer.tr("Logged in: {name}", name=self.session.author)
        self.show_list(self._menu())

    def _menu(self) -> list[ListItem]:
        session = self.session
        navigator = self.navigator
        snapshot = session.snapshot
        tr = self.localizer.tr
        items = []

        def add(
            permission: Permission, title: str, remark: str, icon: str, on_tap: Callable[[], object], count: int = 0
        ) -> None:
            if session.is_allowed(permission):
                items.append(ListItem(title, value=str(count or ""), on_tap=on_tap, remark=remark, icon=icon))

        def opens(make_page: Callable[[Navigator], StaffPage]) -> Callable[[], None]:
            return lambda: navigator.open(make_page(navigator))

        add(
            Permission.EDIT_PRODUCTS,
            tr("Prices and products"),
            remark=tr("Today's prices, and what is sold out"),
            icon="tag",
            on_tap=opens(PricesPage),
        )
        add(
            Permission.MANAGE_PHOTOS,
            tr("Teach"),
            remark=tr("Show the camera a product"),
            icon="camera",
            on_tap=opens(TeachMenuPage),
            count=len(snapshot.index.need_photos),
        )
        add(
            Permission.EDIT_MARKDOWNS,
            tr("Markdowns"),
            remark=tr("Lower a price for a set time"),
            icon="moon",
            on_tap=opens(MarkdownsPage),
            count=len(snapshot.markdowns),
        )
        add(
            Permission.MANAGE_PHOTOS,
            tr("Doubtful sales"),
            remark=tr("Photos to review"),
            icon="warning",
            on_tap=opens(PhotoReviewPage),
            count=len(snapshot.index.doubtful),
        )
        add(
            Permission.MANAGE_PRICE_LISTS,
            tr("Price lists"),
            remark=tr("Import, export, pictures"),
            icon="file",
            on_tap=opens(PriceListsPage),
        )
        if session.kiosk:
            add(
                Permission.PRE_PACK,
                tr("Pre-packing"),
                remark=tr("One label for each tray"),
                icon="label",
                on_tap=opens(partial(PackingSetupPage, kiosk=session.kiosk)),
            )
        add(
            Permission.TRAIN,
            tr("Training"),
            remark=tr("Retrain the model"),
            icon="leaf",
            on_tap=partial(open_training, navigator),
        )
        add(
            Permission.VIEW_CHANGE_LOG,
            tr("Change log"),
            remark=tr("Who changed what, and when"),
            icon="undo",
            on_tap=partial(open_change_log, navigator),
        )
        add(
            Permission.VIEW_SALES,
            tr("Sales"),
            remark=tr("Takings, each sale, export"),
            icon="chart",
            on_tap=partial(open_dashboard, navigator),
        )
        if session.hub_monitor:
            from kiosk.screens.staff.manager.scales import ScalesPage  # late, as it loads the hub's driver

            add(
                Permission.MANAGE_SCALES,
                tr("Scales"),
                remark=tr("Last sync, faults, branch prices"),
                icon="scale",
                on_tap=opens(partial(ScalesPage, monitor=session.hub_monitor)),
            )
        add(
            Permission.MANAGE_BACKUPS,
            tr("Backups"),
            remark=tr("Back up, and check the ledger"),
            icon="folder",
            on_tap=partial(open_backups, navigator),
        )
        add(
            Permission.MANAGE_PEOPLE,
            tr("People"),
            remark=tr("Names, roles and PINs"),
            icon="people",
            on_tap=opens(PeoplePage),
        )
        if not session.store.is_demo:
            add(
                Permission.SET_UP,
                tr("Set-up"),
                remark=tr("Scale, printer, barcode, camera"),
                icon="sliders",
                on_tap=partial(navigator.call, Permission.SET_UP, self._set_up),
            )
        add(
            Permission.QUIT,
            tr("Leave to the desktop"),
            remark=tr("Closes this program"),
            icon="exit",
            on_tap=partial(navigator.call, Permission.QUIT, partial(exit_event_loop, ExitAction.QUIT)),
        )
        add(
            Permission.SET_TIME,
            tr("Date and time"),
            remark=tr("Correct the scale's clock"),
            icon="clock",
            on_tap=opens(ClockPage),
        )
        return items

    def _set_up(self) -> None:
        if self.session.kiosk:
            exit_event_loop(ExitAction.SET_UP)  # the kiosk must release its devices first
        elif self._start_setup:
            self._open_wizard()
        else:
            check = partial(require_free_devices, self.session.store)
            self.navigator.run(Permission.SET_UP, check, lambda _result: self._open_wizard())

    def _open_wizard(self) -> None:
        self.navigator.open(WizardPage(self.navigator, self._start_setup))
