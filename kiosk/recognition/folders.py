"""A folder of photos, with one subfolder a product."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from kiosk.selling.product import Product
from models.images import PHOTO_SUFFIXES


@dataclass
class LabelledPhotos:
    photos: list[tuple[Path, Product]] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # with the reason


def find_photos(folder: Path) -> list[Path]:
    """At any depth, without what phones, Macs and file servers leave beside photos."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_clutter(name)]
        found += [Path(parent, name) for name in names if not _is_clutter(name)]
    return sorted(path for path in found if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file())


def photos_by_subfolder(folder: Path) -> dict[Path, list[Path]]:
    """Those that hold photos, with their photos."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    children = sorted(child for child in folder.iterdir() if child.is_dir() and not _is_clutter(child.name))
    return {child: photos for child in children if (photos := find_photos(child))}


def label_photos(folder: Path, products: Iterable[Product], product_name: str | None = None) -> LabelledPhotos:
    """With `product_name`, every photo in the folder is of that product."""
    index, found = ProductIndex(products), LabelledPhotos()
    if product_name:
        product = index.find(product_name)
        found.photos = [(path, product) for path in ([folder] if folder.is_file() else find_photos(folder))]
    else:
        groups = photos_by_subfolder(folder)
        loose = [path for path in find_photos(folder) if path.parent == folder]
        if loose and not groups:
            groups = {folder.resolve(): loose}  # one product's own folder
        elif loose:
            found.skipped.append((folder, "photos outside a product's subfolder have no label"))
        for child, photos in groups.items():
            try:
                product = index.find(child.name)
                found.photos += [(path, product) for path in photos]
            except UserError as error:
                found.skipped.append((child, str(error)))
    if not found.photos:
        causes = "".join(f"\n  {cause}" for _, cause in found.skipped[:10])
        raise UserError(
            f"{folder} has no photos of this store's products. "
            f"It needs one subfolder a product, named by the product's code or name; "
            f"`teach --product` takes one product's photos.{causes}"
        )
    return found


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")
