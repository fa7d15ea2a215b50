"""catalog import, export, price, pictures, list and match."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import (
    AUTHOR,
    JsonOption,
    StoreOption,
    command_group,
    counted,
    name_skipped,
    note,
    open_store,
    open_store_to_edit,
    print_json,
    print_table,
)
from kiosk.cli.hub import open_hub
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.catalog.coverage import Coverage
    from kiosk.catalog.price_list import Changes
    from kiosk.selling.product import Product
    from kiosk.storage.store import Store

MOST_NAMED = 20
_UNLISTED = ("on_sale", "looks_like", "usual_price")

commands = command_group("The price list.")

Branch = Annotated[str | None, typer.Option(metavar="NAME", help="With a hub: prices for this branch alone.")]


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help="CSV, TSV or xlsx, with columns such as code, name, price, per.")],
    replace_all: Annotated[bool, typer.Option("--replace", help="Take products that it lacks off sale.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would add and change.")] = False,
    column: Annotated[
        list[str] | None, typer.Option(metavar="HEADER=FIELD", help='What a column is, as in "VK brutto=price".')
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="WORD=UNIT", help='What a unit is, as in "Bd=each".')
    ] = None,
    branch: Branch = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and change products from a price list: all of it, or nothing."""
    from kiosk.office.price_lists import PriceListDesk
    from kiosk.settings import PriceListSettings, validated
    from kiosk.storage.catalog import read_products

    with open_store_to_edit(folder) as store:
        desk, stored = PriceListDesk(store, lambda: AUTHOR), store.settings.price_list
        named = {"columns": dict(stored.columns) | _pairs(column), "units": dict(stored.units) | _pairs(unit)}
        price_list = desk.read(file, validated(PriceListSettings, named, "The options need mending"))
        branch = _branch(store, branch, to_edit=not dry_run)
        if branch and replace_all:
            raise UserError("--replace would take products off sale in every branch, so it does not go with --branch.")
        if dry_run:
            changes = price_list.changes(read_products(store, branch=branch), replace_all)
        else:
            changes = desk.apply(price_list, replace_all, branch)
        covered = _coverage(store)

    counts = {name: len(getattr(changes, name)) for name in ("added", "changed", "unchanged", "withdrawn")}
    unknown = [each.product for each in covered if not each.recognised]
    if price_list.ignored_columns:
        note(f"Ignored columns: {', '.join(price_list.ignored_columns)}. --column says what one is.")
    if as_json:
        print_json(counts | {"recognised": len(covered) - len(unknown), "need_photos": [each.code for each in unknown]})
        return
    lines = _describe(changes)
    for line in lines if dry_run else lines[:MOST_NAMED]:
        print(line)
    if not dry_run and lines[MOST_NAMED:]:
        print(f"and {len(lines) - MOST_NAMED} more")
    print(", ".join(f"{count} {name}" for name, count in counts.items() if count or name != "withdrawn") + ".")
    if dry_run:
        print("This was a dry run, so nothing was saved.")
        return
    print(f"The camera knows {len(covered) - len(unknown)} of the {len(covered)} on sale.")
    if unknown:
        print("These need photos (greengrocer teach) or a kind (greengrocer catalog match):")
        for product in unknown[:MOST_NAMED]:
            print(f"  {product.code}  {product.name}")
    if len(unknown) > MOST_NAMED:
        print(f"  and {len(unknown) - MOST_NAMED} more: greengrocer catalog list")


def _pairs(options: list[str] | None) -> dict[str, str]:
    if wrong := [each for each in options or () if "=" not in each]:
        raise UserError(f'"{wrong[0]}" needs an equals sign, as in "VK brutto=price".')
    return {name: meaning.strip() for name, _, meaning in (each.rpartition("=") for each in options or ())}


