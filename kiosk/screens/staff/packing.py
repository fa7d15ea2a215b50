"""Pre-packing: staff put filled trays on the scale one after another, and each gets its label.

The selling loop does the weighing and printing. These pages post events to it, and show its view.
"""

from datetime import timedelta
from decimal import Decimal
from functools import partial

from PySide6.QtCore import QRect, QTimer

from hardware.printers.printer import PrintResult
from kiosk.catalog.fields import format_weight
from kiosk.messages import ngettext
from kiosk.screens.staff.common_pages import ListItem, ListPage
from kiosk.screens.staff.editors import NumberEditor
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import place, split_columns, split_rows
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.screens.widgets.display import Text
from kiosk.selling.events import Pack, Packing, PackingChanged, RelabelRequested, VoidRequested
from kiosk.selling.notices import Notice
from kiosk.selling.product import Product, as_packed
from kiosk.selling.view import Stage, View
from kiosk.staff.parsing import parse_tare, tare_unit
from kiosk.staff.permissions import Permission
from kiosk.staff.session import KioskHandle
from kiosk.storage.ledger_queries import RecordedPack, read_valid_packs

MAX_PACK_AGE = timedelta(days=60)  # how far back a pack's earlier label is looked for
POLL_MILLISECONDS = 50


class PackingSetupPage(ListPage):
    """Asks for the product, the tray's weight and the price to print."""

    def __init__(self, navigator: Navigator, kiosk: KioskHandle) -> None:
        super().__init__(navigator, row_height=90)
        self._kiosk = kiosk
        self._code = ""
        self._tray_grams = Decimal(0)
        self._is_marked_down = False

    def refresh(self) -> None:
        tr = self.localizer.tr
        product = self.session.snapshot.products.get(self._code)
        price = tr("Marked-down price, if any") if self._is_marked_down else tr("The usual price")
        self.title = tr("Pre-packing")
        self.note = tr("Reports list these labels separately from sales to shoppers.")
        self.show_list(
            [
                ListItem(tr("Product"), product.name if product else "", on_tap=self._choose_product),
                ListItem(tr("Tray"), format_weight(self._tray_grams), on_tap=self._ask_tray_weight),
                ListItem(tr("Weigh the empty tray"), on_tap=self._weigh_tray),
                ListItem(tr("Price on the labels"), price, on_tap=self._toggle_markdown),
            ]
        )
        self.set_actions(
            Action(tr("Relabel"), partial(self._start, relabelling=True), enabled=product is not None),
            Action(
                tr("Start"), partial(self._start, relabelling=False), ButtonStyle.PRIMARY, "label", product is not None
            ),
        )

    def _choose_product(self) -> None:
        def on_picked(product: Product) -> None:
            self._code = product.code
            self._tray_grams = product.tare_grams or self._tray_grams
            self._is_marked_down = False

        self.navigator.open(ProductPicker(self.navigator, self.localizer.tr("Product"), on_picked))

    def _ask_tray_weight(self) -> None:
        def on_typed(grams: Decimal) -> None:
            self._tray_grams = grams

        settings = self.session.settings
        name = self.localizer.tr("Tray")
        parse = partial(parse_tare, settings=settings)
        self.navigator.open(NumberEditor(self.navigator, f"{name} ({tare_unit(settings)})", parse, on_typed))

    def _weigh_tray(self) -> None:
        view = self._kiosk.view()
        if view and view.steady and view.weight and view.weight > 0:
            self._tray_grams = self.session.settings.rules.grams(view.weight)
            self.navigator.redraw()
        else:
            self.navigator.show_error(self.localizer.tr("Put the empty tray on the scale first."))

    def _toggle_markdown(self) -> None:
        self._is_marked_down = not self._is_marked_down
        self.navigator.redraw()

    def _start(self, relabelling: bool) -> None:
        packing = Packing(self._code, self._tray_grams, relabelling=relabelling, marked_down=self._is_marked_down)

        def open_page() -> None:
            self.navigator.open(PackingPage(self.navigator, self._kiosk, packing))

        self.navigator.call(Permission.PRE_PACK, open_page)


