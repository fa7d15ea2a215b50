"""Collects the photos that a training learns from without labels: those of sales, and those of folders.

They are only read into memory. No file of the training or of its result holds one, so a sale's photo still expires.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.recognition.folders import find_photos
from kiosk.storage.photos import ExampleSource, photo_id, read_example_ids_ever_stored, read_examples
from kiosk.storage.store import Store
from models.backbone import parallel_map
from models.errors import PhotoError
from models.images import decode_photo, encode_photo, read_photo_file
from training.data.dataset import UnlabelledPhoto

Item = TypeVar("Item")

MAX_UNLABELLED_PHOTOS = 1000  # the second network must look at each
MIN_UNLABELLED_PHOTOS = 50  # for a training that has no labelled ones


def collect_unlabelled(
    store: Store, folders: Sequence[Path], list_file: Path
) -> tuple[list[UnlabelledPhoto], list[tuple[Path, str]]]:
    """Return photos of sales and of these folders, and the files that were skipped, each with its cause.

    Photos that are or were examples are left out, as they have a label or were forgotten. Doubtful ones stay.
    """
    paths = _choose_sale_photos(store, list_file)
    for folder in folders:
        found = find_photos(folder)
        if not found:
            raise UserError(_("{folder} is not a folder with photos.", folder=folder))
        paths += found
    paths = _evenly_spaced(paths, MAX_UNLABELLED_PHOTOS)

    doubtful_ids = {example.id for example in read_examples(store, source=ExampleSource.DOUBTFUL)}
    example_ids = read_example_ids_ever_stored(store) - doubtful_ids
    photos = {}
    skipped = []
    for path, loaded in zip(paths, parallel_map(_load, paths), strict=True):
        if isinstance(loaded, PhotoError):
            skipped.append((path, str(loaded)))
        elif loaded.id not in example_ids:
            photos[loaded.id] = loaded
    return list(photos.values()), skipped


def _choose_sale_photos(store: Store, list_file: Path) -> list[Path]:
    """Return sale photos from all days, oldest first, and save their names in `list_file`.

    If that file is of an interrupted training, and none of its photos has expired, its list holds. The training can
    then resume, however much was sold meanwhile.
    """
    folder = store.paths.sale_photos
    names = sorted(path.relative_to(folder).as_posix() for path in store.paths.find_sale_photos())
    chosen = _evenly_spaced(names, MAX_UNLABELLED_PHOTOS)
    with suppress(OSError, ValueError):
        listed = TypeAdapter(list[str]).validate_json(list_file.read_bytes())
        if set(listed) <= set(names):
            chosen = listed
    if len(chosen) >= MIN_UNLABELLED_PHOTOS:  # a training that is refused for too few must not fix its list
        list_file.write_text(json.dumps(chosen))
    return [folder / name for name in chosen]


def _evenly_spaced(items: list[Item], limit: int) -> list[Item]:
    if len(items) <= limit:
        return items
    return [items[index * len(items) // limit] for index in range(limit)]


def _load(path: Path) -> UnlabelledPhoto | PhotoError:
    try:
        data = read_photo_file(path)
        return UnlabelledPhoto(photo_id(data), encode_photo(decode_photo(data)))
    except PhotoError as error:
        return error
