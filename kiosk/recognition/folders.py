"""Finds the photos in a folder, and labels them by the subfolder that each lies in."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kiosk.catalog.lookup import ProductIndex
from kiosk.errors import UserError
from kiosk.messages import _, join_messages
from kiosk.selling.product import Product
from models.images import PHOTO_SUFFIXES

MAX_REASONS_SHOWN = 10
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")  # of macOS's zip files and Synology's file servers


@dataclass
class LabelledPhotos:
    """Photo files with their products, and the files or folders that were skipped, each with the reason."""

    photos: list[tuple[Path, Product]] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def find_photos(folder: Path) -> list[Path]:
    """Return the photos at any depth, without the hidden files that phones, Macs and file servers leave beside them."""
    files = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not _is_hidden(name)]
        files += [Path(parent, name) for name in names if not _is_hidden(name)]
    return sorted(file for file in files if file.suffix.lower() in PHOTO_SUFFIXES and file.is_file())


def photos_by_subfolder(folder: Path) -> dict[Path, list[Path]]:
    """Return each subfolder that holds photos, with its photos."""
    if not folder.is_dir():
        raise UserError(_("{folder} is not a folder.", folder=folder))
    subfolders = sorted(child for child in folder.iterdir() if child.is_dir() and not _is_hidden(child.name))
    found = {subfolder: find_photos(subfolder) for subfolder in subfolders}
    return {subfolder: photos for subfolder, photos in found.items() if photos}


def label_photos(folder: Path, products: Iterable[Product], product_name: str | None = None) -> LabelledPhotos:
    """Label each photo with the product whose code or name its subfolder has. Raise UserError if none is labelled.

    With `product_name`, every photo is of that product, and `folder` may be a single file.
    """
    index = ProductIndex(products)
    if product_name:
        product = index.find(product_name)
        files = [folder] if folder.is_file() else find_photos(folder)
        labelled = LabelledPhotos([(file, product) for file in files])
    else:
        labelled = _label_by_subfolder(folder, index)
    if not labelled.photos:
        problem = _(
            "{folder} has no photos of this store's products. It needs one subfolder a product, "
            "named by the product's code or name; `teach --product` takes one product's photos.",
            folder=folder,
        )
        raise no_photos_error(problem, labelled)
    return labelled


def no_photos_error(problem: str, labelled: LabelledPhotos) -> UserError:
    """Return the error for a folder or file that gave no photos: the problem, and why the first few were skipped."""
    reasons = [reason for _path, reason in labelled.skipped[:MAX_REASONS_SHOWN]]
    return UserError(join_messages("\n  ", [problem, *reasons]))


def _label_by_subfolder(folder: Path, index: ProductIndex) -> LabelledPhotos:
    labelled = LabelledPhotos()
    groups = photos_by_subfolder(folder)
    top_level_photos = [file for file in find_photos(folder) if file.parent == folder]
    if top_level_photos and not groups:
        groups = {folder.resolve(): top_level_photos}  # it is one product's own folder
    elif top_level_photos:
        labelled.skipped.append((folder, _("photos outside a product's subfolder have no label")))
    for subfolder, photos in groups.items():
        try:
            product = index.find(subfolder.name)
        except UserError as error:
            labelled.skipped.append((subfolder, str(error)))
        else:
            labelled.photos += [(file, product) for file in photos]
    return labelled


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS
