"""The machines of a hub, with their last sync, faults and calls; and a branch's own prices."""

from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from kiosk.office.entries import read_price
from kiosk.reports.health import troubles_of
from kiosk.reports.selection import Selection
from kiosk.screens.kit.buttons import Look
from kiosk.screens.manager.dashboard import open_dashboard
from kiosk.screens.staff.editor import NumberEditor
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage
from kiosk.screens.staff.product_form import confirm_leap
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.selling.product import Product
from kiosk.selling.units import Per

if TYPE_CHECKING:
    from kiosk.office.chain import ChainDesk
    from kiosk.screens.staff.screen import StaffScreen
    from kiosk.storage.hub.members import Member


class ChainPage(ListPage):
    patience = 600.0

    def __init__(self, shell: "StaffScreen", chain: "ChainDesk") -> None:
        super().__init__(shell, height=84)
        self._chain = chain
        self._shown: object = None

    def has_news(self) -> bool:
        return self._shown != (self._chain.members, self._chain.trouble)

    def refresh(self) -> None:
        tr = self.wording.tr
        self._shown = members, trouble = self._chain.members, self._chain.trouble
        self.title = tr("Scales")
        self.note = self.wording.said(trouble) if trouble else tr("Each with its last sync.")
        self.show_list(members, self._entry, tr("The hub has not answered yet."))

    def _entry(self, member: "Member") -> Entry:
        tr, troubles = self.wording.tr, list(map(self.wording.said, troubles_of(member)))
        remark = " · ".join([member.branch or tr("Head office"), *(troubles or [tr("All is well")])])
        synced = self.wording.moment(member.synced) if member.synced else ""
        icon = "people" if member.is_office else "scale"
        return Entry(member.name, synced, partial(self._show, member), remark, icon, is_warning=bool(troubles))

    def _show(self, member: "Member") -> None:
        shell, tr, store = self.shell, self.wording.tr, self.office.store
        options = [
            Entry(self.wording.said(each), icon="warning", is_warning=True) for each in troubles_of(member, True)
        ]
        if not member.is_office and (self.office.sales.is_of_chain or member.id == store.scale_id):
            sales = partial(open_dashboard, shell, Selection(store.today(), store.today(), (member.id,)))
            options.append(Entry(tr("Sales"), tapped=sales, icon="chart"))
        if member.branch and self._chain.may_set_prices(member.branch):
            prices = partial(OwnPricesPage, shell, self._chain, member.branch)
            title = tr("Own prices of {branch}", branch=member.branch)
            options.append(Entry(title, tapped=lambda: shell.open(prices()), icon="tag"))
        shell.open(Chooser(shell, member.name, options, closes=False))


class OwnPricesPage(ListPage):
    def __init__(self, shell: "StaffScreen", chain: "ChainDesk", branch: str) -> None:
        super().__init__(shell)
        self._chain, self._branch = chain, branch

    def refresh(self) -> None:
        shell, tr = self.shell, self.wording.tr
        self.title = tr("Own prices of {branch}", branch=self._branch)
        self.note = tr("These hold there whatever the chain's prices are.")
        self.show_list(
            self._chain.own_prices(self._branch), lambda pair: self._entry(*pair), tr("It follows the chain.")
        )
        add = partial(ProductPicker, shell, tr("A product"), lambda picked: self._edit(picked.code))
        self.offer(Action(tr("A product"), lambda: shell.open(add()), Look.MAIN, "plus"))

    def _entry(self, own: Product, chains: Product) -> Entry:
        remark = self.wording.tr("The chain's is {price}", price=self.wording.unit_price(chains))
        picture = self.office.snapshot.shelves.pictures.get(own.code)
        return Entry(own.name, self.wording.unit_price(own), partial(self._edit, own.code), remark, "", picture, True)

    def _edit(self, code: str) -> None:
        self.shell.open(OwnPriceEditor(self.shell, self._chain, self._branch, code))


class OwnPriceEditor(NumberEditor):
    def __init__(self, shell: "StaffScreen", chain: "ChainDesk", branch: str, code: str) -> None:
        super().__init__(shell, "", self._read_price, self._save)
        self._chain = chain
        self._branch = branch
        self._code = code
        self._shown_snapshot: object = None
        self._first_per: Per | None = None  # the unit that staff are typing a price for

    def refresh(self) -> None:
        if self._shown_snapshot is not self.office.snapshot:  # not at every key
            self._shown_snapshot = self.office.snapshot
            if product := self._chain.as_sold_in(self._branch, self._code):
                price = self.wording.tr("Now {price}.", price=self.wording.unit_price(product))
                self.title = product.name
                self.note = f"{price} {self.wording.tr('Leave it empty to follow the chain.')}"
                self._first_per = self._first_per or product.per
        super().refresh()

    def _read_price(self, text: str) -> Decimal | None:
        self._chain.require_right_to_set_prices(self._branch)
        return read_price(text, self.office.settings) if text else None

    def _save(self, price: Decimal | None) -> None:
        desk = self.office.products
        product = self._chain.as_sold_in(self._branch, self._code)
        if price is None:
            self.shell.work(partial(desk.follow_chain, self._code, self._branch))
        elif product and product.per == self._first_per:
            save = partial(desk.set_price, self._code, price, self._branch)
            confirm_leap(self.shell, product, price, product.per, save)
        else:
            self.shell.tell(self.wording.tr("Not saved: the product has changed meanwhile."), is_trouble=True)
