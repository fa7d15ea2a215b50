"""catalog import, list and match."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import AUTHOR, JsonOption, StoreOption, command_group, note, open_store, print_json, print_table
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.catalog.coverage import Coverage
    from kiosk.selling.product import Product
    from kiosk.storage.store import Store

MOST_NAMED = 20

commands = command_group("The price list.")


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="CSV, TSV or xlsx, with columns such as code, name, price, per.")],
    replace_all: Annotated[bool, typer.Option("--replace", help="Take products that it lacks off sale.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and change products from a price list: all of it, or nothing."""
    from kiosk.catalog.price_list import Changes, PriceList
    from kiosk.storage.catalog import edit_products

    with open_store(folder) as store:
        price_list, changes = PriceList(file, store.settings), Changes()

        def edit(present: "list[Product]") -> "list[Product]":
            nonlocal changes
            changes = price_list.changes(present, replace_all)
            return changes.added + changes.changed + changes.withdrawn

        edit_products(store, edit, f"import of {file.name}")
        covered = _coverage(store)

    counts = {name: len(products) for name, products in vars(changes).items()}
    unknown = [each.product for each in covered if not each.recognised]
    if price_list.ignored_columns:
        note(f"Ignored columns: {', '.join(price_list.ignored_columns)}")
    if as_json:
        print_json(counts | {"recognised": len(covered) - len(unknown), "need_photos": [each.code for each in unknown]})
        return
    print(", ".join(f"{count} {name}" for name, count in counts.items() if count or name != "withdrawn") + ".")
    print(f"The camera knows {len(covered) - len(unknown)} of the {len(covered)} on sale.")
    if unknown:
        print("These need photos (greengrocer teach) or a kind (greengrocer catalog match):")
        for product in unknown[:MOST_NAMED]:
            print(f"  {product.code}  {product.name}")
    if len(unknown) > MOST_NAMED:
        print(f"  and {len(unknown) - MOST_NAMED} more: greengrocer catalog list")


@commands.command("list")
def list_(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show what is on sale, and what the camera knows of it."""
    with open_store(folder) as store:
        _show(_coverage(store), as_json)


@commands.command()
def match(
    product: Annotated[str, typer.Argument(help="Its code or name.")],
    kind: Annotated[
        str | None, typer.Option(help='What it is, by a common name such as "leek"; or "none", or "auto".')
    ] = None,
    looks_like: Annotated[
        str | None, typer.Option(help='A product that it cannot be told from; or "none", or "auto".')
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Correct what the camera takes a product for."""
    from kiosk.catalog.appearances import with_kind, with_look_alike
    from kiosk.catalog.lookup import ProductIndex
    from kiosk.storage.catalog import edit_products, read_products

    if kind is None and looks_like is None:
        raise UserError("Give --kind, --looks-like or both.")
    with open_store(folder) as store:
        language = store.settings.store.language

        def edit(present: "list[Product]") -> "list[Product]":
            index = ProductIndex(present)
            edited = index.find(product)
            if kind is not None:
                edited = with_kind(edited, kind, language)
            return [edited if looks_like is None else with_look_alike(edited, looks_like, index)]

        edit_products(store, edit, AUTHOR)
        products = read_products(store)
        chosen = ProductIndex(products).find(product)
        _show([each for each in _coverage(store, products) if each.product == chosen], as_json)


def _coverage(store: "Store", products: "list[Product] | None" = None) -> "list[Coverage]":
    """Of the products given, else of those on sale."""
    from kiosk.catalog.coverage import coverage
    from kiosk.storage.catalog import read_products
    from kiosk.storage.examples import count_photos

    products = products or [product for product in read_products(store) if product.on_sale]
    return coverage(products, store.settings.store.language, count_photos(store))


def _show(covered: "list[Coverage]", as_json: bool) -> None:
    if as_json:
        for each in covered:
            fields = {key: value for key, value in vars(each.product).items() if key not in ("on_sale", "looks_like")}
            print_json(fields | {key: value for key, value in vars(each).items() if key != "product"})
        return
    rows = []
    for each in covered:
        product = each.product
        name = " / ".join(filter(None, (product.name, product.second_name)))
        remark = (
            "needs photos" if not each.recognised else f"with {', '.join(each.shown_with)}" if each.shown_with else ""
        )
        rows.append((product.code, name, product.price, product.per, each.kind or "-", each.photos, remark))
    print_table(("Code", "Name", "Price", "Per", "Kind", "Photos", ""), rows)
