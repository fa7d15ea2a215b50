"""Keep room on the disk for the ledger, by deleting the oldest sale photos."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kiosk.storage.paths import StorePaths

RESERVE_BYTES = 200 * 10**6
MAX_RESERVE_SHARE = 0.05  # of a small disk


def spare_bytes(folder: Path) -> int:
    """Return the free space beyond the reserve on a folder's disk. It is negative if the disk is nearly full."""
    disk = shutil.disk_usage(folder)
    return disk.free - min(RESERVE_BYTES, int(disk.total * MAX_RESERVE_SHARE))


def make_room(folder: Path) -> bool:
    """Delete a store's sale photos until the reserve is free. Return whether any were deleted."""
    return delete_oldest_sale_photos(folder, lambda _freed: spare_bytes(folder) >= 0)


def delete_oldest_sale_photos(folder: Path, is_enough: Callable[[int], bool]) -> bool:
    """Delete sale photos until `is_enough` accepts the bytes freed so far. Return whether any were deleted."""
    freed = 0
    if is_enough(freed):
        return False
    for day in find_all_sale_photo_days(folder):
        with suppress(FileNotFoundError), os.scandir(day) as photos:  # another process may be deleting too
            for photo in sorted(photos, key=lambda entry: entry.stat().st_mtime):
                size = photo.stat().st_size
                Path(photo).unlink()
                freed += size
                if is_enough(freed):
                    return True
    return freed > 0


def find_all_sale_photo_days(folder: Path) -> list[Path]:
    """Return the folders of sale photos of a store and of the stores that it replaced, oldest first."""
    days = []
    for store_folder in (*StorePaths(folder).find_replaced_stores(), folder):
        days += StorePaths(store_folder).find_sale_photo_days()
    return sorted(days, key=lambda day: day.name)


def is_same_disk(first: Path, second: Path) -> bool:
    return first.stat().st_dev == second.stat().st_dev
