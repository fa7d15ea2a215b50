"""Finds the taught photos and past weighings that hold the same things as a photo."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from kiosk.recognition.cache_database import has_room_for_cache, open_or_rebuild
from kiosk.recognition.fitting import PHOTOS_PER_COMMIT, Progress, batched, codes_for_heads, no_progress
from kiosk.recognition.photo_index import PhotoIndex
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger.queries import find_sale
from kiosk.storage.photos import Example, example_photo, find_example, read_examples
from kiosk.storage.sale_photos import sale_photos
from kiosk.storage.store import Store
from models.backbone import parallel_map
from models.errors import PhotoError
from models.heads.hashing import WHOLE, Codes, PhotoHasher
from models.images import decode_photo, read_photo_file

Result = TypeVar("Result")

SHOWN = 8


@dataclass(frozen=True)
class SimilarPhoto:
    photo: Path
    distance: int  # in bits
    code: str  # of what it was taught or sold as
    name: str
    time: datetime
    sale: str | None
    is_flagged: bool
    is_mismatch: bool  # it was taught or sold as something else than its group's thing
    example: Example | None


@dataclass(frozen=True)
class SimilarGroup:
    label: str | None  # None for the photo as a whole
    matches: list[SimilarPhoto]


def index_photos(store: Store, coder: PhotoHasher, at_a_time: int) -> Iterator[None]:
    """Bring the codes in step with the photos, pausing after each few. The file is closed during the pauses."""
    if not has_room_for_cache(_index_file(store, coder)):
        return
    new = _use_index(store, coder, partial(_photos_to_index, store))
    for batch in batched(iter(new), at_a_time):
        _use_index(store, coder, partial(_add_photos, store, coder, batch))
        yield


def find_similar(
    store: Store, coder: PhotoHasher, photo: Path, count: int = SHOWN, progress: Progress = no_progress
) -> list[SimilarGroup]:
    """A group for each thing in the photo, and one for the whole unless that is one thing."""
    products = read_products(store)
    names, known = {each.code: each.name for each in products}, codes_for_heads(store, coder.backbone.version, products)
    query = _codes_of(coder, photo)
    query = {label: query[label] for label in query if label == WHOLE or known.intersection(coder.labels[label].codes)}
    if len(query) == 2:
        del query[WHOLE]

    def match(name: str, distance: int, codes: tuple[str, ...]) -> SimilarPhoto | None:
        path = store.folder / "photos" / name
        example = find_example(store, path.stem)
        sale = find_sale(store, example.batch if example else path.stem)
        if not (about := example or sale) or path == photo.absolute():
            return None
        code, is_flagged = about.product, bool(sale and sale.is_flagged)
        is_mismatch = bool(codes) and code not in codes
        return SimilarPhoto(
            path, distance, code, names[code], about.time, sale.id if sale else None, is_flagged, is_mismatch, example
        )

    def search(index: PhotoIndex) -> dict[int, list[tuple[str, int]]]:
        new = _photos_to_index(store, index)
        for batch in batched(progress(iter(new), len(new)), PHOTOS_PER_COMMIT // 5):
            _add_photos(store, coder, batch, index)
        # A sale that was learned has its photo twice.
        return {label: index.nearest(label, code, 2 * count + 2) for label, code in query.items()}

    groups = []
    for label, nearest in _use_index(store, coder, search).items():
        thing = None if label == WHOLE else coder.labels[label]
        found = (match(name, distance, thing.codes if thing else ()) for name, distance in nearest)
        once = {each.sale or each.photo: each for each in sorted(filter(None, found), key=lambda m: bool(m.example))}
        groups.append(
            SimilarGroup(thing.name if thing else None, sorted(once.values(), key=lambda m: m.distance)[:count])
        )
    return groups


def _photos_to_index(store: Store, index: PhotoIndex) -> list[str]:
    """Remove the photos that are gone from the index, and return the names of those that it lacks."""
    root = f"{store.folder / 'photos'}{os.sep}"
    stored = [*sale_photos(store), *(example_photo(store, example.id) for example in read_examples(store))]
    wanted = {str(path).removeprefix(root) for path in stored}
    known = index.numbers()
    if gone := [number for name, number in known.items() if name not in wanted]:
        index.remove(gone)
    return sorted(wanted - known.keys(), reverse=True)


def _add_photos(store: Store, coder: PhotoHasher, names: list[str], index: PhotoIndex) -> None:
    """Index these photos. One that cannot be read is left out, and so is tried again once it is mended."""

    def code(name: str) -> Codes | None:
        try:
            return _codes_of(coder, store.folder / "photos" / name)
        except PhotoError:
            return None

    if coded := {name: codes for name, codes in zip(names, parallel_map(code, names), strict=True) if codes}:
        index.add(coded)


def _codes_of(coder: PhotoHasher, photo: Path) -> Codes:
    return coder.compute_codes(coder.backbone.embed(decode_photo(read_photo_file(photo))))


def _index_file(store: Store, coder: PhotoHasher) -> Path:
    return store.folder / "photos" / f"codes-{coder.key}.sqlite"


def _use_index(store: Store, coder: PhotoHasher, work: Callable[[PhotoIndex], Result]) -> Result:
    """Call `work` with the photo index of this model, and delete those of other models."""
    path = _index_file(store, coder)
    for file in path.parent.glob("codes-*"):
        if not file.name.startswith(path.name):
            file.unlink(missing_ok=True)
    return open_or_rebuild(path, lambda database: work(PhotoIndex(database)))
