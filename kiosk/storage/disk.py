"""Keeps room on the disk for the ledger. Sale photos are what goes, the oldest first."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

RESERVE = 200 * 10**6  # bytes; on a small disk, a twentieth of it
REPLACED = "replaced-"


def replaced_stores(folder: Path) -> list[Path]:
    """Return the stores that `restore --replace` has put aside in a store's folder."""
    return sorted(folder.glob(f"{REPLACED}[0-9]*"))


def find_all_sale_photo_days(folder: Path) -> list[Path]:
    """Return the folders of sale photos, also of stores that were put aside, the oldest first."""
    days = [day for store in (*replaced_stores(folder), folder) for day in store.glob("photos/sales/????-??-??")]
    return sorted(days, key=lambda day: day.name)


def spare_bytes(folder: Path) -> int:
    """Beyond the reserve. Negative if the disk is nearly full."""
    disk = shutil.disk_usage(folder)
    return disk.free - min(RESERVE, disk.total // 20)


def make_room(folder: Path) -> bool:
    """Whether a photo had to go."""
    return delete_oldest_sale_photos(folder, lambda _: spare_bytes(folder) >= 0)


def delete_oldest_sale_photos(folder: Path, is_enough: Callable[[int], bool]) -> bool:
    """`is_enough` is asked with the bytes deleted so far. Returns whether any were."""
    if is_enough(freed := 0):
        return False
    for day in find_all_sale_photo_days(folder):
        with suppress(FileNotFoundError), os.scandir(day) as photos:  # another process may be at it too
            for photo in sorted(photos, key=lambda each: each.stat().st_mtime):
                Path(photo).unlink()
                if is_enough(freed := freed + photo.stat().st_size):
                    return True
    return freed > 0
