"""The list of a selection's sales, and the page of one sale with its photo and what the camera offered."""

from decimal import Decimal
from functools import partial
from typing import Any

from PySide6.QtCore import QRect

from kiosk.reports.captions import FLAG_TITLES, LIST_TITLES, STATUS_TITLES, Captions
from kiosk.reports.figures import display_quantity
from kiosk.screens.staff.common_pages import ListItem, ListPage, photo_box
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.photos import open_similar_photos
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import split_columns, split_rows
from kiosk.screens.widgets.display import Picture, Text
from kiosk.selling.units import Per
from kiosk.staff.permissions import Permission
from kiosk.staff.sales import SaleList, flags_of_sale, latest_sales, photo_of_sale
from kiosk.storage.ledger_queries import ListedSale, read_offered
from kiosk.storage.selection import COUNTED, Purpose, SaleFilter, SaleStatus, Selection

INITIAL_SALES = 200  # each tap on "Earlier sales" doubles the list

Flags = list[tuple[str, dict[str, Any]]]  # each with its reason and its details


def open_sales(navigator: Navigator, selection: Selection, only: SaleFilter | None) -> None:
    def show(listing: SaleList) -> None:
        navigator.open(SaleListPage(navigator, selection, only, listing))

    read = partial(latest_sales, navigator.session.sales_source, selection, only, INITIAL_SALES)
    navigator.run(Permission.VIEW_SALES, read, show)


