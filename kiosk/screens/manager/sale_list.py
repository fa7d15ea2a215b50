"""The list of a selection's sales, and the page of one sale with its photo and what the camera offered."""

from decimal import Decimal
from functools import partial
from typing import Any

from PySide6.QtCore import QRect

from kiosk.reports.captions import FLAGS, LISTS, STATUSES, Captions
from kiosk.reports.figures import shown_quantity
from kiosk.reports.selection import COUNTED, Only, Purpose, SaleStatus, Selection
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, down
from kiosk.screens.kit.widgets import Picture, Text
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.page import Entry, ListPage, photo_box
from kiosk.screens.staff.photos import open_similar_photos
from kiosk.selling.units import Per
from kiosk.staff.permissions import Permission
from kiosk.staff.sales import SaleList, flags_of_sale, latest_sales, photo_of_sale
from kiosk.storage.ledger.sale_list import ListedSale

INITIAL_SALES = 200  # each tap on "Earlier sales" doubles the list

Flags = list[tuple[str, dict[str, Any]]]  # each with its reason and its details


def open_sales(navigator: Navigator, selection: Selection, only: Only | None) -> None:
    def show(listing: SaleList) -> None:
        navigator.open(SaleListPage(navigator, selection, only, listing))

    read = partial(latest_sales, navigator.session.sales_source, selection, only, INITIAL_SALES)
    navigator.run(Permission.VIEW_SALES, read, show)


class SaleListPage(ListPage):
    """Lists sales, newest first."""

    def __init__(self, navigator: Navigator, selection: Selection, only: Only | None, listing: SaleList) -> None:
        super().__init__(navigator, row_height=80)
        self._selection = selection
        self._only = only
        self._listing = listing

    def refresh(self) -> None:
        tr = self.wording.tr
        captions = Captions(self.wording)
        self.title = captions.said(LISTS[self._only]) if self._only else tr("Each sale")
        self.note = captions.period(self._selection)
        lines: list[ListedSale | Entry] = list(self._listing.sales)
        if self._listing.has_more:
            lines.append(Entry(tr("Earlier sales"), tapped=self._load_more))
        self.show_list(lines, self._line_item, tr("Nothing was found."))

    def _line_item(self, line: ListedSale | Entry) -> Entry:
        if isinstance(line, Entry):
            return line
        is_unusual = bool(line.flag) or line.status not in COUNTED
        return Entry(
            _printed_name(line, Captions(self.wording)),
            value=self.wording.money(line.total),
            tapped=partial(self._open_sale, line),
            remark=" · ".join(filter(None, self._remarks(line))),
            icon="label",
            picture=photo_of_sale(self.session.store, line),
            is_warning=is_unusual and not self._only,
        )

    def _remarks(self, sale: ListedSale) -> list[str]:
        captions = Captions(self.wording)
        remarks = [_format_time(sale, captions)]
        if self.session.sees_chain_sales:
            remarks.append(self._listing.scale_name(sale))
        remarks.append(_format_quantity(sale, captions))
        remarks += _status_marks(sale, captions)
        if sale.flag:
            if sale.status != SaleStatus.VOIDED:
                remarks.append(captions.said(FLAGS.get(sale.flag, sale.flag)))
            remarks.append(self.wording.tr("{money} at stake", money=self.wording.money(sale.at_stake)))
        return remarks

    def _load_more(self) -> None:
        def show(listing: SaleList) -> None:
            self._listing = listing

        limit = 2 * len(self._listing.sales)
        read = partial(latest_sales, self.session.sales_source, self._selection, self._only, limit)
        self.navigator.run(Permission.VIEW_SALES, read, show)

    def _open_sale(self, sale: ListedSale) -> None:
        def show(flags: Flags) -> None:
            self.navigator.open(SalePage(self.navigator, sale, self._listing.scale_name(sale), flags))

        self.navigator.run(Permission.VIEW_SALES, partial(flags_of_sale, self.session.sales_source, sale), show)


