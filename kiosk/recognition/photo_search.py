"""Finds the taught photos and past weighings that hold the same goods as a given photo.

A `PhotoHasher` gives each stored photo its hash codes and descriptor, and the `PhotoIndex` keeps them under the photo's
path within the store's folder of photos. The kiosk fills the index while it is idle, and a search first adds what is
missing.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from kiosk.recognition.cache_database import has_room_for_cache, open_or_rebuild
from kiosk.recognition.live_model import product_codes_for_heads
from kiosk.recognition.photo_index import Match, PhotoIndex
from kiosk.recognition.progress import Progress, batched, no_progress
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger_queries import find_sale
from kiosk.storage.photos import Example, find_example, read_examples
from kiosk.storage.store import Store
from models.backbone import parallel_map
from models.errors import PhotoError
from models.heads.hashing import WHOLE_PHOTO, PhotoCodes, PhotoHasher
from models.images import load_photo
from models.training_record import LabelGroup

Result = TypeVar("Result")

DEFAULT_COUNT = 8
INDEX_BATCH_SIZE = 50  # photos a commit, during a search


@dataclass(frozen=True)
class SimilarPhoto:
    """A stored photo that a search found."""

    photo: Path
    distance: int  # of the hash codes, in bits
    similarity: float  # of the descriptors, from -1 to 1; it gives the order
    code: str  # of the product that it was taught or sold as
    name: str
    time: datetime
    sale: str | None  # the sale's id
    is_flagged: bool
    is_mismatch: bool  # whether that product does not belong to its group's label
    example: Example | None


@dataclass(frozen=True)
class SimilarGroup:
    """The photos that were found for one of the goods in a photo, the most similar first."""

    label: str | None  # None for the photo as a whole
    matches: list[SimilarPhoto]


def find_similar(
    store: Store, hasher: PhotoHasher, photo: Path, count: int = DEFAULT_COUNT, progress: Progress = no_progress
) -> list[SimilarGroup]:
    """Return a group for each kind of goods in the photo, and one for the whole photo unless it shows just one kind."""
    products = read_products(store)
    query = _make_query(store, hasher, photo, products)
    # A sale that was learned has its photo twice, and so may the photo that is searched for.
    match_count = 2 * (count + 1)

    def search(index: PhotoIndex) -> dict[int, list[Match]]:
        missing = _prune_index(store, index)
        for batch in batched(progress(iter(missing), len(missing)), INDEX_BATCH_SIZE):
            _add_photos(store, hasher, batch, index)
        return {number: index.search(number, query, match_count) for number in query.by_label}

    names = {product.code: product.name for product in products}
    groups = []
    for number, found in _with_index(store, hasher, search).items():
        label = None if number == WHOLE_PHOTO else hasher.labels[number]
        matches = []
        for indexed in found:
            match = _describe_match(store, indexed, label, names)
            if match and match.photo != photo.absolute():
                matches.append(match)
        groups.append(SimilarGroup(label.name if label else None, _drop_duplicates(matches)[:count]))
    return groups


def _make_query(store: Store, hasher: PhotoHasher, photo: Path, products: list[Product]) -> PhotoCodes:
    """Return the photo's codes for the labels that this store sells, and for the whole photo if that adds anything."""
    known = product_codes_for_heads(store, hasher.backbone.version, products)
    codes = _hash_photo(hasher, photo)
    by_label = dict(codes.by_label)
    whole_code = by_label.pop(WHOLE_PHOTO)
    by_label = {number: code for number, code in by_label.items() if known.intersection(hasher.labels[number].codes)}
    if len(by_label) != 1:
        by_label[WHOLE_PHOTO] = whole_code
    return replace(codes, by_label=by_label)


def _describe_match(store: Store, match: Match, label: LabelGroup | None, names: dict[str, str]) -> SimilarPhoto | None:
    """Look up the example or the sale whose id is the photo's name. Return None if there is neither."""
    photo = store.paths.photos / match.name
    example = find_example(store, photo.stem)
    sale = find_sale(store, example.batch if example else photo.stem)
    origin = example or sale
    if not origin:
        return None
    return SimilarPhoto(
        photo=photo,
        distance=match.distance,
        similarity=match.similarity,
        code=origin.product,
        name=names[origin.product],
        time=origin.time,
        sale=sale.id if sale else None,
        is_flagged=bool(sale and sale.is_flagged),
        is_mismatch=label is not None and origin.product not in label.codes,
        example=example,
    )


def _drop_duplicates(matches: list[SimilarPhoto]) -> list[SimilarPhoto]:
    """Return the matches, the most similar first. Of a sale's photo and the example made from it, keep the example."""
    examples_last = sorted(matches, key=lambda match: match.example is not None)
    unique = {match.sale or match.photo: match for match in examples_last}
    return sorted(unique.values(), key=lambda match: -match.similarity)


# Keeping the index up to date


def index_photos(store: Store, hasher: PhotoHasher, batch_size: int) -> Iterator[None]:
    """Bring the index up to date, and yield after each batch of photos. The file is closed in between."""
    if not has_room_for_cache(store.paths.photo_index(hasher.key)):
        return
    missing = _with_index(store, hasher, partial(_prune_index, store))
    for batch in batched(missing, batch_size):
        _with_index(store, hasher, partial(_add_photos, store, hasher, batch))
        yield


def _prune_index(store: Store, index: PhotoIndex) -> list[str]:
    """Remove the photos that are gone from the index. Return the names that it lacks, the latest sales first."""
    files = store.paths.find_sale_photos()
    files += [store.paths.example_photo(example.id) for example in read_examples(store)]
    prefix = f"{store.paths.photos}{os.sep}"
    wanted = {str(file).removeprefix(prefix) for file in files}  # much faster than Path.relative_to
    indexed = index.numbers()
    gone = [number for name, number in indexed.items() if name not in wanted]
    if gone:
        index.remove(gone)
    return sorted(wanted - indexed.keys(), reverse=True)


def _add_photos(store: Store, hasher: PhotoHasher, names: list[str], index: PhotoIndex) -> None:
    """Index these photos. One that cannot be read is left out, and so is tried again the next time."""

    def try_to_hash(name: str) -> PhotoCodes | None:
        try:
            return _hash_photo(hasher, store.paths.photos / name)
        except PhotoError:
            return None

    results = zip(names, parallel_map(try_to_hash, names), strict=True)
    codes_by_photo = {name: codes for name, codes in results if codes}
    if codes_by_photo:
        index.add(codes_by_photo)


def _hash_photo(hasher: PhotoHasher, photo: Path) -> PhotoCodes:
    return hasher.compute_codes(hasher.backbone.embed(load_photo(photo)))


def _with_index(store: Store, hasher: PhotoHasher, work: Callable[[PhotoIndex], Result]) -> Result:
    """Call `work` with the photo index of this model, and delete those of other models."""
    path = store.paths.photo_index(hasher.key)
    any_index = store.paths.photo_index("*")
    for file in any_index.parent.glob(f"{any_index.name}*"):  # with SQLite's logs
        if not file.name.startswith(path.name):
            file.unlink(missing_ok=True)
    return open_or_rebuild(path, lambda database: work(PhotoIndex(database)))
