"""The grid of prices and sold-out switches, the form that edits a product, and the steps that add one."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.catalog import cells
from kiosk.catalog.fields import FIELD_NAMES, OPTIONAL_ATTRIBUTES, format_field, parse_optional_field
from kiosk.catalog.sellable import is_leap
from kiosk.i18n import Localizer
from kiosk.screens.staff.common_pages import FULL_WIDTH, HALF_WIDTH, ChoicePage, ListItem, ListPage, ListRow, confirm
from kiosk.screens.staff.editors import DIGIT_KEYS, TIME_KEYS, NumberEditor, TextEditor
from kiosk.screens.staff.file_picker import choose_file
from kiosk.screens.staff.navigator import Action, Navigator
from kiosk.screens.staff.photos import PhotosPage
from kiosk.screens.staff.product_list import ProductList
from kiosk.screens.widgets.boxes import place, split_columns
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.screens.widgets.display import Panel
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.staff.parsing import parse_name, parse_price, parse_tare, parse_time, tare_unit
from kiosk.staff.permissions import Permission
from kiosk.staff.products import add_product, change_product, check_new_product, next_occurrence, set_picture
from kiosk.storage.catalog import cancel_scheduled_price
from models.images import PHOTO_SUFFIXES

_NUMERIC_FIELDS = ("shelf_life", "till_code", "ean", "gtin")
_ROWS_ABOVE_PICTURE = 4


def choose_unit(navigator: Navigator, title: str, on_chosen: Callable[[Per], object], note: str = "") -> None:
    """Ask what a price is for, among the units that this scale can sell by."""
    options = [
        ListItem(_unit_caption(navigator.localizer, per), on_tap=partial(on_chosen, per))
        for per in Per
        if per.unit in (None, navigator.session.settings.scale.unit)
    ]
    navigator.open(ChoicePage(navigator, title, options, note))


def confirm_if_leap(navigator: Navigator, old: Product, price: Decimal, per: Per, save: Callable[[], object]) -> None:
    """Call `save`, after asking if the new price is so far from the old that it may be mistyped."""
    if not is_leap(old, price, per):
        save()
        return
    localizer = navigator.localizer
    question = localizer.tr("From {old} to {new}?", old=localizer.unit_price(old), new=localizer.price_per(price, per))
    confirm(navigator, old.name, question, save)


def ask_new_product(navigator: Navigator, on_added: Callable[[Product], object]) -> None:
    """Ask for a name, a price and a code, and add the product."""
    session = navigator.session
    tr = navigator.localizer.tr

    def ask_price(name: str) -> None:
        _ask_unit_and_price(navigator, name, partial(ask_code, name))

    def ask_code(name: str, price: Decimal, per: Per) -> None:
        def parse(typed: str) -> Product:
            product = Product(cells.parse_code(typed), name, price, per)
            check_new_product(session.store, product, session.snapshot.products.values())
            return product

        title = tr("The product's code")
        note = tr("The till must know this code.")
        suggestion = session.snapshot.next_free_code()
        navigator.open(NumberEditor(navigator, title, parse, add, text=suggestion, note=note, layout=DIGIT_KEYS))

    def add(product: Product) -> None:
        job = partial(add_product, session.store, product, session.author)
        navigator.run(Permission.EDIT_PRODUCTS, job, lambda _result: on_added(product))

    navigator.open(TextEditor(navigator, tr("Name"), parse_name, ask_price))


def _unit_caption(localizer: Localizer, per: Per) -> str:
    if per is Per.EACH:
        return localizer.tr("Price a piece")
    if per is Per.JIN:
        return localizer.tr("Price per 500 g")
    return localizer.tr("Price per {unit}", unit="100 g" if per is Per.HECTOGRAM else per)


def _ask_unit_and_price(navigator: Navigator, name: str, on_done: Callable[[Decimal, Per], object]) -> None:
    """Ask for the unit and then the amount, as neither means anything without the other."""

    def ask_amount(per: Per) -> None:
        parse = partial(parse_price, settings=navigator.session.settings)
        note = _unit_caption(navigator.localizer, per)
        navigator.open(NumberEditor(navigator, name, parse, lambda amount: on_done(amount, per), note=note))

    choose_unit(navigator, name, ask_amount, note=navigator.localizer.tr("How is it priced?"))


def _save_fields(navigator: Navigator, code: str, starts: datetime | None = None, **values: Any) -> None:
    session = navigator.session
    job = partial(change_product, session.store, code, session.author, starts, **values)
    navigator.run(Permission.EDIT_PRODUCTS, job, session.remember_undo)


def _save_price(navigator: Navigator, code: str, price: Decimal, per: Per, starts: datetime | None = None) -> None:
    save = partial(_save_fields, navigator, code, starts, price=price, per=per)
    confirm_if_leap(navigator, navigator.session.snapshot.products[code], price, per, save)


def _undo_action(navigator: Navigator) -> Action:
    session = navigator.session
    tr = navigator.localizer.tr

    def report(code: str) -> None:
        navigator.show_message(tr("The last change of {name} is undone.", name=session.snapshot.products[code].name))

    undo = partial(navigator.run, Permission.EDIT_PRODUCTS, session.undo, report)
    return Action(tr("Undo"), undo, icon="undo", enabled=session.can_undo)


class PriceRow(Panel):
    """One product in the grid: its name, its price and its sold-out switch."""

    def __init__(
        self, parent: QWidget, edit_price: Callable[[str], None], set_sold_out: Callable[[str, bool], None]
    ) -> None:
        super().__init__(parent)
        self.code = ""
        self.is_sold_out = False  # as the switch shows it
        self.name = ListRow(self)
        self.price = Button(self, lambda: edit_price(self.code))
        self.switch = Button(self, lambda: set_sold_out(self.code, not self.is_sold_out), size=22)

    def arrange(self, box: QRect) -> None:
        place((self.name, self.price, self.switch), split_columns(box, 2.4, 1.4, self.px(160), gap=self.px(8)))


class PricesPage(ProductList[PriceRow]):
    """The grid in which staff set the day's prices, and mark what is sold out."""

    def __init__(self, navigator: Navigator) -> None:
        super().__init__(navigator, lambda parent: PriceRow(parent, self._ask_price, self._set_sold_out), FULL_WIDTH)
        self._starts: datetime | None = None  # when the prices that are typed next apply; None for now

    def refresh(self) -> None:
        super().refresh()
        tr = self.localizer.tr
        self.title = tr("Prices and products")
        self.note = tr("Tap a price to change it, or a name to edit the product.")
        codes = self.matching_codes()
        self.rows.show_items(self.localizer, len(codes), lambda row, index: self._bind_row(row, codes[index]))
        if self._starts:
            start = Action(
                tr("Starts: {time}", time=self.localizer.date_and_time(self._starts)),
                self._ask_start,
                ButtonStyle.WARNING,
            )
        else:
            start = Action(tr("Starts: now"), self._ask_start)
        add = Action(tr("New product"), partial(ask_new_product, self.navigator, self._open_form), icon="plus")
        self.set_actions(add, start, _undo_action(self.navigator))

    def _bind_row(self, row: PriceRow, code: str) -> None:
        localizer = self.localizer
        snapshot = self.session.snapshot
        product = snapshot.products[code]
        row.code = code
        row.is_sold_out = product.sold_out
        row.name.set(self.product_item(product, partial(self._open_form, product)))
        price = localizer.unit_price(product)
        if scheduled := snapshot.scheduled_prices.get(code):
            next_price = (
                f"{localizer.time_of_day(scheduled.starts)} → {localizer.price_per(scheduled.amount, scheduled.per)}"
            )
            row.price.set(f"{price}\n{next_price}", ButtonStyle.WARNING)
        else:
            row.price.set(price, ButtonStyle.PLAIN)
        if product.sold_out:
            row.switch.set(localizer.tr("Sold out"), ButtonStyle.ALARM, "close")
        else:
            row.switch.set(localizer.tr("In stock"), ButtonStyle.SELECTED, "check")

    def _ask_price(self, code: str) -> None:
        session = self.session
        tr = self.localizer.tr
        product = session.snapshot.products[code]
        cancellable = session.snapshot.scheduled_prices.get(code) if self._starts else None

        def parse(typed: str) -> Decimal | None:
            return parse_price(typed, session.settings) if typed else None

        def on_typed(price: Decimal | None) -> None:
            if price is not None:
                # The price is for the unit that the editor showed, even if that has been changed meanwhile.
                _save_price(self.navigator, code, price, product.per, self._starts)
            elif cancellable:
                cancel = partial(cancel_scheduled_price, session.store, code, cancellable.starts, session.author)
                self.navigator.run(Permission.EDIT_PRODUCTS, cancel)

        note = tr("Now {price}.", price=self.localizer.unit_price(product))
        if cancellable:
            note += " " + tr("Leave it empty to cancel the scheduled price.")
        self.navigator.open(NumberEditor(self.navigator, product.name, parse, on_typed, note=note))

    def _set_sold_out(self, code: str, sold_out: bool) -> None:
        _save_fields(self.navigator, code, sold_out=sold_out)

    def _open_form(self, product: Product) -> None:
        self.navigator.open(ProductForm(self.navigator, product.code))

    def _ask_start(self) -> None:
        def parse(typed: str) -> datetime | None:
            return next_occurrence(self.session.store, parse_time(typed)) if typed else None

        def on_typed(starts: datetime | None) -> None:
            self._starts = starts

        tr = self.localizer.tr
        note = tr("The prices that you set next apply from this time. Leave it empty to apply them at once.")
        self.navigator.open(
            NumberEditor(self.navigator, tr("Start time"), parse, on_typed, note=note, layout=TIME_KEYS)
        )


