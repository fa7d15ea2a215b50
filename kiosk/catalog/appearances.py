"""From products to the recogniser's classes, and what the backbone knows of each without photos."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache

from kiosk.catalog.kinds import Kind, all_kinds, appearance_key, match_kind
from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from kiosk.selling.product import Product

NONE, AUTOMATIC = "none", "auto"
# Claims on a class. Where a store sells both apples and Granny Smiths, each gets most of its own class.
OWN, RELATED, SIBLING = 1.0, 0.25, 0.1


@lru_cache(maxsize=100_000)
def _matched(name: str, language: str) -> Kind | None:
    return match_kind(name, language)


def kind_of(product: Product, language: str) -> Kind | None:
    """`language` is the shop's; it only decides names such as "Prune"."""
    if product.kind:
        return all_kinds().get(product.kind)
    return _matched(product.name, language) or _matched(product.second_name, language)


def with_kind(product: Product, name: str, language: str) -> Product:
    if name in (NONE, AUTOMATIC):
        return replace(product, kind=NONE if name == NONE else "")
    if not (kind := all_kinds().get(name) or match_kind(name, language)):
        raise UserError(f'"{name}" is not a kind of produce that is known by name. Teach it with photos.')
    return replace(product, kind=kind.id)


def with_look_alike(product: Product, other: str, index: ProductIndex) -> Product:
    if other in (NONE, AUTOMATIC):
        return replace(product, looks_like=product.code if other == NONE else "")
    return replace(product, looks_like=index.find(other).code)


def group_by_appearance(products: Iterable[Product], language: str) -> list[list[Product]]:
    """Products share an appearance if they differ only by organic, grower or offer, or if staff say so."""
    by_code = {product.code: product for product in products}

    def key(product: Product) -> object:
        followed: list[str] = []
        while product.looks_like in by_code:
            if product.code in followed:  # it names itself, or products name each other
                return min(followed[followed.index(product.code) :])
            followed.append(product.code)
            product = by_code[product.looks_like]
        kind = kind_of(product, language)
        return (kind.id, appearance_key(product.name)) if kind else product.code

    groups = defaultdict(list)
    for product in by_code.values():
        groups[key(product)].append(product)
    return list(groups.values())


@cache
def claimed_rows(kind: Kind | None) -> dict[int, float]:
    """The backbone's classes that show this kind."""
    if kind is None:
        return {}
    parent = all_kinds()[kind.family]
    varieties = [row for each in all_kinds().values() if each.parent == parent.id for row in each.rows]
    own = dict.fromkeys(kind.rows + kind.look_alike_rows, OWN)
    if kind is parent:
        return dict.fromkeys(varieties, RELATED) | own
    family = parent.rows + parent.look_alike_rows
    if kind.rows:
        return dict.fromkeys(family, RELATED) | own
    return dict.fromkeys(varieties, SIBLING) | dict.fromkeys(family, OWN) | own


def produce_rows() -> list[int]:
    return sorted({row for kind in all_kinds().values() for row in kind.rows})
