"""Say what a product looks like: its kind, its look-alikes, its drawing, and the backbone's classes that show it.

A kind is an entry of the shipped table, such as "granny-smith". An appearance is a group of products that the camera
cannot tell apart, such as bananas and organic bananas. Each appearance is one class of the recogniser.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kiosk.catalog.kinds.disk_cache import load_or_compute
from kiosk.catalog.kinds.matching import appearance_key, match_kind
from kiosk.catalog.kinds.table import Kind, all_entries, all_kinds
from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.product import Product
from models.siglip.files import is_in_use

# What staff can give in place of a kind or a look-alike.
NONE = "none"
AUTOMATIC = "auto"

# A kind's shares of a backbone class. In a shop with both apples and Granny Smiths, each gets most of its own class.
OWN_WEIGHT = 1.0
RELATED_WEIGHT = 0.25
SIBLING_WEIGHT = 0.1

MAX_NAMES_WITHOUT_DISK_CACHE = 100
MAX_SHOWN_WITH = 8  # look-alikes in one product's coverage
DRAWINGS = Path(__file__).with_name("drawings")  # an SVG file for each kind that has one, named by its id

# A variety of another colour is better off with no drawing than with its parent's.
_DRAWN_COLOURS = {
    "apple": "red",
    "asparagus": "green",
    "mushroom": "white",
    "bell-pepper": "green",
    "chili-pepper": "red",
    "onion": "yellow",
    "grape": "black",
}


class _NameMatch(NamedTuple):
    """What a product name says."""

    kind_id: str  # empty if it names no kind
    appearance_key: str  # tells its appearance from others of that kind


_name_matches: dict[tuple[str, str], _NameMatch] = {}  # by name and language


def kind_of(product: Product, language: str) -> Kind | None:
    """Return the kind that staff gave a product, or that it is named after.

    `language` is the shop's. It only decides names that mean two things, such as "Prune".
    """
    if product.kind:
        return all_kinds().get(product.kind)
    kind_id = _match_name(product.name, language).kind_id or _match_name(product.second_name, language).kind_id
    return all_kinds().get(kind_id)


def with_kind(product: Product, name: str, language: str) -> Product:
    """Return the product with the kind that staff have named: by its id, by a name, or as NONE or AUTOMATIC."""
    if name == NONE:
        return replace(product, kind=NONE)
    if name == AUTOMATIC:
        return replace(product, kind="")
    kind = all_kinds().get(name) or match_kind(name, language)
    if kind is None:
        raise UserError(_('"{name}" is not a kind of produce that is known by name. Teach it with photos.', name=name))
    return replace(product, kind=kind.id)


def with_look_alike(product: Product, other: str, index: ProductIndex) -> Product:
    """Return the product with the look-alike that staff have named: by its code or name, or as NONE or AUTOMATIC."""
    if other == NONE:
        return replace(product, looks_like=product.code)
    if other == AUTOMATIC:
        return replace(product, looks_like="")
    return replace(product, looks_like=index.find(other).code)


def group_by_appearance(products: Iterable[Product], language: str) -> list[list[Product]]:
    """Group the products that differ only by organic, grower or offer, or that staff have marked as look-alikes."""
    by_code = {product.code: product for product in products}
    _match_all_names(by_code.values(), language)
    groups = defaultdict(list)
    for product in by_code.values():
        groups[_group_key(product, by_code, language)].append(product)
    return list(groups.values())


def _group_key(product: Product, by_code: Mapping[str, Product], language: str) -> Hashable:
    """Return what the products of one appearance share, after following staff's look-alikes to their end."""
    visited: list[str] = []
    while product.looks_like in by_code:
        if product.code in visited:  # it names itself, or products name each other
            cycle = visited[visited.index(product.code) :]
            return min(cycle)
        visited.append(product.code)
        product = by_code[product.looks_like]
    kind = kind_of(product, language)
    if kind is None:
        return product.code
    return kind.id, _match_name(product.name, language).appearance_key


def _match_name(name: str, language: str) -> _NameMatch:
    if not name:
        return _NameMatch("", "")
    if (name, language) not in _name_matches:
        kind = match_kind(name, language)
        _name_matches[name, language] = _NameMatch(kind.id if kind else "", appearance_key(name))
    return _name_matches[name, language]


