"""Import a price list into a store, and export the store's products as one.

The staff screens, the command line and the watched folder all use these functions. What staff have answered about a
till's columns and units is saved in the settings, so that the till's next list needs no answers.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from kiosk.catalog.cells import MAX_LISTED, fold
from kiosk.catalog.fields import IGNORE
from kiosk.catalog.lists.export import ExportFile, export_products
from kiosk.catalog.lists.layout import Answers, ColumnQuestion, answered_columns
from kiosk.catalog.lists.price_list import ImportChanges, ImportOptions, PriceList, describe_row_problems, is_price_list
from kiosk.catalog.lists.tables import ListTable
from kiosk.errors import UserError
from kiosk.files import is_sales_sheet, readable_path
from kiosk.selling.product import Product
from kiosk.settings.file import edit_settings_file, load_settings, write_settings
from kiosk.settings.schema import PriceListSettings, Settings
from kiosk.storage.alerts import AlertKind, close_alerts, raise_alert, read_open_alerts
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.database import StorageError
from kiosk.storage.imports import mark_exported, path_key
from kiosk.storage.store import Store
from kiosk.storage.user_files import save_user_file


@dataclass(frozen=True)
class ColumnPreview:
    """One column of a price list, as staff see it before an import."""

    key: str  # its title, or its position where it has none
    meaning: str | None  # the field that it is read as
    cells: list[str]  # a sample


@dataclass
class ImportPreview:
    """What an import would do. It has either changes, or a question, or a refusal."""

    price_list: PriceList | None = None
    changes: ImportChanges | None = None
    question: ColumnQuestion | None = None
    refusal: str = ""
    columns: list[ColumnPreview] = field(default_factory=list)


def price_list_settings(store: Store) -> PriceListSettings:
    """Read the `price_list` settings from the file. Unlike other settings, they apply without a restart."""
    return load_settings(store.paths.settings).price_list


def save_price_list_settings(store: Store, **values: object) -> None:
    """Write keys of the `price_list` settings. A value of None removes its key."""
    settings, text = edit_settings_file(store.paths.settings, {"price_list": values})
    Answers(units=dict(settings.price_list.units), per=settings.price_list.per).check_units(str(store.paths.settings))
    write_settings(store.paths.settings, text)


def watched_folder_path(store: Store, settings: PriceListSettings) -> Path | None:
    """Return the folder that is watched for the till's lists, or None if there is none."""
    return store.paths.resolve_setting(settings.folder) if settings.folder else None


def locate_file(store: Store, shown: Path) -> Path:
    """Find the file that an alert names. Its real name differs if it is not Unicode."""
    if shown.exists():
        return shown
    for file in shown.parent.iterdir():
        if readable_path(file, store.settings.store.code_page) == shown:
            return file
    return shown


def read_price_list(
    store: Store, file: Path, given: Answers | None = None, overrides_units: bool = False, data: bytes | None = None
) -> PriceList:
    """Read a file with the store's saved answers and those `given`. Pass `data` if its bytes were read already."""
    return PriceList(file, _current_settings(store), given, overrides_units, data)


def compare_price_list(store: Store, price_list: PriceList, options: ImportOptions) -> ImportChanges:
    """Return what importing the list would change, without saving anything."""
    products = read_products(store, branch=options.branch)
    return price_list.compare(products, options)


def preview_import(store: Store, file: Path, given: Answers, options: ImportOptions) -> ImportPreview:
    """Read and compare a file for the screens. A question or a refusal is returned, not raised."""
    preview = ImportPreview()
    columns = []
    try:
        price_list = read_price_list(store, file, given)
        preview.price_list = price_list
        preview.changes = compare_price_list(store, price_list, options)
        for layout in price_list.layouts:
            columns += _preview_columns(layout.table, layout.meaning)
    except ColumnQuestion as question:
        preview.question = question
        answered = answered_columns(question.table, price_list.saved, given)
        columns = _preview_columns(question.table, answered.get)
    except UserError as error:
        preview.refusal = str(error)
    columns_by_key = {column.key: column for column in columns}  # several sheets may have the same titles
    preview.columns = list(columns_by_key.values())
    return preview


def import_price_list(
    store: Store, price_list: PriceList, options: ImportOptions, author: str, refuses_mostly_bad: bool = False
) -> ImportChanges:
    """Save the list's changes, and return them.

    A row with a problem stops the whole import, unless the options skip such rows. A list without one good row is
    always refused, and with `refuses_mostly_bad` so is one that has more bad rows than good.
    """
    changes = ImportChanges()

    def edit(products: list[Product]) -> list[Product]:
        nonlocal changes
        changes = price_list.compare(products, options)
        is_suspect = changes.is_mostly_bad if refuses_mostly_bad else changes.is_all_bad
        if is_suspect or (changes.problems and not options.skips_bad_rows):
            raise price_list.build_refusal(changes)
        return changes.added + changes.changed + changes.withdrawn

    edit_products(store, edit, f"{author}: {price_list.path.name}", branch=options.branch)
    _close_resolved_alerts(store, price_list, changes, author)
    return changes


