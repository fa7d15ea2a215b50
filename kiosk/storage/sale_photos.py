"""The photos of the platter at each sale. They stay on the scale, in one folder a day, and expire.

Days are handled as ISO dates, which are the folders' names and sort as text.
"""

import math
import os
import shutil
from contextlib import closing, suppress
from datetime import date, timedelta
from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.clock import ClockStatus
from kiosk.storage.database import Database, StorageError, has_content
from kiosk.storage.disk import delete_oldest_sale_photos, find_all_sale_photo_days, make_room, spare_bytes
from kiosk.storage.paths import StorePaths
from kiosk.storage.photos import ExampleSource, photo_id, read_examples, remove_examples
from kiosk.storage.schema import examples
from kiosk.storage.store import Store
from models.files import atomic_write

EXPIRY_AUTHOR = "expiry"  # in the change log


def save_sale_photo(store: Store, sale_id: str, day: date, jpeg: bytes) -> None:
    """Save a sale's photo, unless the store keeps none, or the disk is nearly full even without the earlier ones."""
    make_room(store.folder)
    if spare_bytes(store.folder) >= 0 and store.settings.sale_photos.days:
        path = store.paths.sale_photo(sale_id, day)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg)


def expire_sale_photos(store: Store, today: date) -> None:
    """Delete the sale photos whose time is up, and then the oldest of those beyond the budget.

    Doubtful examples count as sale photos until staff accept them. Stores that a restore has replaced are included.
    """
    day_folders = find_all_sale_photo_days(store.folder)
    doubtful_days = {
        example: str(store.local(example.time).date())
        for example in read_examples(store, source=ExampleSource.DOUBTFUL)
    }
    replaced_doubtful_days, unreadable_stores = _find_doubtful_in_replaced_stores(store)
    all_days = {folder.name for folder in day_folders} | {*doubtful_days.values(), *replaced_doubtful_days.values()}
    expired = _find_expired_days(store, all_days, today)

    for paths in unreadable_stores:
        _delete_copies_of_sale_photos(paths, expired)
    used_bytes = 0
    for folder in day_folders:
        if folder.name in expired:
            shutil.rmtree(folder)
        else:
            with os.scandir(folder) as photos:
                used_bytes += sum(photo.stat().st_size for photo in photos)
    for photo, day in replaced_doubtful_days.items():
        if day in expired:
            photo.unlink(missing_ok=True)
    remove_examples(store, [example for example, day in doubtful_days.items() if day in expired], EXPIRY_AUTHOR)

    budget_bytes = store.settings.sale_photos.megabytes * 10**6
    delete_oldest_sale_photos(store.folder, lambda freed: used_bytes - freed <= budget_bytes)


def _find_expired_days(store: Store, days: set[str], today: date) -> set[str]:
    """Return those of the days with photos whose time is up."""
    ttl_days = store.settings.sale_photos.days
    if not ttl_days:
        return days
    clock = store.clock.read()
    unconfirmed_days = math.ceil(clock.unconfirmed_gap / timedelta(days=1))
    last_expired = str(today - timedelta(days=ttl_days + unconfirmed_days))
    if clock.status is ClockStatus.WRONG:
        # The date is a guess, but at least as many days have passed as there are later days with photos.
        return {day for day in sorted(days)[:-ttl_days] if day <= last_expired}
    future_days = {day for day in days if day > str(today)}
    first_seen = _record_future_days(store, future_days, str(today))
    return {day for day in days if first_seen.get(day, day) <= last_expired}


def _record_future_days(store: Store, days: set[str], today: str) -> dict[str, str]:
    """Return when each day was first seen. Its photos were taken under a wrong clock, and no later than that."""
    file = store.paths.future_days_state
    recorded = {}
    with suppress(FileNotFoundError, ValueError):
        recorded = dict(line.split() for line in file.read_text("ascii").splitlines())
    first_seen = {}
    for day in days:
        seen = recorded.get(day, today)
        first_seen[day] = seen if _is_date_up_to(seen, today) else today
    if first_seen != recorded:
        with suppress(OSError), atomic_write(file, durable=False) as temp:  # on a full disk, deleting must go on
            temp.write_text("".join(f"{day} {seen}\n" for day, seen in first_seen.items()), "utf-8")
    return first_seen


def _is_date_up_to(text: str, last_day: str) -> bool:
    try:
        return str(date.fromisoformat(text)) <= last_day
    except ValueError:
        return False


def _find_doubtful_in_replaced_stores(store: Store) -> tuple[dict[Path, str], list[StorePaths]]:
    """Return the replaced stores' doubtful photos with their days, and the stores whose database cannot be read."""
    days = {}
    unreadable = []
    for folder in store.paths.find_replaced_stores():
        paths = StorePaths(folder)
        found = _read_doubtful_photos(store, paths)
        if found is None:
            unreadable.append(paths)
        else:
            days.update(found)
    return days, unreadable


def _read_doubtful_photos(store: Store, replaced: StorePaths) -> dict[Path, str] | None:
    """Return a replaced store's doubtful photos with their days, or None if its database cannot be read."""
    if not has_content(replaced.database):
        return None
    query = sa.select(examples.c.id, examples.c.time).where(examples.c.source == ExampleSource.DOUBTFUL.value)
    try:
        with closing(Database(replaced.database)) as database, database.read() as connection:
            rows = connection.execute(query).all()
        days = {replaced.example_photo(example_id): str(store.local(time).date()) for example_id, time in rows}
        return {photo: day for photo, day in days.items() if photo.exists()}
    except (StorageError, ValueError):  # damage is the usual reason for replacing a store
        return None


def _delete_copies_of_sale_photos(replaced: StorePaths, days: set[str]) -> None:
    """Delete a replaced store's examples that were made from these days' sale photos. Their hashes name them."""
    for folder in replaced.find_sale_photo_days():
        if folder.name in days:
            for photo in folder.glob("*.jpg"):
                replaced.example_photo(photo_id(photo.read_bytes())).unlink(missing_ok=True)
