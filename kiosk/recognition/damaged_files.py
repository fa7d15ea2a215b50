"""Finds damage in the files that cannot be made again: a store's photos, and its trained model."""

from collections.abc import Iterator
from pathlib import Path

from kiosk.messages import _, join_messages
from kiosk.recognition.live_model import damaged_model_file
from kiosk.storage.catalog import read_products
from kiosk.storage.disk import find_all_sale_photo_days
from kiosk.storage.photos import example_photo, find_picture, is_intact_photo, picture_file, read_examples
from kiosk.storage.store import Store

SALE_PHOTO_DAYS = 2  # those that learning may still read; search passes over older ones that are damaged


def find_damaged_files(store: Store) -> dict[str, str | None]:
    """Return, for each kind of file, words that name a damaged one and the remedy; or None if all are sound."""
    return {
        "examples": _summary(_examples(store)),
        "pictures": _summary(_pictures(store)),
        "sale photos": _summary(_sale_photos(store)),
        "model": _summary(_model(store)),
    }


def _summary(faults: Iterator[str]) -> str | None:
    first = next(faults, None)
    others = sum(1 for _ in faults)
    if first and others:
        return join_messages(" ", [first, _("Other files like it: {count}.", count=others)])
    return first


def _examples(store: Store) -> Iterator[str]:
    damaged = [example for example in read_examples(store) if not is_intact_photo(example_photo(store, example.id))]
    names = {product.code: product.name for product in read_products(store)} if damaged else {}
    for example in damaged:
        yield _(
            "{file}, a photo of {name}, is damaged or missing. Teach it again, or delete it from the product's photos.",
            file=example_photo(store, example.id),
            name=names.get(example.product, example.product),
        )


def _pictures(store: Store) -> Iterator[str]:
    for product in read_products(store):
        if product.picture and not find_picture(store, product.picture):
            file = picture_file(store, product.picture)
            if file.exists() or not store.hub_url:  # the hub brings one that is missing
                yield _(
                    "{file}, the picture of {name}, is damaged or missing. Choose the product's picture again.",
                    file=file,
                    name=product.name,
                )


def _sale_photos(store: Store) -> Iterator[str]:
    files: list[Path] = []
    for day in find_all_sale_photo_days(store.folder)[-SALE_PHOTO_DAYS:]:
        files += sorted(day.glob("*.jpg"))
    for file in files:
        if not is_intact_photo(file) and file.exists():
            yield _("{file}, the photo of a sale, is damaged. The sale itself is safe. Delete the file.", file=file)


def _model(store: Store) -> Iterator[str]:
    if file := damaged_model_file(store):
        yield _(
            "{file} is damaged or missing, so an earlier model is in use. Import the model again, or choose another.",
            file=file,
        )