class PackingPage(ListPage):
    """Keeps the kiosk in packing mode while it is open.

    It lists the labels printed so far or, when relabelling, the earlier labels that staff choose from.
    """

    def __init__(self, navigator: Navigator, kiosk: KioskHandle, packing: Packing) -> None:
        super().__init__(navigator)
        self.weight = Text(self, 84, theme.CARD, bold=True, fill=theme.DEEP_GREEN)
        self.status = Text(self, 34, bold=True)
        self._kiosk = kiosk
        self._packing = packing
        self._packs: list[RecordedPack] = []
        self._earlier_pack_ids = {pack.id for pack in self._read_packs()}
        self._view: View | None = None
        kiosk.post(PackingChanged(packing))
        self._timer = QTimer(self, interval=POLL_MILLISECONDS)
        self._timer.timeout.connect(self._follow_view)
        self._timer.start()
        self._follow_view()

    def refresh(self) -> None:
        localizer = self.localizer
        tr = localizer.tr
        packing = self._packing
        product = as_packed(self._product(), packing.tray_grams, packing.marked_down)
        self.title = f"{product.name} · {localizer.unit_price(product)}"
        if packing.relabelling:
            self.note = tr("A pack keeps its date and its tray's weight.")
        else:
            tray = tr("Tray {weight}", weight=format_weight(packing.tray_grams))
            labels = localizer.translate(ngettext("{count} label printed", "{count} labels printed", len(self._packs)))
            self.note = f"{tray} · {labels}"
        if view := self._view:
            self.weight.set("– – –" if view.weight is None else localizer.weight(view.weight))
            self.status.set(*self._status(view))
        self.show_list(self._packs, self._pack_item)
        sale_id = self._voidable_sale_id()
        void = partial(self._kiosk.post, VoidRequested(sale_id))
        self.set_actions(
            Action(tr("Void the last label"), void, ButtonStyle.DANGER, enabled=bool(sale_id)),
            Action(tr("Done"), self.navigator.close_page, ButtonStyle.PRIMARY, "check"),
        )

    def lay_out(self, box: QRect) -> None:
        top, rows = split_rows(box, self.px(150), 1.0, gap=self.px(10))
        place((self.weight, self.status), split_columns(top, 1.0, 1.4, gap=self.px(20)))
        super().lay_out(rows)

    def on_close(self) -> None:
        self._timer.stop()
        self._kiosk.post(PackingChanged(None))

    def _product(self) -> Product:
        """Return the product as the kiosk sells it now, or as the catalog has it if it is not offered."""
        code = self._packing.code
        if self._view and code in self._view.products:
            return self._view.products[code]
        return self.session.snapshot.products[code]

    def _voidable_sale_id(self) -> str:
        view = self._view
        if view and view.receipt and view.can_void and not self._packing.relabelling:
            return view.receipt.sale_id or ""
        return ""

    def _status(self, view: View) -> tuple[str, str]:
        """Return what staff should do next, and the colour to say it in."""
        tr = self.localizer.tr
        if view.notice in (Notice.PRINT_FAILED, Notice.PRICE_CHANGED) or (view.has_failed and not view.notice):
            return tr("The label did not print. Lift the tray, and put it back."), theme.RED
        if view.notice:
            return self.localizer.notice(view.notice), theme.RED
        if view.receipt and view.receipt.result is PrintResult.UNKNOWN:
            return self.localizer.notice(Notice.PRINT_UNKNOWN), theme.RED
        if not view.is_loaded:
            return tr("Put a filled tray on the scale."), theme.INK
        if view.stage is Stage.DONE:
            return tr("Take the tray and its label."), theme.GREEN
        if self._packing.relabelling:
            return tr("Tap the pack's old label in the list."), theme.INK
        return tr("weighing…"), theme.INK

    def _pack_item(self, pack: RecordedPack) -> ListItem:
        localizer = self.localizer
        amount = localizer.weight(pack.quantity) if self._product().per.unit else f"× {pack.quantity}"
        packed = localizer.tr("Packed {date}", date=localizer.date(pack.packed))
        relabel = None
        if self._packing.relabelling:
            load = self._view.load_seq if self._view else 0
            old_pack = Pack(pack.id, pack.packed, self.session.settings.rules.grams(pack.tare))
            relabel = partial(self._kiosk.post, RelabelRequested(load, old_pack))
        return ListItem(amount, value=localizer.money(pack.total), on_tap=relabel, remark=f"{packed} · {pack.barcode}")

    def _read_packs(self) -> list[RecordedPack]:
        store = self.session.store
        return read_valid_packs(store, self._packing.code, (store.now() - MAX_PACK_AGE).date())

    def _follow_view(self) -> None:
        old_view = self._view
        view = self._kiosk.view()
        self._view = view
        if view is None or view is old_view:
            return
        if old_view is None or old_view.stage != view.stage or old_view.load_seq != view.load_seq:
            self._reload_packs(view.weight or Decimal(0))
            self.navigator.keep_awake()
        if old_view:  # the first view is read before the page is open
            self.navigator.redraw()

    def _reload_packs(self, weight: Decimal) -> None:
        packs = self._read_packs()
        if self._packing.relabelling:  # the likeliest first
            self._packs = sorted(packs, key=lambda pack: abs(pack.quantity + pack.tare - weight))
        else:
            self._packs = [pack for pack in packs if pack.id not in self._earlier_pack_ids]
        self.rows.scroll_to_top()