def _describe(changes: "Changes") -> list[str]:
    from kiosk.catalog.fields import differences

    lines = []
    for new in changes.changed:
        changed = [
            f"{name} {old or '-'} -> {text or '-'}" for name, old, text in differences(changes.before[new.code], new)
        ]
        lines.append(f"~ {new.code} {new.name}: {', '.join(changed) or 'on sale again'}")
    lines += [f"- {each.code} {each.name}" for each in changes.withdrawn]
    return lines + [f"+ {each.code} {each.name} {each.price}/{each.per}" for each in changes.added]


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="Ending in .csv, .tsv or .xlsx.")],
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save what is on sale, at its usual prices, as a price list."""
    from kiosk.office.price_lists import PriceListDesk

    with open_store(folder) as store:
        count = PriceListDesk(store, lambda: AUTHOR).export(file)
    if as_json:
        print_json({"products": count, "file": file})
    else:
        print(f"Saved {counted(count, 'product')} in {file}.")


@commands.command()
def price(
    product: Annotated[str, typer.Argument(help="Its code or name.")],
    amount: Annotated[str, typer.Argument(help='Such as 2.49; or "chain", to end a branch\'s own price.')],
    branch: Branch = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change one price."""
    from kiosk.catalog.lookup import ProductIndex
    from kiosk.office.entries import read_price
    from kiosk.office.products import ProductDesk
    from kiosk.storage.catalog import branches_with_own_price, read_products

    with open_store_to_edit(folder) as store:
        desk = ProductDesk(store, lambda: AUTHOR)
        branch = _branch(store, branch, to_edit=True)
        old = ProductIndex(read_products(store, branch=branch)).find(product)
        if amount == "chain":
            if (branch or store.id) not in branches_with_own_price(store, old.code):
                raise UserError(f"{old.name} has no price of its own there, and follows the chain already.")
            desk.follow_chain(old.code, branch or store.id)
        else:
            try:
                desk.set_price(old.code, read_price(amount, store.settings), branch)
            except ValueError as error:
                raise UserError(f"The price: {error}") from None
        new = ProductIndex(read_products(store, branch=branch)).find(old.code)
        own = branches_with_own_price(store, old.code)
        branch = branch or (store.id if store.id in own else None)
    if as_json:
        print_json({"code": new.code, "name": new.name, "price": new.price, "per": new.per})
    else:
        print(f"{new.code} {new.name}: {old.price} -> {new.price}/{new.per}" + (f" in {branch}" if branch else ""))
        if own and not branch:
            print(f"These keep a price of their own: {', '.join(own)}.")


def _branch(store: "Store", name: str | None, to_edit: bool = False) -> str | None:
    """Another branch's name is looked up at the hub, so that a slip of the finger makes no new one."""
    if name is None or (store.settings.hub.url and name == store.id):
        return name
    from kiosk.chain.joining import branch_named
    from kiosk.office.chain import ChainDesk

    with closing(open_hub(store)) as hub:
        chain = ChainDesk(store, hub)
        branch = branch_named(chain.look(), name)
    if to_edit:
        chain.require_right_to_set_prices(branch)
    return branch


@commands.command()
def pictures(
    source: Annotated[Path, typer.Argument(metavar="FOLDER", help="Each file is named by a code, as in 4011.jpg.")],
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set the pictures on products' tiles. The camera does not learn from them."""
    from kiosk.office.products import ProductDesk

    if not source.is_dir():
        raise UserError(f"{source} is not a folder.")
    with open_store_to_edit(folder) as store:
        count, skipped = ProductDesk(store, lambda: AUTHOR).set_pictures(source)
    named = name_skipped(skipped)
    if as_json:
        print_json({"pictures": count, "skipped": named})
    else:
        print(f"Set {counted(count, 'picture')}.")


@commands.command("list")
def list_(branch: Branch = None, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show what is on sale, and what the camera knows of it."""
    with open_store(folder) as store:
        _show(_coverage(store, branch=_branch(store, branch)), as_json)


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
    with open_store_to_edit(folder) as store:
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


def _coverage(store: "Store", products: "list[Product] | None" = None, branch: str | None = None) -> "list[Coverage]":
    """Of the products given, else of those on sale."""
    from kiosk.catalog.coverage import coverage
    from kiosk.storage.catalog import read_products
    from kiosk.storage.examples import count_photos
    from kiosk.storage.model_choices import read_choices

    photos = count_photos(store)
    if read_choices(store):  # else numpy need not be imported
        from kiosk.learning.live import known_photos

        photos = known_photos(store)
    products = products or [product for product in read_products(store, branch=branch) if product.on_sale]
    return coverage(products, store.settings.store.language, photos)


def _show(covered: "list[Coverage]", as_json: bool) -> None:
    if as_json:
        for each in covered:
            fields = {key: value for key, value in vars(each.product).items() if key not in _UNLISTED}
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
