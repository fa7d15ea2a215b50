"""Find the one product that staff mean by a code or a name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from kiosk.catalog.cells import fold
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.product import Product


class ProductIndex:
    """An index of products by their codes and names."""

    def __init__(self, products: Iterable[Product]) -> None:
        self._products: dict[str, dict[str, Product]] = defaultdict(dict)
        for product in products:
            for key in (product.code, product.name, product.second_name, f"{product.code} {product.name}"):
                if key:
                    self._products[_exact_key(key)][product.code] = product
                    self._products[_loose_key(key)][product.code] = product

    def find(self, code_or_name: str) -> Product:
        """Return the product with a code, a name, or both, as in "4011 Bananas"; or raise UserError.

        Case, accents and dashes matter only where they tell two products apart.
        """
        found = self._products.get(_exact_key(code_or_name)) or self._products.get(_loose_key(code_or_name))
        if not found:
            raise UserError(_('No product has the code or name "{code_or_name}".', code_or_name=code_or_name))
        if len(found) > 1:
            raise UserError(
                _(
                    '"{code_or_name}" fits the products {found}. Use the code.',
                    code_or_name=code_or_name,
                    found=", ".join(found),
                )
            )
        return next(iter(found.values()))


def _exact_key(text: str) -> str:
    return "=" + unicodedata.normalize("NFC", text)  # the sign keeps it apart from every loose key


def _loose_key(text: str) -> str:
    return fold(text).lstrip("0") or text
