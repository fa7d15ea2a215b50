"""Write a file that a user named, without destroying a store's file or a file of another type.

The program's own files are written with `models.files.atomic_write`.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.paths import StorePaths
from models.files import atomic_write


@contextmanager
def save_user_file(path: Path, is_same_type: Callable[[Path], bool], mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty temporary file to fill, which then takes the place of `path`.

    Raises UserError, before anything is written, if `path` belongs to any store, or if it holds something that
    `is_same_type` does not accept as an earlier file of the type being written. That function is called only for a
    regular file that is not empty. It must judge by content, since a backup, a model and a workbook are all zip files.
    It may raise a UserError of its own.

    The temporary file's name has no useful suffix, so name the format: `image.save(temp, "PNG")`.
    """
    refuse_store_path(path)
    if path.is_dir():
        raise UserError(_("{path} is a folder. Name a file.", path=path))
    if path.exists() and not _is_replaceable(path, is_same_type):
        raise UserError(_("{path} is a file of another type, and was left as it is. Name another file.", path=path))
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if not target.parent.is_dir():
        raise UserError(_("There is no folder {folder}.", folder=target.parent))
    with atomic_write(target, mode) as temp:
        yield temp


def refuse_store_path(path: Path) -> None:
    """Raise UserError if a file or folder is one of a store's own, or lies in one, whether or not it exists.

    `save_user_file` calls this. Call it yourself before making a folder that a user named.
    """
    # The path as written counts too, since a store's photos or models may be a link to another disk.
    as_written = Path(os.path.abspath(path))  # noqa: PTH100
    resolved = Path(os.path.realpath(path))
    for candidate in (as_written, *as_written.parents, resolved, *resolved.parents):
        if StorePaths(candidate.parent).owns(candidate.name):
            raise UserError(
                _("{path} belongs to the store in {store}. Name another place.", path=path, store=candidate.parent)
            )


def _is_replaceable(path: Path, is_same_type: Callable[[Path], bool]) -> bool:
    return path.is_file() and (path.stat().st_size == 0 or is_same_type(path))