class ProductForm(ListPage):
    """Lists a product's name, price, picture and photos, and a row for each optional field of a price list."""

    def __init__(self, navigator: Navigator, code: str) -> None:
        super().__init__(navigator, HALF_WIDTH)
        self._code = code

    @property
    def product(self) -> Product:
        return self.session.snapshot.products[self._code]

    def refresh(self) -> None:
        tr = self.localizer.tr
        product = self.product
        self.title = f"{product.code} {product.name}"
        self.note = tr("Each change is saved at once.")
        price = ListItem(self._field_title("price"), self.localizer.unit_price(product), on_tap=self._ask_price)
        items = [self._field_item("name"), price]
        items += [
            self._field_item(field) for field in OPTIONAL_ATTRIBUTES if field != "piece" or product.per is Per.EACH
        ]
        self.show_list([*items[:_ROWS_ABOVE_PICTURE], *self._picture_items(), *items[_ROWS_ABOVE_PICTURE:]])
        caption = tr("Take off sale") if product.on_sale else tr("Put on sale")
        style = ButtonStyle.DANGER if product.on_sale else ButtonStyle.PLAIN
        self.set_actions(Action(caption, partial(self._confirm_on_sale, caption), style), _undo_action(self.navigator))

    def _field_title(self, field: str) -> str:
        name = self.localizer.translate(FIELD_NAMES[field])
        return name[0].upper() + name[1:]

    def _field_item(self, field: str) -> ListItem:
        edit = self._choose_category if field == "category" else partial(self._open_editor, field)
        return ListItem(self._field_title(field), format_field(self.product, field), on_tap=edit)

    def _picture_items(self) -> list[ListItem]:
        tr = self.localizer.tr
        index = self.session.snapshot.index
        return [
            ListItem(
                tr("Picture"), on_tap=self._choose_picture, picture=index.pictures.get(self._code), is_product=True
            ),
            ListItem(tr("Photos"), str(index.photo_counts.get(self._code, 0)), on_tap=self._open_photos),
        ]

    def _confirm_on_sale(self, caption: str) -> None:
        toggle = partial(_save_fields, self.navigator, self._code, on_sale=not self.product.on_sale)
        confirm(self.navigator, self.product.name, f"{caption}?", toggle)

    def _ask_price(self) -> None:
        _ask_unit_and_price(self.navigator, self.product.name, partial(_save_price, self.navigator, self._code))

    def _save_field(self, field: str, value: Any) -> None:
        attribute = OPTIONAL_ATTRIBUTES.get(field, field)
        _save_fields(self.navigator, self._code, **{attribute: value})

    def _open_editor(self, field: str) -> None:
        navigator = self.navigator
        settings = self.session.settings
        title = self._field_title(field)
        text = format_field(self.product, field)
        parse = parse_name if field == "name" else partial(parse_optional_field, field, settings=settings)
        save = partial(self._save_field, field)
        if field == "tare":
            title += f" ({tare_unit(settings)})"
            navigator.open(NumberEditor(navigator, title, partial(parse_tare, settings=settings), save, text=text))
        elif field in _NUMERIC_FIELDS:
            note = self.localizer.tr("In days.") if field == "shelf_life" else ""
            navigator.open(NumberEditor(navigator, title, parse, save, text=text, note=note, layout=DIGIT_KEYS))
        else:
            navigator.open(TextEditor(navigator, title, parse, save, text=text))

    def _choose_category(self) -> None:
        options = [
            ListItem(category, on_tap=partial(self._save_field, "category", category))
            for category in self.session.snapshot.index.categories
        ]
        options.append(ListItem(self.localizer.tr("Another…"), on_tap=partial(self._open_editor, "category")))
        self.navigator.open(ChoicePage(self.navigator, self._field_title("category"), options))

    def _choose_picture(self) -> None:
        navigator = self.navigator
        tr = self.localizer.tr
        options = [
            ListItem(
                tr("From a file"),
                on_tap=partial(choose_file, navigator, PHOTO_SUFFIXES, self._set_picture),
                icon="file",
            ),
            ListItem(tr("One of its photos"), on_tap=self._open_photos, icon="camera"),
            ListItem(tr("Automatic"), on_tap=partial(self._save_field, "picture", ""), icon="undo"),
        ]
        navigator.open(ChoicePage(navigator, tr("Picture"), options))

    def _set_picture(self, file: Path) -> None:
        job = partial(set_picture, self.session.store, self._code, file, self.session.author)
        self.navigator.run(Permission.EDIT_PRODUCTS, job, self.session.remember_undo)

    def _open_photos(self) -> None:
        self.navigator.open(PhotosPage(self.navigator, self.product))