def import_and_save_answers(store: Store, price_list: PriceList, options: ImportOptions, author: str) -> ImportChanges:
    """Import a list, and only then save the answers that it was read with, for the till's later lists."""
    changes = import_price_list(store, price_list, options, author)
    saved = price_list.saved
    given = price_list.given
    if given != Answers():
        save_price_list_settings(
            store,
            columns=_column_answers_to_save(price_list) or None,
            units={**saved.units, **given.units} or None,
            per=given.per or saved.per or None,
        )
    return changes


def raise_held_rows_alert(store: Store, price_list: PriceList, changes: ImportChanges) -> None:
    """Raise the alert that lists the rows which an import has left out.

    Its subject is the rows' codes, so a till that exports the same bad row every morning has one alert and not many.
    Its detail is the file's path, and then a line for each row.
    """
    codes = sorted({int(problem.code) for problem in changes.problems if problem.code})
    subject = " ".join(map(str, codes[:MAX_LISTED]))
    detail = "\n".join([str(price_list.path), *describe_row_problems(changes.problems, for_screen=True)])
    raise_alert(store, AlertKind.ROWS_HELD, detail, subject)


def export_price_list(store: Store, file: Path, layout: str | None = None) -> ExportFile:
    """Save what is on sale as a price list, or in the layout of another maker's scale."""
    products = [product for product in read_products(store) if product.on_sale]
    export = export_products(products, store.settings, file, layout)
    with save_user_file(file, partial(_may_replace, store)) as temporary:
        temporary.write_bytes(export.data)
        _mark_exported(store, file, export.data)
    return export


def _close_resolved_alerts(store: Store, price_list: PriceList, changes: ImportChanges, author: str) -> None:
    """Close the alerts that an import has made obsolete: its file's refusal, and held rows that it lists again."""
    for alert in read_open_alerts(store):
        if alert.kind is AlertKind.IMPORT_REFUSED:
            is_resolved = (alert.subject or alert.detail) == path_key(price_list.file)
        elif alert.kind is AlertKind.ROWS_HELD:
            codes = set(map(int, alert.subject.split()))
            is_resolved = codes <= changes.mentioned
        else:
            continue
        if is_resolved:
            close_alerts(store, alert.kind, author, alert.subject)


def _current_settings(store: Store) -> Settings:
    return store.settings.model_copy(update={"price_list": price_list_settings(store)})


def _may_replace(store: Store, file: Path) -> bool:
    """Return whether an existing file is a price list. A sales export is not, though it has codes and prices."""
    return not is_sales_sheet(file) and is_price_list(file, _current_settings(store))


def _mark_exported(store: Store, file: Path, data: bytes) -> None:
    """Keep the watched folder from taking an export for the till's new list."""
    try:
        mark_exported(store, file, data)
    except StorageError:
        # A store whose disk is full can still export to any other folder.
        watched = watched_folder_path(store, price_list_settings(store))
        if watched and watched.resolve() == file.resolve().parent:
            raise


def _preview_columns(table: ListTable, meaning_at: Callable[[int], str | None]) -> list[ColumnPreview]:
    """Return the table's columns that are not empty."""
    columns = []
    for index in range(len(table.header)):
        if sample := table.sample(index):
            columns.append(ColumnPreview(table.column_key(index), meaning_at(index), sample))
    return columns


def _column_answers_to_save(price_list: PriceList) -> dict[str, str]:
    """Return the saved answers about columns, with those about this list's columns replaced by the current ones.

    A key is a column's title, or its position if it is all digits.
    """
    older = dict(price_list.saved.columns)
    current = {}
    for layout in price_list.layouts:
        table = layout.table
        has_header = any(table.header)
        titles = {fold(title) for title in table.header}
        for key in list(older):
            is_about_this_table = not has_header if key.isdecimal() else fold(key) in titles
            if is_about_this_table:
                del older[key]
        for index, meaning in layout.answered.items():
            key = table.column_key(index)
            if not (has_header and key.isdecimal()):  # a position would not say which list is meant
                current[key] = meaning
        for key in layout.overruled:  # a settled doubt is saved like an ignored column
            if key and not key.isdecimal():
                current[key] = IGNORE
    return older | current
