"""From products to the recogniser's classes, and what the backbone knows of each without photos."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from kiosk.catalog.kinds.disk_cache import load_or_compute
from kiosk.catalog.kinds.matching import appearance_key, match_kind
from kiosk.catalog.kinds.table import Kind, all_kinds
from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from kiosk.selling.product import Product

NONE, AUTOMATIC = "none", "auto"
# Claims on a class. Where a store sells both apples and Granny Smiths, each gets most of its own class.
OWN, RELATED, SIBLING = 1.0, 0.25, 0.1
MANY_NAMES = 100

# By name and language: its kind's id, and what tells its appearance from others of that kind.
_readings: dict[tuple[str, str], Sequence[str]] = {}


def _read(name: str, language: str) -> Sequence[str]:
    if (reading := _readings.get((name, language))) is None:
        kind = match_kind(name, language) if name else None
        reading = _readings[name, language] = kind.id if kind else "", appearance_key(name) if name else ""
    return reading


def _read_all(products: Iterable[Product], language: str) -> None:
    names = sorted({name for each in products for name in (each.name, each.second_name)})
    if sum((name, language) not in _readings for name in names) > MANY_NAMES:
        readings = load_or_compute("\n".join([language, *names]), lambda: [_read(name, language) for name in names])
        _readings.update(zip(((name, language) for name in names), readings, strict=True))


def kind_of(product: Product, language: str) -> Kind | None:
    """`language` is the shop's; it only decides names such as "Prune"."""
    if product.kind:
        return all_kinds().get(product.kind)
    return all_kinds().get(_read(product.name, language)[0] or _read(product.second_name, language)[0])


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
    _read_all(by_code.values(), language)

    def key(product: Product) -> object:
        followed: list[str] = []
        while product.looks_like in by_code:
            if product.code in followed:  # it names itself, or products name each other
                return min(followed[followed.index(product.code) :])
            followed.append(product.code)
            product = by_code[product.looks_like]
        kind = kind_of(product, language)
        return (kind.id, _read(product.name, language)[1]) if kind else product.code

    groups = defaultdict(list)
    for product in by_code.values():
        groups[key(product)].append(product)
    return list(groups.values())


@cache
def backbone_class_weights(kind: Kind | None) -> dict[int, float]:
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


def produce_class_indices() -> list[int]:
    return sorted({row for kind in all_kinds().values() for row in kind.rows})


# JOINED from kiosk/catalog/coverage.py:
# Which products the camera can offer, and on what grounds.


MAX_SHOWN_WITH = 8


@dataclass(frozen=True)
class Coverage:
    product: Product
    kind: str | None
    photos: int
    recognised: bool
    shown_with: list[str]  # products of the same appearance


def compute_coverage(products: Sequence[Product], language: str, photos: Mapping[str, int]) -> list[Coverage]:
    found = {}
    for group in group_by_appearance(products, language):
        kinds = [kind_of(product, language) for product in group]
        recognised = any(map(backbone_class_weights, kinds)) or any(product.code in photos for product in group)
        for product, kind in zip(group, kinds, strict=True):
            others = [each.code for each in group[:MAX_SHOWN_WITH] if each is not product]
            found[product.code] = Coverage(
                product, kind.id if kind else None, photos.get(product.code, 0), recognised, others
            )
    return [found[product.code] for product in products]
