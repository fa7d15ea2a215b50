"""The commands `catalog price`, `pictures`, `list` and `match`. Import and export are in `price_lists`."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import (
    AUTHOR,
    JsonOption,
    StoreOption,
    command_group,
    format_count,
    open_store,
    open_store_to_edit,
    print_json,
    print_table,
    report_skipped,
)
from kiosk.cli.hub import open_hub
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.catalog.appearances import Coverage
    from kiosk.selling.product import Product
    from kiosk.storage.store import Store

_FIELDS_NOT_IN_JSON = ("on_sale", "looks_like", "usual_price")
_CHAIN_PRICE = "chain"  # typed in place of an amount

commands = command_group("The price list.")

Branch = Annotated[str | None, typer.Option(metavar="NAME", help="With a hub: prices for this branch alone.")]
AcceptLeaps = Annotated[
    bool, typer.Option("--accept-leaps", help="Allow a price to change by a factor of four or more.")
]


@commands.command()
def price(
    product: Annotated[str, typer.Argument(help="Its code or name.")],
    amount: Annotated[str, typer.Argument(help='Such as 2.49; or "chain", to end a branch\'s own price.')],
    accept_leaps: AcceptLeaps = False,
    branch: Branch = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change one price."""
    from kiosk.catalog.lookup import ProductIndex
    from kiosk.storage.catalog import branches_with_own_price, read_products

    with open_store_to_edit(folder) as store:
        branch = find_branch(store, branch, to_edit=True)
        old = ProductIndex(read_products(store, branch=branch)).find(product)
        if amount == _CHAIN_PRICE:
            _end_branch_price(store, old, branch or store.branch_id)
        else:
            _set_typed_price(store, old, amount, branch, accept_leaps)
        new = ProductIndex(read_products(store, branch=branch)).find(old.code)
        pricing_branches = branches_with_own_price(store, old.code)
        if not branch and store.branch_id in pricing_branches:
            branch = store.branch_id
    change = f"{new.code} {new.name}: {old.price} -> {new.price}/{new.per}"
    if as_json:
        print_json({"code": new.code, "name": new.name, "price": new.price, "per": new.per})
    elif branch:
        print(f"{change} in {branch}")
    else:
        print(change)
        if pricing_branches:
            print(f"These keep a price of their own: {', '.join(pricing_branches)}.")


def _set_typed_price(store: "Store", product: "Product", typed: str, branch: str | None, accept_leaps: bool) -> None:
    from kiosk.catalog.sellable import describe_leap, is_leap
    from kiosk.staff.parsing import parse_price
    from kiosk.staff.products import set_price

    try:
        amount = parse_price(typed, store.settings)
    except ValueError as error:
        raise UserError(f"The price: {error}") from None
    if is_leap(product, amount, product.per) and not accept_leaps:
        leap = describe_leap(product, replace(product, price=amount))
        raise UserError(f"Nothing was changed, as {leap}. If that is meant, add --accept-leaps.")
    set_price(store, product.code, amount, AUTHOR, branch)


def _end_branch_price(store: "Store", product: "Product", branch: str) -> None:
    from kiosk.storage.catalog import branches_with_own_price, drop_own_price

    if branch not in branches_with_own_price(store, product.code):
        raise UserError(f"{product.name} has no price of its own there, and follows the chain already.")
    drop_own_price(store, product.code, branch, AUTHOR)


def find_branch(store: "Store", name: str | None, to_edit: bool = False) -> str | None:
    """Return the branch that `--branch` names. It is checked at the hub, so that a typo makes no new branch."""
    if name is None or (store.settings.hub.url and name == store.branch_id):
        return name
    from kiosk.hub import join
    from kiosk.hub.members import HubMonitor

    with closing(open_hub(store)) as hub:
        monitor = HubMonitor(store, hub)
        branch = join.find_branch(monitor.refresh(), name)
    if to_edit:
        monitor.check_may_set_prices(branch)
    return branch


@commands.command()
def pictures(
    source: Annotated[Path, typer.Argument(metavar="FOLDER", help="Each file is named by a code, as in 4011.jpg.")],
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Set the pictures on products' tiles. The camera does not learn from them."""
    from kiosk.staff.products import set_pictures

    if not source.is_dir():
        raise UserError(f"{source} is not a folder.")
    with open_store_to_edit(folder) as store:
        count, skipped = set_pictures(store, source, AUTHOR)
    skipped_files = report_skipped(skipped)
    if as_json:
        print_json({"pictures": count, "skipped": skipped_files})
    else:
        print(f"Set {format_count(count, 'picture')}.")


@commands.command("list")
def list_(branch: Branch = None, folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Show what is on sale, and what the camera knows of it."""
    with open_store(folder) as store:
        _print_coverage(store_coverage(store, branch=find_branch(store, branch)), as_json)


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

        def edit(catalog: "list[Product]") -> "list[Product]":
            index = ProductIndex(catalog)
            edited = index.find(product)
            if kind is not None:
                edited = with_kind(edited, kind, language)
            if looks_like is not None:
                edited = with_look_alike(edited, looks_like, index)
            return [edited]

        edit_products(store, edit, AUTHOR)
        products = read_products(store)
        chosen = ProductIndex(products).find(product)
        _print_coverage([found for found in store_coverage(store, products) if found.product == chosen], as_json)


def store_coverage(
    store: "Store", products: "list[Product] | None" = None, branch: str | None = None
) -> "list[Coverage]":
    """Return what the camera knows of each of these products, or by default of each that is on sale."""
    from kiosk.catalog.appearances import compute_coverage
    from kiosk.storage.catalog import read_products
    from kiosk.storage.model_choices import read_model_choices
    from kiosk.storage.photos import count_photos

    photos = count_photos(store)
    if read_model_choices(store):  # a trained model may know more photos; without one, numpy is not imported
        from kiosk.recognition.live_model import count_known_photos

        photos = count_known_photos(store)
    products = products or [product for product in read_products(store, branch=branch) if product.on_sale]
    return compute_coverage(products, store.settings.store.language, photos)


def _print_coverage(coverages: "list[Coverage]", as_json: bool) -> None:
    if as_json:
        for coverage in coverages:
            print_json(_coverage_json(coverage))
    else:
        rows = [_coverage_row(coverage) for coverage in coverages]
        print_table(("Code", "Name", "Price", "Per", "Kind", "Photos", ""), rows)


def _coverage_json(coverage: "Coverage") -> dict[str, object]:
    product_fields = {key: value for key, value in vars(coverage.product).items() if key not in _FIELDS_NOT_IN_JSON}
    coverage_fields = {key: value for key, value in vars(coverage).items() if key != "product"}
    return product_fields | coverage_fields


def _coverage_row(coverage: "Coverage") -> tuple[object, ...]:
    from kiosk.selling.units import Per

    product = coverage.product
    name = " / ".join(filter(None, (product.name, product.second_name)))
    per = product.piece if product.piece and product.per is Per.EACH else product.per
    if coverage.confused_with:
        remark = f"needs photos, to tell it from {', '.join(coverage.confused_with)}"
    elif not coverage.recognised:
        remark = "needs photos"
    elif coverage.shown_with:
        remark = f"with {', '.join(coverage.shown_with)}"
    else:
        remark = ""
    return product.code, name, product.price, per, coverage.kind or "-", coverage.photos, remark