class SaleListPage(ListPage):
    """Lists sales, newest first."""

    def __init__(self, navigator: Navigator, selection: Selection, only: SaleFilter | None, listing: SaleList) -> None:
        super().__init__(navigator, row_height=80)
        self._selection = selection
        self._only = only
        self._listing = listing

    def refresh(self) -> None:
        tr = self.localizer.tr
        captions = Captions(self.localizer)
        self.title = captions.translate(LIST_TITLES[self._only]) if self._only else tr("Each sale")
        self.note = captions.period(self._selection)
        lines: list[ListedSale | ListItem] = list(self._listing.sales)
        if self._listing.has_more:
            lines.append(ListItem(tr("Earlier sales"), on_tap=self._load_more))
        self.show_list(lines, self._line_item, tr("Nothing was found."))

    def _line_item(self, line: ListedSale | ListItem) -> ListItem:
        if isinstance(line, ListItem):
            return line
        is_unusual = bool(line.flag) or line.status not in COUNTED
        return ListItem(
            _printed_name(line, Captions(self.localizer)),
            value=self.localizer.money(line.total),
            on_tap=partial(self._open_sale, line),
            remark=" · ".join(filter(None, self._remarks(line))),
            icon="label",
            picture=photo_of_sale(self.session.store, line),
            is_warning=is_unusual and not self._only,
        )

    def _remarks(self, sale: ListedSale) -> list[str]:
        captions = Captions(self.localizer)
        remarks = [_format_time(sale, captions)]
        if self.session.sales_source.is_chain_wide:
            remarks.append(self._listing.scale_name(sale))
        remarks.append(_format_quantity(sale, captions))
        remarks += _status_marks(sale, captions)
        if sale.flag:
            if sale.status != SaleStatus.VOIDED:
                remarks.append(captions.translate(FLAG_TITLES.get(sale.flag, sale.flag)))
            remarks.append(self.localizer.tr("{money} at stake", money=self.localizer.money(sale.at_stake)))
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
        tr = self.localizer.tr
        captions = Captions(self.localizer)
        sale = self._sale
        self.title = _printed_name(sale, captions)
        self.note = " · ".join([_format_time(sale, captions), self._scale_name, *_status_marks(sale, captions)])
        if self.session.sales_source.is_chain_wide:
            self.no_photo.set(tr("Photos stay on the scale."))
        else:
            self.no_photo.set(tr("No photo was taken, or it has expired."))
        self.facts.set("\n".join(self._fact_lines(captions)))
        flag_items = [self._flag_item(reason, details) for reason, details in self._flags]
        self.show_list([*flag_items, *self._tile_items(captions)])
        if self._photo_file:
            search = partial(open_similar_photos, self.navigator, self._photo_file)
            self.set_actions(Action(tr("Similar photos"), search, icon="search"))

    def lay_out(self, box: QRect) -> None:
        gap = self.px(16)
        if box.height() > box.width():
            top, rows = split_rows(box, 1.0, 1.6, gap=gap)
            photo, facts = split_columns(top, 1.0, 1.0, gap=gap)
        else:
            side, rows = split_columns(box, 1.0, 1.5, gap=gap)
            photo, facts = split_rows(side, 1.0, self.px(150), gap=gap)
        self.photo.setGeometry(photo_box(photo))
        self.no_photo.setGeometry(photo_box(photo))
        self.facts.setGeometry(facts)
        super().lay_out(rows)

    def _fact_lines(self, captions: Captions) -> list[str]:
        localizer = self.localizer
        sale = self._sale
        details = sale.details
        price = localizer.price_per(Decimal(details["price"]), Per(details["per"]))
        lines = [f"{_format_quantity(sale, captions)} × {price} = {localizer.money(sale.total)}"]
        if details["tare"]:
            lines.append(localizer.tr("Tare {weight}", weight=captions.quantity(Decimal(details["tare"]), sale.unit)))
        if details["barcode"]:
            lines.append(localizer.tr("Barcode {digits}", digits=details["barcode"]))
        if details["seconds"]:
            seconds = round(Decimal(details["seconds"]), 1)
            lines.append(localizer.tr("Chosen after {seconds} s", seconds=captions.cell(seconds)))
        return lines

    def _flag_item(self, reason: str, details: dict[str, Any]) -> ListItem:
        localizer = self.localizer
        seen = details.get("seen") or []  # one code, or a ranking
        seen_codes = [seen] if isinstance(seen, str) else [code for code, _probability in seen]
        remarks = []
        if seen_codes:
            names = ", ".join(self._product_name(code) for code in seen_codes)
            remarks.append(localizer.tr("The camera saw {names}", names=names))
        at_stake = Decimal(details.get("at_stake") or self._sale.total)
        remarks.append(localizer.tr("{money} at stake", money=localizer.money(at_stake)))
        title = localizer.translate(FLAG_TITLES.get(reason, reason))
        return ListItem(title, remark=" · ".join(remarks), icon="warning", is_warning=True)

    def _tile_items(self, captions: Captions) -> list[ListItem]:
        """Return an item for the first product of each tile that was offered, and for the chosen product."""
        tr = self.localizer.tr
        chosen = self._sale.product
        remarks = {}
        for code, probability, number, size in read_offered(self._sale.details, chosen):
            share = captions.cell(probability)
            if size > 1:
                remarks[code] = tr(
                    "One of {count} in tile {number}, {share} likely", count=size, number=number, share=share
                )
            else:
                remarks[code] = tr("Tile {number}, {share} likely", number=number, share=share)
        if chosen not in remarks:
            remarks[chosen] = tr("Not offered") if remarks else tr("The camera offered nothing.")
        return [
            ListItem(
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
        name, _other_name = self.localizer.names(product)
        return name


def _printed_name(sale: ListedSale, captions: Captions) -> str:
    """Return the product's name as it was on the label."""
    if captions.localizer.prefers_second_name and sale.details.get("second_name"):
        return str(sale.details["second_name"])
    return str(sale.details["name"])


def _format_time(sale: ListedSale, captions: Captions) -> str:
    return f"{captions.cell(sale.day)} {sale.time:%H:%M}"


def _format_quantity(sale: ListedSale, captions: Captions) -> str:
    return captions.quantity(display_quantity(sale.quantity, sale.unit), sale.unit)


def _status_marks(sale: ListedSale, captions: Captions) -> list[str]:
    """Return the ways in which this is not an ordinary printed sale."""
    marks = []
    if sale.status != SaleStatus.PRINTED:
        marks.append(captions.translate(STATUS_TITLES[sale.status]))
    if sale.purpose == Purpose.PREPACK:
        marks.append(captions.translate(LIST_TITLES[SaleFilter.PREPACKS]))
    if sale.purpose == Purpose.SAMPLE:
        marks.append(captions.localizer.tr("Sample"))
    return marks
