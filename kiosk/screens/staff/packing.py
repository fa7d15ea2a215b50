"""Pre-packing: trays go on the scale one after another, and each gets its label."""

from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, QTimer

from hardware.printers.printer import PrintResult
from kiosk.catalog.fields import weight_text
from kiosk.office.entries import read_tare
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, down, place
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.widgets import Text
from kiosk.screens.staff.editor import NumberEditor
from kiosk.screens.staff.page import Action, Entry, ListPage
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.selling.events import Pack, Packing, PackingChanged, Relabelled, VoidAsked
from kiosk.selling.notices import Notice
from kiosk.selling.packing import as_packed
from kiosk.selling.product import Product
from kiosk.selling.view import Stage, View

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen
    from kiosk.storage.ledger.sales import RecordedPack


class PackingSetupPage(ListPage):
    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell, height=90)
        self._code = ""
        self._marked_down = False
        self._tray = Decimal(0)

    def refresh(self) -> None:
        shell, tr, settings = self.shell, self.wording.tr, self.office.settings
        product = self.office.snapshot.products.get(self._code)
        price = tr("With any markdown") if self._marked_down else tr("The usual price")
        self.title, self.note = tr("Pre-packing"), tr("Reports show these labels apart from shoppers'.")
        title = f"{tr('Tray')} ({'g' if settings.scale.unit == 'kg' else 'lb'})"
        tray = partial(
            NumberEditor, shell, title, partial(read_tare, settings=settings), partial(setattr, self, "_tray")
        )
        self.show_list(
            [
                Entry(
                    tr("Product"),
                    product.name if product else "",
                    lambda: shell.open(ProductPicker(shell, tr("Product"), self._hold)),
                ),
                Entry(tr("Tray"), weight_text(self._tray), lambda: shell.open(tray())),
                Entry(tr("Weigh the empty tray"), tapped=self._weigh_tray),
                Entry(tr("Price on the labels"), price, self._toggle_markdown),
            ]
        )
        self.offer(
            Action(tr("Relabel"), partial(self._start, True), enabled=product is not None),
            Action(tr("Start"), partial(self._start, False), Look.MAIN, "label", product is not None),
        )

    def _hold(self, product: Product) -> None:
        self._code = product.code
        self._tray = product.tare_grams or self._tray
        self._marked_down = False

    def _toggle_markdown(self) -> None:
        self._marked_down = not self._marked_down
        self.shell.redraw()

    def _weigh_tray(self) -> None:
        view = self.office.counter and self.office.counter.view()
        if view and view.steady and view.weight and view.weight > 0:
            self._tray = self.office.settings.rules.grams(view.weight)
            self.shell.redraw()
        else:
            self.shell.tell(self.wording.tr("Put the empty tray on the scale first."), is_trouble=True)

    def _start(self, relabelling: bool) -> None:
        self.shell.open(PackingPage(self.shell, Packing(self._code, self._tray, relabelling, self._marked_down)))


class PackingPage(ListPage):
    """Its list is the labels printed so far; or, when relabelling, the earlier ones to choose from."""

    def __init__(self, shell: "StaffScreen", packing: Packing) -> None:
        super().__init__(shell)
        assert self.office.counter
        self._counter = self.office.counter
        self._packing = packing
        self.weight = Text(self, 84, theme.CARD, bold=True, fill=theme.DEEP_GREEN)
        self.status = Text(self, 34, bold=True)
        self._packs: list[RecordedPack] = []
        self._earlier = {each.id for each in self.office.products.packs(packing.code)}
        self._view: View | None = None
        self._counter.post(PackingChanged(packing))
        self._timer = QTimer(self, interval=50)
        self._timer.timeout.connect(self._follow)
        self._timer.start()
        self._follow()

    @property
    def _product(self) -> Product:
        """As the kiosk sells it now; or as the catalog has it, if it is not offered."""
        code = self._packing.code
        return (self._view and self._view.products.get(code)) or self.office.snapshot.products[code]

    def refresh(self) -> None:
        wording, tr, view = self.wording, self.wording.tr, self._view
        product = as_packed(self._product, self._packing.tray_grams, self._packing.marked_down)
        self.title = f"{product.name} · {wording.unit_price(product)}"
        tray, labels = weight_text(self._packing.tray_grams), tr("Labels: {count}", count=len(self._packs))
        relabelling = self._packing.relabelling
        self.note = (
            tr("A pack keeps its date and its tray's weight.")
            if relabelling
            else f"{tr('Tray {weight}', weight=tray)} · {labels}"
        )
        if view:
            self.weight.set("– – –" if view.weight is None else wording.weight(view.weight))
            self.status.set(*self._status(view))
        self.show_list(self._packs, self._entry)
        sale_id = view.receipt.sale_id if view and view.receipt and view.can_void and not relabelling else None
        self.offer(
            Action(
                tr("Void the last label"),
                lambda: self._counter.post(VoidAsked(sale_id or "")),
                Look.DANGER,
                enabled=bool(sale_id),
            ),
            Action(tr("Done"), self.shell.go_back, Look.MAIN, "check"),
        )

    def lay_out(self, box: QRect) -> None:
        top, rows = down(box, self.px(150), 1.0, gap=self.px(10))
        place((self.weight, self.status), across(top, 1.0, 1.4, gap=self.px(20)))
        super().lay_out(rows)

    def leave(self) -> None:
        self._timer.stop()
        self._counter.post(PackingChanged(None))

    def _status(self, view: View) -> tuple[str, str]:
        tr, receipt = self.wording.tr, view.receipt
        if view.notice in (Notice.PRINT_FAILED, Notice.PRICE_CHANGED) or (view.has_failed and not view.notice):
            return tr("The label did not print. Lift the tray, and put it back."), theme.RED
        if view.notice or (receipt and receipt.result is PrintResult.UNKNOWN):
            return self.wording.notice(view.notice or Notice.PRINT_UNKNOWN), theme.RED
        if view.stage is Stage.DONE and view.is_loaded:
            return tr("Take the tray and its label."), theme.GREEN
        if view.is_loaded and self._packing.relabelling:
            return tr("Tap the label that it has now."), theme.INK
        return tr("weighing…") if view.is_loaded else tr("Put a filled tray on the scale."), theme.INK

    def _entry(self, pack: "RecordedPack") -> Entry:
        wording, view = self.wording, self._view
        amount = wording.weight(pack.quantity) if self._product.per.unit else f"× {pack.quantity}"
        relabel = Relabelled(
            view.load if view else 0, Pack(pack.id, pack.packed, self.office.settings.rules.grams(pack.tare))
        )
        tapped = partial(self._counter.post, relabel) if self._packing.relabelling else None
        packed = wording.tr("Packed {date}", date=wording.date(pack.packed))
        return Entry(amount, wording.money(pack.total), tapped, f"{packed} · {pack.barcode}")

    def _follow(self) -> None:
        before, self._view = self._view, self._counter.view()
        if (view := self._view) is None or view is before:
            return
        if before is None or (before.stage, before.load) != (view.stage, view.load):
            self._packs = self.office.products.packs(self._packing.code)
            if self._packing.relabelling:
                self._packs.sort(key=lambda pack: abs(pack.quantity + pack.tare - (view.weight or 0)))
            else:
                self._packs = [each for each in self._packs if each.id not in self._earlier]
            self.rows.rewind()
            self.shell.keep_awake()
        if before:
            self.shell.redraw()
