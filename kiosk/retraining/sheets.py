"""The two tables that may come with training photos: each photo's labels, and each dish's ingredients."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kiosk.catalog import cells
from kiosk.catalog.lists.sheets import TITLE_ROWS, read_sheets, sheet_bytes
from kiosk.catalog.lists.words import words
from kiosk.catalog.lookup import ProductIndex
from kiosk.catalog.vocabulary import fold
from kiosk.errors import UserError
from kiosk.learning.folders import LabelledPhotos
from kiosk.selling.product import Product, split_list
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.store import Store

LABELS, RECIPES = "labels.csv", "ingredients.csv"
_PHOTO = ["photo", "file", "filename", "image", "path", "照片", "图片", "文件"]
_LABELS = ["labels", "label", "products", "标签", "商品"]
_DISH = ["dish", "菜品", "菜名", *words("titles", "code"), *words("titles", "name")]
_RECIPE = list(words("titles", "recipe"))
_SPLIT, _TEST = ["split", "划分"], ["test", "testing", "测试"]


@dataclass
class LabelledPlatters(LabelledPhotos):
    mixtures: list[tuple[Path, tuple[str, ...]]] = field(default_factory=list)


def read_labels(store: Store, file: Path) -> LabelledPlatters:
    """A photo with one label is an ordinary one of that product. Rows of the test split are left out."""
    index, found = ProductIndex(read_products(store)), LabelledPlatters()
    for line, (photo, labels, split) in _columns(store, file, [_PHOTO, _LABELS], _SPLIT):
        if fold(split) in _TEST:
            continue
        path = file.parent / photo.replace("\\", "/")
        try:
            products = _named(index, labels)
        except UserError as error:
            found.skipped.append((path, f"line {line}: {error}"))
            continue
        if len(products) == 1:
            found.photos.append((path, products[0]))
        else:
            found.mixtures.append((path, tuple(each.code for each in products)))
    if not found.photos and not found.mixtures:
        causes = "".join(f"\n  {cause}" for _, cause in found.skipped[:10])
        raise UserError(f"{file} has no training photos of this store's products.{causes}")
    return found


def take_recipes(store: Store, folder: Path, author: str) -> list[tuple[Path, str]]:
    """From the list in the folder or beside it, for products that have none. Returns what was skipped."""
    file = next((each / RECIPES for each in (folder, folder.absolute().parent) if (each / RECIPES).is_file()), None)
    index, recipes, skipped = ProductIndex(read_products(store)), {}, []
    for line, (dish, ingredients) in _columns(store, file, [_DISH, _RECIPE]) if file else ():
        try:
            recipes[index.find(dish).code] = "; ".join(split_list(ingredients))
        except UserError as error:
            skipped.append((file or folder, f"line {line}: {error}"))

    def edit(products: list[Product]) -> list[Product]:
        return [
            replace(each, recipe=recipes[each.code]) for each in products if each.code in recipes and not each.recipe
        ]

    edit_products(store, edit, author)
    return skipped


def _named(index: ProductIndex, labels: str) -> list[Product]:
    try:
        return [index.find(labels)]  # a name may hold a comma
    except UserError:
        names = labels.replace("；", ";").split(";") if ";" in labels or "；" in labels else split_list(labels)
        if not (names := [each.strip() for each in names if each.strip()]):
            raise UserError("it has no label") from None
        return list(dict.fromkeys(map(index.find, names)))


def _columns(
    store: Store, file: Path, needed: Sequence[list[str]], *optional: list[str]
) -> list[tuple[int, list[str]]]:
    """Each row's line, and its cells under these headers."""

    def places(header: list[str]) -> list[int | None]:
        folded = list(map(fold, header))
        return [
            next((folded.index(word) for word in titles if word in folded), None) for titles in (*needed, *optional)
        ]

    def is_header(row: list[str]) -> bool:
        return None not in places(row)[: len(needed)]

    sheets = read_sheets(file, sheet_bytes(file), store.settings.store.code_page, is_header)
    tables = (
        (row, sheet.rows[at + 1 :], sheet.separator)
        for sheet in sheets
        for at, (_, row) in enumerate(sheet.rows[:TITLE_ROWS])
        if is_header(row)
    )
    if not (table := next(tables, None)):
        raise UserError(f"{file} needs a header with the columns {' and '.join(titles[0] for titles in needed)}.")
    header, body, separator = table
    wanted = places(header)
    found, width = [], max(at for at, name in enumerate(header, 1) if name.strip())
    for line, row in body:
        # A list in the last column may have been typed with the file's own separator, and no quotes.
        row = [*row[: width - 1], separator.join(filter(str.strip, row[width - 1 :])), *[""] * width]
        try:
            found.append((line, ["" if at is None else cells.text(row[at]) for at in wanted]))
        except ValueError as error:
            raise UserError(f"{file}, line {line}: {error}") from None
    return found
