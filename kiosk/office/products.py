"""Prices, sold-out switches and products, one at a time, with undo."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from kiosk.catalog.lookup import ProductIndex
from kiosk.catalog.sellable import describe_till_conflict, find_sale_problem, find_till_conflicts
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.recognition.folders import find_photos
from kiosk.selling.product import Product
from kiosk.storage.catalog import cancel_scheduled_price, drop_own_price, edit_products, read_products
from kiosk.storage.changes import LoggedEdit, read_recent_changes
from kiosk.storage.ledger.queries import RecordedPack, read_valid_packs
from kiosk.storage.photos import discard_new_pictures_on_error, save_picture
from kiosk.storage.store import Store
from models.errors import PhotoError
from models.images import decode_photo, encode_photo, read_photo_file

LOG_LENGTH = 2000
PACK_LIFE = timedelta(days=60)  # how far back a pack's earlier label is looked for


class ProductDesk:
    def __init__(self, store: Store, author: Callable[[], str]) -> None:
        self._store, self._author = store, author
        self._undos: list[tuple[str, Callable[[], object]]] = []

    def add(self, product: Product) -> None:
        edit_products(self._store, lambda present: [self.checked(product, present, is_new=True)], self._author())

    def change(self, code: str, starts: datetime | None = None, **values: Any) -> None:
        """Only these fields, so that what others have changed meanwhile stays."""
        starts = starts if starts and starts > self._store.now() else None
        before = self._write(code, starts, values)
        if before != values:
            later = starts and partial(self.cancel_coming, code, starts)
            self._undos.append((code, later or partial(self._write, code, None, before, expected=values)))

    def set_price(self, code: str, amount: Decimal, branch: str | None = None) -> None:
        """With a branch, for that one alone."""

        def edit(present: list[Product]) -> list[Product]:
            return [self.checked(replace(each, price=amount), present) for each in present if each.code == code]

        edit_products(self._store, edit, self._author(), branch=branch)

    def follow_chain(self, code: str, branch: str) -> None:
        drop_own_price(self._store, code, branch, self._author())

    def cancel_coming(self, code: str, starts: datetime) -> None:
        cancel_scheduled_price(self._store, code, starts, self._author())

    @property
    def can_undo(self) -> bool:
        return bool(self._undos)

    def undo(self) -> str:
        """Returns the product's code."""
        code, step_back = self._undos.pop()
        step_back()
        return code

    def forget_steps(self) -> None:
        self._undos.clear()

    def next_at(self, clock: time) -> datetime:
        """Today, or tomorrow if that time has passed."""
        now = self._store.local(self._store.now())
        return datetime.combine(now.date() + timedelta(days=clock <= now.time()), clock, now.tzinfo)

    def set_picture(self, code: str, file: Path) -> None:
        try:
            self.change(code, picture=self._keep(file))
        except PhotoError as error:
            raise UserError(f"{file.name}: {error}.") from None

    def set_pictures(self, folder: Path) -> tuple[int, list[tuple[Path, str]]]:
        """Each file is named by its product's code or name. Returns how many were set, and those skipped."""
        with discard_new_pictures_on_error(self._store):
            return self._set_pictures(folder)

    def _set_pictures(self, folder: Path) -> tuple[int, list[tuple[Path, str]]]:
        index, pictures, skipped = ProductIndex(read_products(self._store)), {}, []
        for file in find_photos(folder):
            try:
                if (code := index.find(file.stem).code) in pictures:
                    raise UserError(_("Another file is already the picture of {code}.", code=code))
                pictures[code] = self._keep(file)
            except (UserError, PhotoError) as error:
                skipped.append((file, str(error)))

        def edit(present: list[Product]) -> list[Product]:
            return [replace(each, picture=pictures[each.code]) for each in present if each.code in pictures]

        edit_products(self._store, edit, self._author())
        return len(pictures), skipped

    def log(self) -> list[LoggedEdit]:
        return read_recent_changes(self._store, LOG_LENGTH)

    def packs(self, code: str) -> list[RecordedPack]:
        return read_valid_packs(self._store, code, (self._store.now() - PACK_LIFE).date())

    def _keep(self, file: Path) -> str:
        return save_picture(self._store, encode_photo(decode_photo(read_photo_file(file))))

    def _write(
        self, code: str, starts: datetime | None, values: dict[str, Any], expected: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        """Returns the values that were replaced."""
        before = {}

        def edit(present: list[Product]) -> list[Product]:
            old = next(each for each in present if each.code == code)
            before.update({name: getattr(old, name) for name in values})
            if expected not in (None, before):
                raise UserError(_("Not undone: {name} has been changed again since.", name=old.name))
            new = replace(old, **values)
            # Taking a product out of the shoppers' sight must work whatever else is wrong with it.
            return [new if values in ({"sold_out": True}, {"on_sale": False}) else self.checked(new, present)]

        edit_products(self._store, edit, self._author(), starts)
        return before

    def checked(self, product: Product, present: Collection[Product], is_new: bool = False) -> Product:
        if is_new and (taken := next((each for each in present if int(each.code) == int(product.code)), None)):
            raise UserError(_("The code {code} belongs to {name}.", code=taken.code, name=taken.name))
        settings, others = self._store.settings, (each for each in present if each.code != product.code)
        twin = find_till_conflicts(settings, [*others, product]).get(product.code)
        if problem := find_sale_problem(settings, product) or (twin and describe_till_conflict(twin)):
            raise UserError(_("Not saved: {cause}.", cause=problem))
        return product
