"""Imports and exports price lists, and keeps what staff have said of their columns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from kiosk.catalog.cells import fold
from kiosk.catalog.fields import IGNORE
from kiosk.catalog.import_alerts import close_settled_alerts
from kiosk.catalog.lists.export import ExportFile, export_products
from kiosk.catalog.lists.layout import Answers, ColumnQuestion, answered_columns
from kiosk.catalog.lists.price_list import ImportChanges, ImportOptions, PriceList, is_price_list
from kiosk.catalog.lists.tables import ListTable
from kiosk.errors import UserError
from kiosk.files import is_sales_sheet, readable_path, save_user_file
from kiosk.selling.product import Product
from kiosk.settings.file import SETTINGS_FILE, edit_settings_file, load_settings, write_settings
from kiosk.settings.schema import PriceListSettings, Settings
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.database import StorageError
from kiosk.storage.imports import mark_exported
from kiosk.storage.store import Store


@dataclass(frozen=True)
class Column:
    key: str  # what an answer calls it
    meaning: str | None
    cells: list[str]


@dataclass
class Preview:
    """What an import would do: it has either changes, or a question, or a refusal."""

    price_list: PriceList | None = None
    changes: ImportChanges | None = None
    question: ColumnQuestion | None = None
    refusal: str = ""
    columns: list[Column] = field(default_factory=list)


class PriceListDesk:
    def __init__(self, store: Store, author: Callable[[], str]) -> None:
        self._store = store
        self._author = author
        self._file = store.folder / SETTINGS_FILE

    @property
    def choices(self) -> PriceListSettings:
        """Unlike other settings, these hold at once."""
        return load_settings(self._file).price_list

    def choose(self, **values: object) -> None:
        self._author()
        write_settings(self._file, edit_settings_file(self._file, {"price_list": values})[1])

    def watched_folder(self, choices: PriceListSettings) -> Path | None:
        return self._store.folder / Path(choices.folder).expanduser() if choices.folder else None

    def read(
        self, file: Path, given: Answers | None = None, overrides_units: bool = False, data: bytes | None = None
    ) -> PriceList:
        return PriceList(file, self._settings(), given, overrides_units, data)

    def locate(self, shown: Path) -> Path:
        """Find the file that an alert names. Its real name differs if it is not Unicode."""
        if shown.exists():
            return shown
        code_page = self._store.settings.store.code_page
        return next((file for file in shown.parent.iterdir() if readable_path(file, code_page) == shown), shown)

    def preview(self, file: Path, given: Answers, options: ImportOptions) -> Preview:
        preview = Preview()
        try:
            preview.price_list = price_list = self.read(file, given)
            preview.changes = self.compare(price_list, options)
            for layout in price_list.layouts:
                preview.columns += _columns(layout.table, layout.meaning)
        except ColumnQuestion as question:
            preview.question = question
            answered = answered_columns(question.table, price_list.saved, given)
            preview.columns = _columns(question.table, answered.get)
        except UserError as error:
            preview.refusal = str(error)
        preview.columns = list({column.key: column for column in preview.columns}.values())
        return preview

    def compare(self, price_list: PriceList, options: ImportOptions) -> ImportChanges:
        present = read_products(self._store, branch=options.branch)
        return price_list.compare(present, options)

    def apply(self, price_list: PriceList, options: ImportOptions, refuses_mostly_bad: bool = False) -> ImportChanges:
        """Save the list's changes. A row with a problem stops them all, unless the options skip such rows."""
        changes = ImportChanges()

        def edit(present: list[Product]) -> list[Product]:
            nonlocal changes
            changes = price_list.compare(present, options)
            has_nothing_good = not changes.good_rows and not changes.leaps
            is_in_doubt = has_nothing_good or (refuses_mostly_bad and changes.is_mostly_bad)
            if changes.problems and (is_in_doubt or not options.skips_bad_rows):
                raise price_list.build_refusal(changes)
            return changes.added + changes.changed + changes.withdrawn

        author = self._author()
        edit_products(self._store, edit, f"{author}: {price_list.path.name}", branch=options.branch)
        close_settled_alerts(self._store, price_list, changes, author)
        return changes

    def apply_and_remember(self, price_list: PriceList, options: ImportOptions) -> ImportChanges:
        """Import a list, and only then save the answers that it was read with, for the till's later lists."""
        changes = self.apply(price_list, options)
        saved, given = price_list.saved, price_list.given
        if given != Answers():
            units = {**saved.units, **given.units}
            self.choose(
                columns=_columns_to_save(price_list) or None, units=units or None, per=given.per or saved.per or None
            )
        return changes

    def export(self, file: Path, layout: str | None = None) -> ExportFile:
        """Save what is on sale as a price list, or in the layout of another maker's scale."""
        products = [product for product in read_products(self._store) if product.on_sale]
        export = export_products(products, self._store.settings, file, layout)
        with save_user_file(file, self._is_price_list) as draft:
            draft.write_bytes(export.data)
            self._mark_exported(file, export.data)
        return export

    def _is_price_list(self, file: Path) -> bool:
        # A sales export has a code and a price too.
        return not is_sales_sheet(file) and is_price_list(file, self._settings())

    def _mark_exported(self, file: Path, data: bytes) -> None:
        """Keep the watched folder from taking an export for the till's new list."""
        try:
            mark_exported(self._store, file, data)
        except StorageError:
            # A store whose disk is full can still export to any other folder.
            watched = self.watched_folder(self.choices)
            if watched and watched.resolve() == file.resolve().parent:
                raise

    def _settings(self) -> Settings:
        return self._store.settings.model_copy(update={"price_list": self.choices})


def _columns(table: ListTable, meaning: Callable[[int], str | None]) -> list[Column]:
    filled = (at for at in range(len(table.header)) if table.sample(at))
    return [Column(table.column_key(at), meaning(at), table.sample(at)) for at in filled]


def _columns_to_save(price_list: PriceList) -> dict[str, str]:
    """Return the saved answers, with those about this list's columns as they are now."""
    columns = dict(price_list.saved.columns)
    answered = {}
    for layout in price_list.layouts:
        table = layout.table
        titles = set(map(fold, table.header))
        columns = {key: name for key, name in columns.items() if fold(key) not in titles or key.isdecimal()}
        has_header = any(table.header)
        if not has_header:
            columns = {key: name for key, name in columns.items() if not key.isdecimal()}
        for at, name in layout.answered.items():
            if not (has_header and table.column_key(at).isdecimal()):  # a position would not say which list is meant
                answered[table.column_key(at)] = name
        answered |= {key: IGNORE for key in layout.overruled if key and not key.isdecimal()}
    return columns | answered
