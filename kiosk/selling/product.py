"""A product with its price of the moment."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from operator import attrgetter

from kiosk.selling.units import Per

_TERMS = attrgetter("code", "price", "usual_price", "per", "tare_grams", "till_code", "ean", "gtin")


def split_list(text: str) -> list[str]:
    return [item for each in re.split("[;,|；，、]", text) if (item := each.strip(" .。"))]


@dataclass(frozen=True)
class Product:
    code: str
    name: str
    price: Decimal
    per: Per
    second_name: str = ""
    category: str = ""
    tare_grams: Decimal = Decimal(0)
    shelf_life_days: int | None = None
    kind: str = ""  # staff's correction of the kind that the name is matched to
    looks_like: str = ""  # the code of a product that staff say looks the same, or its own for none
    on_sale: bool = True
    origin: str = ""
    note: str = ""  # printed on the label as staff wrote it
    till_code: str = ""  # the barcode's item, where that is not the code
    ean: str = ""  # a fixed barcode, for goods sold by the piece
    gtin: str = ""
    recipe: str = ""  # its ingredients as staff wrote them; for the camera and for search, and never printed
    picture: str = ""  # the name of the one that staff chose
    sold_out: bool = False  # unlike `on_sale`, a price list does not change it
    piece: str = ""  # the shop's own word for one, such as "bunch"
    usual_price: Decimal | None = None  # while `price` is marked down

    @property
    def ingredients(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(str.casefold, split_list(self.recipe)))) if self.recipe else ()

    @property
    def is_offered(self) -> bool:
        return self.on_sale and not self.sold_out

    def has_same_terms(self, other: "Product") -> bool:
        """Whether both give the same total and barcode for any load."""
        return _TERMS(self) == _TERMS(other)


def as_packed(product: Product, tray_grams: Decimal, marked_down: bool) -> Product:
    """Return the product with the tray as its tare, and at its usual price unless `marked_down`."""
    if product.usual_price and not marked_down:
        product = replace(product, price=product.usual_price, usual_price=None)
    return replace(product, tare_grams=tray_grams)
