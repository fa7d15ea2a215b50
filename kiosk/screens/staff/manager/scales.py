"""The pages that show a hub's scales and offices, and the prices that one branch sets for itself."""

from decimal import Decimal
from functools import partial

from kiosk.hub.members import HubMonitor, Member, describe_member
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.editors import NumberEditor
from kiosk.screens.staff.manager.dashboard import open_dashboard
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.staff.products import confirm_if_leap
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.staff.parsing import parse_price
from kiosk.staff.permissions import Permission
from kiosk.staff.products import branch_prices, product_in_branch, set_price
from kiosk.staff.snapshot import CatalogSnapshot
from kiosk.storage.catalog import drop_own_price
from kiosk.storage.selection import Selection


class ScalesPage(ListPage):
    """Lists the hub's members, each with its last sync, its faults and its shoppers' calls."""

    idle_timeout = 600.0

    def __init__(self, navigator: Navigator, monitor: HubMonitor) -> None:
        super().__init__(navigator, row_height=84)
        self._monitor = monitor
        self._shown_members: list[Member] = []
        self._shown_error = ""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self._shown_members = self._monitor.members
        self._shown_error = self._monitor.error
        self.title = tr("Scales")
        self.note = self.localizer.translate(self._shown_error) or tr("The time on the right is each one's last sync.")
        self.show_list(self._shown_members, self._member_item, tr("The hub has not answered yet."))

    def poll(self) -> bool:
        return self._shown_members != self._monitor.members or self._shown_error != self._monitor.error

    def _member_item(self, member: Member) -> ListItem:
        tr = self.localizer.tr
        problems = [self.localizer.translate(problem) for problem in describe_member(member)]
        health = " · ".join(problems) or tr("All is well")
        branch = member.branch or tr("Head office")
        return ListItem(
            member.name,
            value=self.localizer.date_and_time(member.synced) if member.synced else "",
            on_tap=partial(self._show_member, member),
            remark=f"{branch} · {health}",
            icon="people" if member.is_office else "scale",
            is_warning=bool(problems),
        )

    def _show_member(self, member: Member) -> None:
        navigator = self.navigator
        store = self.session.store
        tr = self.localizer.tr
        problems = describe_member(member, in_detail=True)
        options = [ListItem(self.localizer.translate(problem), icon="warning", is_warning=True) for problem in problems]
        has_its_sales = self.session.sales_source.is_chain_wide or member.id == store.scale_id
        if has_its_sales and not member.is_office:
            today = Selection(store.today(), store.today(), scales=(member.id,))
            options.append(ListItem(tr("Sales"), on_tap=partial(open_dashboard, navigator, today), icon="chart"))
        if member.branch and self._monitor.may_set_prices(member.branch):
            title = tr("Branch prices: {branch}", branch=member.branch)
            options.append(ListItem(title, on_tap=partial(self._open_prices, member.branch), icon="tag"))
        navigator.open(ChoicePage(navigator, member.name, options, closes=False))

    def _open_prices(self, branch: str) -> None:
        self.navigator.open(BranchPricesPage(self.navigator, self._monitor, branch))


class BranchPricesPage(ListPage):
    """Lists the products for which a branch has a price of its own."""

    def __init__(self, navigator: Navigator, monitor: HubMonitor, branch: str) -> None:
        super().__init__(navigator)
        self._monitor = monitor
        self._branch = branch

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Branch prices: {branch}", branch=self._branch)
        self.note = tr("In this branch, these prices replace the chain's.")
        prices = branch_prices(self.session.store, self._branch)
        self.show_list(prices, lambda pair: self._price_item(*pair), tr("This branch uses the chain's prices."))
        self.set_actions(Action(tr("Choose a product"), self._pick_product, ButtonStyle.PRIMARY, "plus"))

    def _price_item(self, in_branch: Product, in_chain: Product) -> ListItem:
        return ListItem(
            in_branch.name,
            value=self.localizer.unit_price(in_branch),
            on_tap=partial(self._edit, in_branch),
            remark=self.localizer.tr("The chain's price is {price}", price=self.localizer.unit_price(in_chain)),
            picture=self.session.snapshot.index.pictures.get(in_branch.code),
            is_product=True,
        )

    def _pick_product(self) -> None:
        self.navigator.open(ProductPicker(self.navigator, self.localizer.tr("Choose a product"), self._edit))

    def _edit(self, product: Product) -> None:
        self.navigator.open(BranchPriceEditor(self.navigator, self._monitor, self._branch, product.code))


class BranchPriceEditor(NumberEditor):
    """Asks for a branch's price of one product. It saves nothing if the product's unit changes meanwhile."""

    def __init__(self, navigator: Navigator, monitor: HubMonitor, branch: str, code: str) -> None:
        super().__init__(navigator, title="", parse=self._parse_price, on_done=self._save)
        self._monitor = monitor
        self._branch = branch
        self._code = code
        self._shown_snapshot: CatalogSnapshot | None = None
        self._first_per: Per | None = None  # the unit that staff are typing a price for

    def refresh(self) -> None:
        if self._shown_snapshot is not self.session.snapshot:  # so that not every key reads the database
            self._shown_snapshot = self.session.snapshot
            self._show_present_price()
        super().refresh()

    def _show_present_price(self) -> None:
        tr = self.localizer.tr
        if product := product_in_branch(self.session.store, self._code, self._branch):
            self.title = product.name
            present = tr("Now {price}.", price=self.localizer.unit_price(product))
            self.note = present + " " + tr("Leave it empty to use the chain's price.")
            self._first_per = self._first_per or product.per

    def _parse_price(self, typed: str) -> Decimal | None:
        self._monitor.check_may_set_prices(self._branch)
        return parse_price(typed, self.session.settings) if typed else None

    def _save(self, price: Decimal | None) -> None:
        navigator = self.navigator
        store = self.session.store
        author = self.session.author
        if price is None:
            navigator.run(Permission.MANAGE_SCALES, partial(drop_own_price, store, self._code, self._branch, author))
            return
        product = product_in_branch(store, self._code, self._branch)
        if product is None or product.per != self._first_per:
            navigator.show_error(self.localizer.tr("Not saved: the product has changed meanwhile."))
            return
        job = partial(set_price, store, self._code, price, author, self._branch)
        confirm_if_leap(navigator, product, price, product.per, lambda: navigator.run(Permission.MANAGE_SCALES, job))
