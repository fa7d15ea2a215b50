"""Imports and exports price lists, and keeps what staff have said of their columns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from kiosk.catalog.export import price_list_bytes
from kiosk.catalog.price_list import Changes, PriceList, headers_of, is_known, is_price_list
from kiosk.catalog.sheets import UnreadableSheet
from kiosk.catalog.vocabulary import IGNORE
from kiosk.errors import UserError
from kiosk.files import readable_path, saving
from kiosk.reports.file_types import is_sales_sheet
from kiosk.selling.product import Product
from kiosk.settings import PriceListSettings, Settings
from kiosk.settings_file import SETTINGS_FILE, changed_settings, load_settings, write_settings
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.database import StorageError
from kiosk.storage.imports import mark_exported
from kiosk.storage.store import Store


@dataclass
class Preview:
    price_list: PriceList | None = None
    changes: Changes | None = None
    refusal: str = ""
    unknown_columns: list[str] = field(default_factory=list)
    named_columns: dict[str, str] = field(default_factory=dict)
    unknown_units: list[str] = field(default_factory=list)


class PriceListDesk:
    def __init__(self, store: Store, author: Callable[[], str]) -> None:
        self._store, self._author = store, author
        self._file = store.folder / SETTINGS_FILE

    @property
    def choices(self) -> PriceListSettings:
        """Unlike other settings, these hold at once."""
        return load_settings(self._file).price_list

    def choose(self, **values: object) -> None:
        self._author()
        write_settings(self._file, changed_settings(self._file, {"price_list": values})[1])

    def name_column(self, header: str, meaning: str, beside: Collection[str] = ()) -> None:
        """This answer takes the place of the same one for a column `beside` it."""
        kept = {
            title: name for title, name in self.choices.columns if not (title in beside and name == meaning != IGNORE)
        }
        self.choose(columns=kept | {header: meaning})

    def name_unit(self, word: str, per: str) -> None:
        self.choose(units={known: str(unit) for known, unit in self.choices.units} | {word: per})

    def watched_folder(self, choices: PriceListSettings) -> Path | None:
        return self._store.folder / Path(choices.folder).expanduser() if choices.folder else None

    def read(self, file: Path, choices: PriceListSettings | None = None, data: bytes | None = None) -> PriceList:
        return PriceList(file, self._settings(choices), data)

    def locate(self, shown: Path) -> Path:
        """Find the file that an alert names. Its real name differs if it is not Unicode."""
        if shown.exists():
            return shown
        code_page = self._store.settings.store.code_page
        return next((file for file in shown.parent.iterdir() if readable_path(file, code_page) == shown), shown)

    def preview(self, file: Path, replace_all: bool) -> Preview:
        preview = Preview()
        try:
            preview.price_list = self.read(file)
            preview.changes = preview.price_list.changes(read_products(self._store), replace_all)
        except UnreadableSheet as error:
            return Preview(refusal=str(error))
        except UserError as error:
            preview.refusal = str(error)
        if price_list := preview.price_list:
            preview.unknown_columns, preview.unknown_units = price_list.ignored_columns, list(price_list.unknown_units)
            preview.named_columns = price_list.named_columns
        else:
            headers, named = headers_of(file, self._settings(None)), dict(self.choices.columns)
            preview.named_columns = {title: named[title] for title in headers if title in named}
            preview.unknown_columns = [title for title in headers if title not in named and not is_known(title)]
        return preview

    def apply(self, price_list: PriceList, replace_all: bool, branch: str | None = None) -> Changes:
        changes = Changes()

        def edit(present: list[Product]) -> list[Product]:
            nonlocal changes
            changes = price_list.changes(present, replace_all)
            return changes.added + changes.changed + changes.withdrawn

        edit_products(self._store, edit, f"{self._author()}: {price_list.path.name}", branch=branch)
        return changes

    def export(self, file: Path) -> int:
        products = [each for each in read_products(self._store) if each.on_sale]
        data = price_list_bytes(products, self._store.settings, file)
        with saving(file, self._is_price_list) as draft:
            draft.write_bytes(data)
            self._mark_exported(file, data)
        return len(products)

    def _is_price_list(self, file: Path) -> bool:
        # A sales export has a code and a price too.
        return not is_sales_sheet(file) and is_price_list(file, self._settings(None))

    def _mark_exported(self, file: Path, data: bytes) -> None:
        """Keep the watched folder from taking an export for the till's new list."""
        try:
            mark_exported(self._store, file, data)
        except StorageError:
            # A store whose disk is full can still export to any other folder.
            watched = self.watched_folder(self.choices)
            if watched and watched.resolve() == file.resolve().parent:
                raise

    def _settings(self, choices: PriceListSettings | None) -> Settings:
        return self._store.settings.model_copy(update={"price_list": choices or self.choices})
