"""The platter as it was at each sale. These photos stay on the scale, and expire."""

import hashlib
import os
import shutil
from contextlib import closing, suppress
from datetime import date, timedelta
from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.clock import ClockStatus
from kiosk.storage.database import Database, StorageError, has_content
from kiosk.storage.disk import (
    delete_oldest_sale_photos,
    find_all_sale_photo_days,
    make_room,
    replaced_stores,
    spare_bytes,
)
from kiosk.storage.photos import ExampleSource, example_photo, read_examples, remove_examples
from kiosk.storage.schema import examples
from kiosk.storage.store import DATABASE_FILE, Store
from models.files import atomic_write

FUTURE_DAYS_FILE = "future-days.state"
AUTHOR = "expiry"


def sale_photo(store: Store, sale_id: str, day: date) -> Path:
    return store.folder / "photos" / "sales" / day.isoformat() / f"{sale_id}.jpg"


def save_sale_photo(store: Store, sale_id: str, day: date, jpeg: bytes) -> None:
    """Unless the disk is nearly full even without the earlier ones."""
    make_room(store.folder)
    if spare_bytes(store.folder) >= 0 and store.settings.sale_photos.days:
        path = sale_photo(store, sale_id, day)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jpeg)


def sale_photos(store: Store) -> list[Path]:
    return list(store.folder.glob("photos/sales/????-??-??/*.jpg"))


def expire_sale_photos(store: Store, today: date) -> None:
    """Delete the sale photos whose time is up, and then the oldest of those beyond the budget.

    Doubtful examples count as sale photos until staff accept them. Stores that were put aside are included.
    """
    folders = find_all_sale_photo_days(store.folder)
    doubtful = {
        example: str(store.local(example.time).date())
        for example in read_examples(store, source=ExampleSource.DOUBTFUL)
    }
    put_aside, unreadable = _replaced_doubtful(store)
    days = {folder.name for folder in folders} | {*doubtful.values(), *put_aside.values()}
    expired = _expired_days(store, days, today)

    used = 0
    for folder in folders:
        if folder.name in expired:
            if folder.parents[2] in unreadable:
                _delete_examples_made_from(store, folder)
            shutil.rmtree(folder)
        else:
            with os.scandir(folder) as photos:
                used += sum(photo.stat().st_size for photo in photos)
    for photo, day in put_aside.items():
        if day in expired:
            photo.unlink(missing_ok=True)
    if old := [example for example, day in doubtful.items() if day in expired]:
        remove_examples(store, old, AUTHOR)
    budget = store.settings.sale_photos.megabytes * 10**6
    delete_oldest_sale_photos(store.folder, lambda freed: used - freed <= budget)


def _expired_days(store: Store, days: set[str], today: date) -> set[str]:
    """Return those of the days with photos whose time is up. Days are ISO dates, which sort as text."""
    life = store.settings.sale_photos.days
    if not life:
        return days
    last_expired = str(today - timedelta(days=life))
    if store.clock.read().status is ClockStatus.WRONG:
        # The date is a guess, but at least as many days have passed as there are later days with photos.
        return {day for day in sorted(days)[:-life] if day <= last_expired}
    first_seen = _note_future_days(store, {day for day in days if day > str(today)}, str(today))
    return {day for day in days if first_seen.get(day, day) <= last_expired}


def _note_future_days(store: Store, days: set[str], today: str) -> dict[str, str]:
    """Return when each day was first seen. Its photos were taken under a wrong clock, and no later than that."""
    file = store.folder / FUTURE_DAYS_FILE
    noted = {}
    with suppress(FileNotFoundError, ValueError):
        noted = dict(line.split() for line in file.read_text("ascii").splitlines())
    first_seen = {day: noted[day] if _is_past(noted.get(day, ""), today) else today for day in days}
    if first_seen != noted:
        with suppress(OSError), atomic_write(file, durable=False) as draft:  # on a full disk, deleting must go on
            draft.write_text("".join(f"{day} {seen}\n" for day, seen in first_seen.items()), "utf-8")
    return first_seen


def _is_past(text: str, today: str) -> bool:
    try:
        return str(date.fromisoformat(text)) <= today
    except ValueError:
        return False


def _replaced_doubtful(store: Store) -> tuple[dict[Path, str], set[Path]]:
    """Return the doubtful photos of the stores that were put aside, with their days, and the unreadable stores."""
    query = sa.select(examples.c.id, examples.c.time).where(examples.c.source == ExampleSource.DOUBTFUL.value)
    found = {}
    unreadable = set(replaced_stores(store.folder))
    for folder in [folder for folder in unreadable if has_content(folder / DATABASE_FILE)]:
        # Damage is the usual reason for putting a store aside.
        with suppress(StorageError, ValueError), closing(Database(folder / DATABASE_FILE)) as database:
            with database.read() as connection:
                rows = connection.execute(query).all()
            for example_id, time in rows:
                photo = _example_in(folder, store, example_id)
                if photo.exists():
                    found[photo] = str(store.local(time).date())
            unreadable.remove(folder)
    return found, unreadable


def _delete_examples_made_from(store: Store, day: Path) -> None:
    """Delete a replaced store's examples that are copies of a day's sale photos. They are named by their hash."""
    for photo in day.glob("*.jpg"):
        example_id = hashlib.sha256(photo.read_bytes()).hexdigest()
        _example_in(day.parents[2], store, example_id).unlink(missing_ok=True)


def _example_in(replaced: Path, store: Store, example_id: str) -> Path:
    return replaced / example_photo(store, example_id).relative_to(store.folder)
