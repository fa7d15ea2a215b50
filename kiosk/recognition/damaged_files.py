"""Finds damage in the files that cannot be made again: a store's photos, and its trained model."""

from collections.abc import Iterator
from pathlib import Path

from kiosk.messages import _, join_messages
from kiosk.recognition.live_model import damaged_model_file
from kiosk.storage.catalog import read_products
from kiosk.storage.disk import find_all_sale_photo_days
from kiosk.storage.photos import find_picture, is_intact_photo, read_examples
from kiosk.storage.store import Store

SALE_PHOTO_DAYS = 2  # the days that learning may still read; photo search skips older photos that are damaged


def find_damaged_files(store: Store) -> dict[str, str | None]:
    """Return, for each kind of file, a message that names a damaged one and the remedy, or None if all are intact."""
    return {
        "examples": _summarise(_check_examples(store)),
        "pictures": _summarise(_check_pictures(store)),
        "sale photos": _summarise(_check_sale_photos(store)),
        "model": _summarise(_check_model(store)),
    }


def _summarise(messages: Iterator[str]) -> str | None:
    """Return the first message, with the number of the others."""
    first = next(messages, None)
    other_count = len(list(messages))
    if first and other_count:
        return join_messages(" ", [first, _("Other files like it: {count}.", count=other_count)])
    return first


def _check_examples(store: Store) -> Iterator[str]:
    damaged = [
        example for example in read_examples(store) if not is_intact_photo(store.paths.example_photo(example.id))
    ]
    if not damaged:
        return
    names = {product.code: product.name for product in read_products(store)}
    for example in damaged:
        yield _(
            "{file}, a photo of {name}, is damaged or missing. Teach it again, or delete it from the product's photos.",
            file=store.paths.example_photo(example.id),
            name=names.get(example.product, example.product),
        )


def _check_pictures(store: Store) -> Iterator[str]:
    for product in read_products(store):
        if product.picture and not find_picture(store, product.picture):
            file = store.paths.picture(product.picture)
            if file.exists() or not store.hub_url:  # the hub brings one that is missing
                yield _(
                    "{file}, the picture of {name}, is damaged or missing. Choose the product's picture again.",
                    file=file,
                    name=product.name,
                )


def _check_sale_photos(store: Store) -> Iterator[str]:
    files: list[Path] = []
    for day in find_all_sale_photo_days(store.folder)[-SALE_PHOTO_DAYS:]:
        files += sorted(day.glob("*.jpg"))
    for file in files:
        if not is_intact_photo(file) and file.exists():  # it may have expired meanwhile
            yield _("{file}, the photo of a sale, is damaged. The sale itself is safe. Delete the file.", file=file)


def _check_model(store: Store) -> Iterator[str]:
    if file := damaged_model_file(store):
        yield _(
            "{file} is damaged or missing, so an earlier model is in use. Import the model again, or choose another.",
            file=file,
        )
