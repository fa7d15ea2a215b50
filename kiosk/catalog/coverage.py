"""Which products the camera can offer, and on what grounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kiosk.catalog.appearances import claimed_rows, group_by_appearance, kind_of
from kiosk.selling.product import Product

MOST_SHOWN_WITH = 8


@dataclass(frozen=True)
class Coverage:
    product: Product
    kind: str | None
    photos: int
    recognised: bool
    shown_with: list[str]  # products of the same appearance


def coverage(products: Sequence[Product], language: str, photos: Mapping[str, int]) -> list[Coverage]:
    found = {}
    for group in group_by_appearance(products, language):
        kinds = [kind_of(product, language) for product in group]
        recognised = any(map(claimed_rows, kinds)) or any(product.code in photos for product in group)
        for product, kind in zip(group, kinds, strict=True):
            others = [each.code for each in group[:MOST_SHOWN_WITH] if each is not product]
            found[product.code] = Coverage(
                product, kind.id if kind else None, photos.get(product.code, 0), recognised, others
            )
    return [found[product.code] for product in products]