class SalePage(ListPage):
    """Shows one sale's photo and figures, beside its flags and the tiles that the shopper was offered."""

    def __init__(self, navigator: Navigator, sale: ListedSale, scale_name: str, flags: Flags) -> None:
        super().__init__(navigator, row_height=64)
        self._sale = sale
        self._scale_name = scale_name
        self._flags = flags
        self._photo_file = photo_of_sale(self.session.store, sale)
        self.photo = Picture(self, self._photo_file)
        self.no_photo = Text(self, 26, theme.SOFT_INK, fill=theme.CARD)
        self.no_photo.setVisible(self._photo_file is None)
        self.facts = Text(self, 24, align="left")

    def refresh(self) -> None:
        tr = self.wording.tr
        captions = Captions(self.wording)
        sale = self._sale
        self.title = _printed_name(sale, captions)
        self.note = " · ".join([_format_time(sale, captions), self._scale_name, *_status_marks(sale, captions)])
        if self.session.sees_chain_sales:
            self.no_photo.set(tr("Photos stay on the scale."))
        else:
            self.no_photo.set(tr("No photo was taken, or it has expired."))
        self.facts.set("\n".join(self._fact_lines(captions)))
        flag_items = [self._flag_item(reason, details) for reason, details in self._flags]
        self.show_list([*flag_items, *self._tile_items(captions)])
        if self._photo_file:
            search = partial(open_similar_photos, self.navigator, self._photo_file)
            self.offer(Action(tr("Similar photos"), search, icon="search"))

    def lay_out(self, box: QRect) -> None:
        gap = self.px(16)
        if box.height() > box.width():
            top, rows = down(box, 1.0, 1.6, gap=gap)
            photo, facts = across(top, 1.0, 1.0, gap=gap)
        else:
            side, rows = across(box, 1.0, 1.5, gap=gap)
            photo, facts = down(side, 1.0, self.px(150), gap=gap)
        self.photo.setGeometry(photo_box(photo))
        self.no_photo.setGeometry(photo_box(photo))
        self.facts.setGeometry(facts)
        super().lay_out(rows)

    def _fact_lines(self, captions: Captions) -> list[str]:
        wording = self.wording
        sale = self._sale
        details = sale.details
        price = wording.price_per(Decimal(details["price"]), Per(details["per"]))
        lines = [f"{_format_quantity(sale, captions)} × {price} = {wording.money(sale.total)}"]
        if details["tare"]:
            lines.append(wording.tr("Tare {weight}", weight=captions.quantity(Decimal(details["tare"]), sale.unit)))
        if details["barcode"]:
            lines.append(wording.tr("Barcode {digits}", digits=details["barcode"]))
        if details["seconds"]:
            seconds = round(Decimal(details["seconds"]), 1)
            lines.append(wording.tr("Chosen after {seconds} s", seconds=captions.cell(seconds)))
        return lines

    def _flag_item(self, reason: str, details: dict[str, Any]) -> Entry:
        wording = self.wording
        seen = details.get("seen") or []  # one code, or a ranking
        seen_codes = [seen] if isinstance(seen, str) else [code for code, _probability in seen]
        remarks = []
        if seen_codes:
            names = ", ".join(self._product_name(code) for code in seen_codes)
            remarks.append(wording.tr("The camera saw {names}", names=names))
        at_stake = Decimal(details.get("at_stake") or self._sale.total)
        remarks.append(wording.tr("{money} at stake", money=wording.money(at_stake)))
        title = wording.said(FLAGS.get(reason, reason))
        return Entry(title, remark=" · ".join(remarks), icon="warning", is_warning=True)

    def _tile_items(self, captions: Captions) -> list[Entry]:
        """Return an item for each tile that was offered, and for the chosen product if it was not among them."""
        tr = self.wording.tr
        chosen = self._sale.product
        remarks = {}
        for number, (code, probability) in enumerate(self._sale.details["offered"], 1):
            remarks[code] = tr("Tile {number}, {share} likely", number=number, share=captions.cell(float(probability)))
        if chosen not in remarks:
            remarks[chosen] = tr("Not offered") if remarks else tr("The camera offered nothing.")
        return [
            Entry(
                self._product_name(code),
                value=tr("Chosen") if code == chosen else "",
                remark=remark,
                picture=self.session.snapshot.index.pictures.get(code),
                is_product=True,
            )
            for code, remark in remarks.items()
        ]

    def _product_name(self, code: str) -> str:
        product = self.session.snapshot.products.get(code)
        if product is None:
            return code
        name, _other_name = self.wording.names(product)
        return name


def _printed_name(sale: ListedSale, captions: Captions) -> str:
    """Return the product's name as it was on the label."""
    if captions.wording.prefers_second_name and sale.details.get("second_name"):
        return str(sale.details["second_name"])
    return str(sale.details["name"])


def _format_time(sale: ListedSale, captions: Captions) -> str:
    return f"{captions.cell(sale.day)} {sale.time:%H:%M}"


def _format_quantity(sale: ListedSale, captions: Captions) -> str:
    return captions.quantity(shown_quantity(sale.quantity, sale.unit), sale.unit)


def _status_marks(sale: ListedSale, captions: Captions) -> list[str]:
    """Return the ways in which this is not an ordinary printed sale."""
    marks = []
    if sale.status != SaleStatus.PRINTED:
        marks.append(captions.said(STATUSES[sale.status]))
    if sale.purpose == Purpose.PREPACK:
        marks.append(captions.said(LISTS[Only.PREPACKS]))
    if sale.purpose == Purpose.SAMPLE:
        marks.append(captions.wording.tr("Sample"))
    return marks
