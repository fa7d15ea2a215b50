"""All about one product, and the few questions that make a new one."""

from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any

from kiosk.catalog import cells
from kiosk.catalog.fields import OPTIONAL, field_text, read_optional
from kiosk.catalog.sellable import is_leap
from kiosk.catalog.vocabulary import FIELD_NAMES
from kiosk.office.entries import read_name, read_price, read_tare
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.editor import DIGITS, NumberEditor, TextEditor
from kiosk.screens.staff.files import PHOTOS, choose_file
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage, Question
from kiosk.screens.staff.photos import PhotosPage
from kiosk.selling.product import Product
from kiosk.selling.units import Per

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen

_NUMBERS = ("shelf_life", "till_code", "ean", "gtin")


def ask_price(shell: "StaffScreen", name: str, done: Callable[[Decimal, Per], object]) -> None:
    """The unit and then the amount, as neither means anything without the other."""
    settings, tr = shell.office.settings, shell.wording.tr

    def ask_amount(per: Per) -> None:
        read = partial(read_price, settings=settings)
        shell.open(NumberEditor(shell, name, read, lambda amount: done(amount, per), note=unit_name(shell, per)))

    usable = [per for per in Per if per.unit in (None, settings.scale.unit)]
    shell.open(
        Chooser(
            shell,
            name,
            [Entry(unit_name(shell, per), tapped=partial(ask_amount, per)) for per in usable],
            tr("How is it priced?"),
        )
    )


def change_price(shell: "StaffScreen", code: str, starts: datetime | None, price: Decimal, per: Per) -> None:
    save = partial(shell.office.products.change, code, starts, price=price, per=per)
    confirm_leap(shell, shell.office.snapshot.products[code], price, per, save)


def confirm_leap(shell: "StaffScreen", product: Product, price: Decimal, per: Per, save: Callable[[], object]) -> None:
    wording, tr, change = shell.wording, shell.wording.tr, partial(shell.work, save)
    if not is_leap(product, price, per):
        change()
        return
    question = tr("From {old} to {new}?", old=wording.unit_price(product), new=wording.price_per(price, per))
    shell.open(
        Question(shell, product.name, question, Action(tr("No"), lambda: None), Action(tr("Yes"), change, Look.HINT))
    )


def undo_action(shell: "StaffScreen") -> Action:
    desk, tr = shell.office.products, shell.wording.tr

    def undone(code: str) -> None:
        shell.tell(tr("The last change of {name} is undone.", name=shell.office.snapshot.products[code].name))

    return Action(tr("Undo"), partial(shell.work, desk.undo, undone), icon="undo", enabled=desk.can_undo)


def unit_name(shell: "StaffScreen", per: Per) -> str:
    tr = shell.wording.tr
    special = {Per.EACH: tr("Price a piece"), Per.JIN: tr("Price per 500 g")}
    return special.get(per) or tr("Price per {unit}", unit="100 g" if per is Per.HECTOGRAM else per)


def ask_new_product(shell: "StaffScreen", added: Callable[[Product], object]) -> None:
    office, tr = shell.office, shell.wording.tr

    def ask_code(name: str, price: Decimal, per: Per) -> None:
        def read(typed: str) -> Product:
            return office.products.checked(
                Product(cells.code(typed), name, price, per), office.snapshot.products.values(), is_new=True
            )

        def add(product: Product) -> None:
            shell.work(partial(office.products.add, product), lambda _: added(product))

        note = tr("The till must know this number.")
        shell.open(
            NumberEditor(shell, tr("The product's number"), read, add, office.snapshot.free_code(), note, DIGITS)
        )

    shell.open(TextEditor(shell, tr("Name"), read_name, lambda name: ask_price(shell, name, partial(ask_code, name))))


class ProductForm(ListPage):
    def __init__(self, shell: "StaffScreen", code: str) -> None:
        super().__init__(shell, 560)
        self._code = code

    @property
    def product(self) -> Product:
        return self.office.snapshot.products[self._code]

    def refresh(self) -> None:
        shell, wording, tr, product = self.shell, self.wording, self.wording.tr, self.product
        shelves = self.office.snapshot.shelves
        self.title, self.note = f"{product.code} {product.name}", tr("Each change holds at once.")
        fields = [
            Entry(self._name_of(each), field_text(product, each), partial(self._edit, each))
            for each in ("name", *OPTIONAL)
            if each != "piece" or product.per is Per.EACH
        ]
        price = partial(ask_price, shell, product.name, partial(change_price, shell, self._code, None))
        fields.insert(1, Entry(self._name_of("price"), wording.unit_price(product), price))
        picture = Entry(
            tr("Picture"), "", self._choose_picture, picture=shelves.pictures.get(product.code), is_product=True
        )
        photos = Entry(
            tr("Photos"), str(shelves.photos.get(product.code, 0)), lambda: shell.open(PhotosPage(shell, product))
        )
        self.show_list([*fields[:4], picture, photos, *fields[4:]])
        sale = tr("Take off sale") if product.on_sale else tr("Put on sale")
        self.offer(
            Action(sale, partial(self._confirm_sale, sale), Look.DANGER if product.on_sale else Look.PLAIN),
            undo_action(shell),
        )

    def _confirm_sale(self, caption: str) -> None:
        product, no = self.product, Action(self.wording.tr("No"), lambda: None)
        yes = Action(self.wording.tr("Yes"), partial(self._change, on_sale=not product.on_sale), Look.HINT)
        self.shell.open(Question(self.shell, product.name, f"{caption}?", no, yes))

    def _name_of(self, field: str) -> str:
        name = self.wording.said(FIELD_NAMES[field])
        return name[0].upper() + name[1:]

    def _change(self, **values: Any) -> None:
        self.shell.work(partial(self.office.products.change, self._code, **values))

    def _save(self, field: str, value: object) -> None:
        self._change(**{OPTIONAL.get(field, field): value})

    def _edit(self, field: str, by_typing: bool = False) -> None:
        shell, settings, tr = self.shell, self.office.settings, self.wording.tr
        title, text, save = self._name_of(field), field_text(self.product, field), partial(self._save, field)
        read = read_name if field == "name" else partial(read_optional, field, settings=settings)
        if field == "tare":
            unit = "g" if settings.scale.unit == "kg" else "lb"
            shell.open(NumberEditor(shell, f"{title} ({unit})", partial(read_tare, settings=settings), save, text))
        elif field in _NUMBERS:
            shell.open(NumberEditor(shell, title, read, save, text, tr("In days.") * (field == "shelf_life"), DIGITS))
        elif field == "category" and not by_typing:
            known = [Entry(each, tapped=partial(save, each)) for each in self.office.snapshot.shelves.categories]
            shell.open(Chooser(shell, title, [*known, Entry(tr("Another…"), tapped=partial(self._edit, field, True))]))
        else:
            shell.open(TextEditor(shell, title, read, save, text))

    def _choose_picture(self) -> None:
        shell, tr, product = self.shell, self.wording.tr, self.product
        from_file = partial(
            choose_file,
            shell,
            PHOTOS,
            lambda file: shell.work(partial(self.office.products.set_picture, product.code, file)),
        )
        options = [
            Entry(tr("From a file"), tapped=from_file, icon="file"),
            Entry(tr("One of its photos"), tapped=lambda: shell.open(PhotosPage(shell, product)), icon="camera"),
            Entry(tr("Automatic"), tapped=partial(self._change, picture=""), icon="undo"),
        ]
        shell.open(Chooser(shell, tr("Picture"), options))
