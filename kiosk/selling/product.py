"""A product, with the price that holds for it at one moment."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from operator import attrgetter

from kiosk.selling.units import Per

# The fields that a sale's total and barcode depend on.
_SALE_TERMS = attrgetter("code", "price", "usual_price", "per", "tare_grams", "till_code", "ean", "gtin")


@dataclass(frozen=True)
class Product:
    """One entry of the catalog.

    To add a field, see docs/architecture.md. One that changes the total or the barcode belongs in `_SALE_TERMS`.
    """

    code: str
    name: str
    price: Decimal
    per: Per
    second_name: str = ""
    category: str = ""
    tare_grams: Decimal = Decimal(0)
    shelf_life_days: int | None = None
    kind: str = ""  # staff's correction of the kind that the name is matched to
    looks_like: str = ""  # a product that staff say looks the same, by its code; its own code means that none does
    on_sale: bool = True  # the shop lists it; this has nothing to do with a discount
    origin: str = ""
    note: str = ""  # printed on the label as staff wrote it
    till_code: str = ""  # the barcode's item number, where that is not the code
    ean: str = ""  # a fixed barcode, for goods sold by the piece
    gtin: str = ""
    recipe: str = ""  # its ingredients as staff wrote them; for the camera and for search, and never printed
    picture: str = ""  # the name of the picture that staff chose
    sold_out: bool = False  # unlike `on_sale`, a price list does not change it
    piece: str = ""  # the shop's own word for one piece, such as "bunch"
    usual_price: Decimal | None = None  # set only while `price` is marked down

    @property
    def ingredients(self) -> tuple[str, ...]:
        """The ingredients in `recipe`, in lower case and each once."""
        if not self.recipe:
            return ()
        return tuple(dict.fromkeys(name.casefold() for name in split_list(self.recipe)))

    @property
    def is_offered(self) -> bool:
        """Whether a shopper can buy it now."""
        return self.on_sale and not self.sold_out

    def has_same_terms(self, other: "Product") -> bool:
        """Return whether both products give the same total and barcode for any load."""
        return _SALE_TERMS(self) == _SALE_TERMS(other)


def as_packed(product: Product, tray_grams: Decimal, marked_down: bool) -> Product:
    """Return the product as it is pre-packed: with the tray as its tare, at its usual price unless `marked_down`."""
    if product.usual_price and not marked_down:
        product = replace(product, price=product.usual_price, usual_price=None)
    return replace(product, tare_grams=tray_grams)


def split_list(text: str) -> list[str]:
    """Return the items of a list that is written with Western or Chinese separators."""
    items = (item.strip(" .。") for item in re.split("[;,|；，、]", text))
    return [item for item in items if item]
