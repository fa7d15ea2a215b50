"""Reads the two tables that may come with training photos: each photo's labels, and each dish's ingredients."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.lists.sheets import MAX_TITLE_ROWS, read_sheet_bytes, read_sheets
from kiosk.catalog.lookup import ProductIndex
from kiosk.catalog.vocabulary import word_list
from kiosk.errors import UserError, describe_error
from kiosk.messages import LazyString, _, join_messages
from kiosk.recognition.folders import LabelledPhotos, no_photos_error
from kiosk.selling.product import Product, split_list
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.store import Store

LABELS_FILE = "labels.csv"
INGREDIENTS_FILE = "ingredients.csv"

# The titles that each column may have. Messages name the first.
_PHOTO_TITLES = ["photo", "file", "filename", "image", "path", "照片", "图片", "文件"]
_LABELS_TITLES = ["labels", "label", "products", "标签", "商品"]
_SPLIT_TITLES = ["split", "划分"]
_DISH_TITLES = ["dish", "菜品", "菜名", *word_list("titles", "code"), *word_list("titles", "name")]
_INGREDIENTS_TITLES = list(word_list("titles", "recipe"))

_TEST_SPLITS = ["test", "testing", "测试"]


@dataclass
class LabelledFiles(LabelledPhotos):
    """Photo files with their labels, of which some may show several products."""

    mixed_photos: list[tuple[Path, tuple[str, ...]]] = field(default_factory=list)  # with the products' codes


def read_labels(store: Store, file: Path) -> LabelledFiles:
    """Read a table of photos and their products. Rows of the test split are left out."""
    index = ProductIndex(read_products(store))
    labelled = LabelledFiles()
    for line, (photo, labels, split) in _read_columns(store, file, _PHOTO_TITLES, _LABELS_TITLES, _SPLIT_TITLES):
        if fold(split) in _TEST_SPLITS:
            continue
        path = file.parent / photo.replace("\\", "/")
        try:
            products = _find_products(index, labels)
        except UserError as error:
            labelled.skipped.append((path, _on_line(line, error)))
            continue
        if len(products) == 1:
            labelled.photos.append((path, products[0]))
        else:
            labelled.mixed_photos.append((path, tuple(product.code for product in products)))
    if not labelled.photos and not labelled.mixed_photos:
        problem = _("{file} has no training photos of this store's products.", file=file)
        raise no_photos_error(problem, labelled)
    return labelled


def import_ingredients(store: Store, folder: Path, author: str) -> list[tuple[Path, str]]:
    """Give products that have no ingredients those in the folder's `ingredients.csv`, or in the one beside it.

    Return the rows that were skipped, each as the file and the cause.
    """
    file = folder / INGREDIENTS_FILE
    if not file.is_file():
        file = folder.absolute().parent / INGREDIENTS_FILE
    if not file.is_file():
        return []

    index = ProductIndex(read_products(store))
    ingredients_by_code = {}
    skipped: list[tuple[Path, str]] = []
    for line, (dish, ingredients) in _read_columns(store, file, _DISH_TITLES, _INGREDIENTS_TITLES):
        try:
            ingredients_by_code[index.find(dish).code] = "; ".join(split_list(ingredients))
        except UserError as error:
            skipped.append((file, _on_line(line, error)))

    def fill_in(products: list[Product]) -> list[Product]:
        return [
            replace(product, recipe=ingredients_by_code[product.code])
            for product in products
            if product.code in ingredients_by_code and not product.recipe
        ]

    edit_products(store, fill_in, author)
    return skipped


def _on_line(line: int, error: Exception) -> LazyString:
    return _("line {line}: {cause}", line=line, cause=describe_error(error))


def _find_products(index: ProductIndex, labels: str) -> list[Product]:
    """Return the different products that a cell names."""
    try:
        return [index.find(labels)]  # one name may hold a comma
    except UserError:
        pass
    labels = labels.replace("；", ";")
    parts = labels.split(";") if ";" in labels else split_list(labels)
    names = [part.strip() for part in parts if part.strip()]
    if not names:
        raise UserError(_("it has no label"))
    return list(dict.fromkeys(index.find(name) for name in names))


def _read_columns(
    store: Store, file: Path, first_titles: list[str], second_titles: list[str], *optional_titles: list[str]
) -> list[tuple[int, list[str]]]:
    """Return each row's line number, and its cells in the columns with these titles. Two columns are required."""

    def is_header(row: list[str]) -> bool:
        return _find_column(row, first_titles) is not None and _find_column(row, second_titles) is not None

    for sheet in read_sheets(file, read_sheet_bytes(file), store.settings.store.code_page, is_header):
        for header_index, (_line, header) in enumerate(sheet.rows[:MAX_TITLE_ROWS]):
            if is_header(header):
                columns = [_find_column(header, titles) for titles in (first_titles, second_titles, *optional_titles)]
                width = max(number for number, title in enumerate(header, 1) if title.strip())
                return [
                    (line, _read_cells(file, line, _fit_row(row, width, sheet.separator), columns))
                    for line, row in sheet.rows[header_index + 1 :]
                ]
    raise UserError(
        _(
            "{file} needs a header with the columns {first} and {second}.",
            file=file,
            first=first_titles[0],
            second=second_titles[0],
        )
    )


def _find_column(header: list[str], titles: list[str]) -> int | None:
    folded = [fold(cell) for cell in header]
    return next((folded.index(title) for title in titles if title in folded), None)


def _fit_row(row: list[str], width: int, separator: str) -> list[str]:
    """Return a row with exactly `width` cells.

    Surplus cells join the last, since a list there may have been typed with the file's own separator and no quotes.
    """
    padded = row + [""] * width
    last_column = width - 1
    last_cell = separator.join(cell for cell in padded[last_column:] if cell.strip())
    return [*padded[:last_column], last_cell]


def _read_cells(file: Path, line: int, row: list[str], columns: Sequence[int | None]) -> list[str]:
    try:
        return ["" if column is None else cells.clean_text(row[column]) for column in columns]
    except ValueError as error:
        raise UserError(join_messages(", ", [str(file), _on_line(line, error)])) from None