def _match_all_names(products: Iterable[Product], language: str) -> None:
    """Match a large catalog's names at once, through the cache on disk."""
    names = sorted({name for product in products for name in (product.name, product.second_name) if name})
    new_count = sum((name, language) not in _name_matches for name in names)
    if new_count <= MAX_NAMES_WITHOUT_DISK_CACHE:
        return
    cache_key = "\n".join([language, *names])
    matches = load_or_compute(cache_key, lambda: [_match_name(name, language) for name in names])
    for name, match in zip(names, matches, strict=True):
        _name_matches[name, language] = _NameMatch(*match)


@cache
def backbone_class_weights(kind: Kind | None) -> dict[int, float]:
    """Return the backbone's classes that show a kind, by their index, each with the kind's share of it."""
    if kind is None:
        return {}
    parent = all_kinds()[kind.family]
    variety_classes: list[int] = []
    for other in all_kinds().values():
        if other.parent == parent.id:
            variety_classes += other.class_indices
    parent_classes = parent.class_indices + parent.look_alike_class_indices

    if kind is parent:
        weights = dict.fromkeys(variety_classes, RELATED_WEIGHT)
    elif kind.class_indices:
        weights = dict.fromkeys(parent_classes, RELATED_WEIGHT)
    else:  # a variety that the backbone does not know looks like its parent
        weights = dict.fromkeys(variety_classes, SIBLING_WEIGHT) | dict.fromkeys(parent_classes, OWN_WEIGHT)
    return weights | dict.fromkeys(kind.class_indices + kind.look_alike_class_indices, OWN_WEIGHT)


def produce_class_indices() -> list[int]:
    """Return the indices of all the backbone's classes that show a kind of produce."""
    return sorted({index for kind in all_kinds().values() for index in kind.class_indices})


@dataclass(frozen=True)
class Coverage:
    """Whether the camera can offer a product, and on what grounds."""

    product: Product
    kind: str | None
    photos: int
    recognised: bool  # by its name or by photos, its own or a look-alike's, and apart from all other products
    shown_with: list[str]  # the codes of its look-alikes
    confused_with: list[str]  # the codes of some that the camera cannot tell it from without photos


def compute_coverage(products: Sequence[Product], language: str, photos: Mapping[str, int]) -> list[Coverage]:
    """Return each product's coverage, in their order. `photos` counts the taught photos by code."""
    reads_names = is_in_use()
    groups = group_by_appearance(products, language)
    untaught = [group for group in groups if not any(product.code in photos for product in group)]
    confusions = _find_confusions([group[0] for group in untaught], language, reads_names)

    by_code = {}
    for group in groups:
        kinds = [kind_of(product, language) for product in group]
        has_photos = any(product.code in photos for product in group)
        is_known = has_photos or reads_names or any(map(backbone_class_weights, kinds))
        confused_with = confusions.get(group[0].code, [])
        for product, kind in zip(group, kinds, strict=True):
            by_code[product.code] = Coverage(
                product=product,
                kind=kind.id if kind else None,
                photos=photos.get(product.code, 0),
                recognised=is_known and not confused_with,
                shown_with=[other.code for other in group[:MAX_SHOWN_WITH] if other is not product],
                confused_with=confused_with,
            )
    return [by_code[product.code] for product in products]


def _find_confusions(products: Iterable[Product], language: str, reads_names: bool) -> dict[str, list[str]]:
    """Return, by code, some of the other products of which the camera knows just the same."""
    codes_by_knowledge = defaultdict(list)
    for product in products:
        if knowledge := _knowledge_of(kind_of(product, language), reads_names):
            codes_by_knowledge[knowledge].append(product.code)
    confusions = {}
    for codes in codes_by_knowledge.values():
        for code in codes:
            confusions[code] = [other for other in codes[:MAX_SHOWN_WITH] if other != code]
    return confusions


@cache
def _knowledge_of(kind: Kind | None, reads_names: bool) -> Hashable:
    """Return what the camera knows of a kind without photos.

    The backbone knows only its classes. The second network, which reads names, also knows its family and its colour,
    but seldom anything more of a variety.
    """
    classes = frozenset(backbone_class_weights(kind).items())
    if kind and reads_names:
        return classes, kind.family, all_entries()[kind.id].colours
    return classes


@cache
def find_drawing(kind: Kind | None) -> Path | None:
    """Return the kind's own drawing, or else its parent's if that has the right colour."""
    if kind is None:
        return None
    names = [kind.id]
    colours = all_entries()[kind.id].colours
    if not colours or _DRAWN_COLOURS.get(kind.family) in colours:
        names.append(kind.family)
    paths = (DRAWINGS / f"{name}.svg" for name in names)
    return next((path for path in paths if path.exists()), None)
