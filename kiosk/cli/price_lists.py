"""Define the commands `catalog import` and `catalog export`."""

from collections import defaultdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.catalog import AcceptLeaps, Branch, find_branch, store_coverage
from kiosk.cli.common import (
    AUTHOR,
    JsonOption,
    StoreOption,
    format_count,
    note,
    open_store,
    open_store_to_edit,
    print_json,
)
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.catalog.appearances import Coverage
    from kiosk.catalog.lists.layout import Answers
    from kiosk.catalog.lists.price_list import ImportChanges, PriceList
    from kiosk.selling.product import Product


class ScaleLayout(StrEnum):
    """The other makers' scales for which `catalog export` can write a file."""

    DAHUA = "dahua"
    MGV = "mgv"


def import_command(
    file: Annotated[Path, typer.Argument(help="A till's export, or a list of code, name, price and unit.")],
    replace_all: Annotated[bool, typer.Option("--replace", help="Take products that it lacks off sale.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what it would add and change.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="HEADER=FIELD", help='What a column is, as in "VK brutto=price", or by position: "3=price".'
        ),
    ] = None,
    unit: Annotated[
        list[str] | None, typer.Option(metavar="WORD=UNIT", help='What a unit is, as in "Bd=each".')
    ] = None,
    per: Annotated[str, typer.Option(metavar="UNIT", help="The unit of every row that names none, such as kg.")] = "",
    accept_leaps: AcceptLeaps = False,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Import the good rows, and list the rest.")
    ] = False,
    branch: Branch = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add and change products from a price list: all of it, or nothing."""
    from kiosk.catalog.import_export import compare_price_list, import_price_list, read_price_list
    from kiosk.catalog.lists.price_list import ImportOptions

    answers = _parse_answers(column or [], unit or [], per)
    with open_store_to_edit(folder) as store:
        price_list = read_price_list(store, file, answers, overrides_units=True)
        branch = find_branch(store, branch, to_edit=not dry_run)
        if branch and replace_all:
            raise UserError("--replace would take products off sale in every branch, so it does not go with --branch.")
        options = ImportOptions(
            replace_all=replace_all, accepted_leaps=accept_leaps, skips_bad_rows=skip_bad_rows, branch=branch
        )
        if dry_run:
            changes = compare_price_list(store, price_list, options)
            if len(changes.problems) > len(changes.leaps) and not skip_bad_rows:
                raise price_list.build_refusal(changes)
        else:
            changes = import_price_list(store, price_list, options, AUTHOR)
        saved = [] if dry_run else changes.added + changes.changed + changes.withdrawn
        catalog = changes.before | {product.code: product for product in saved}
        on_sale = [product for product in catalog.values() if product.on_sale]
        coverages = store_coverage(store, sorted(on_sale, key=lambda product: int(product.code)))

    _note_ignored(price_list, changes, dry_run)
    if as_json:
        print_json(_json_summary(changes, coverages))
    elif dry_run:
        _print_changes(changes, lists_all=True)
        print("This was a dry run, so nothing was saved.")
    else:
        _print_changes(changes, lists_all=False)
        _print_coverage(coverages)


def _parse_answers(columns: list[str], units: list[str], per: str) -> "Answers":
    from kiosk.catalog.lists.layout import Answers
    from kiosk.settings.schema import PriceListSettings, validate_section

    named = {"columns": _parse_pairs(columns), "units": _parse_pairs(units), "per": per}
    checked = validate_section(PriceListSettings, named, "The options have errors")
    return Answers(columns=dict(checked.columns), units=dict(checked.units), per=checked.per)


def _parse_pairs(options: list[str]) -> dict[str, str]:
    pairs = {}
    for option in options:
        name, equals_sign, meaning = option.rpartition("=")
        if not equals_sign:
            raise UserError(f'"{option}" needs an equals sign, as in "VK brutto=price".')
        pairs[name.strip()] = meaning.strip()
    return pairs


def _note_ignored(price_list: "PriceList", changes: "ImportChanges", dry_run: bool) -> None:
    """Say on standard error which columns, sheets and rows were not imported."""
    from kiosk.catalog.lists.price_list import describe_row_problems

    if price_list.ignored_columns:
        note(f"Ignored columns: {', '.join(price_list.ignored_columns)}. Use --column to say what one holds.")
    if price_list.ignored_sheets:
        note(f"Ignored sheets, which have no prices: {', '.join(price_list.ignored_sheets)}.")
    if changes.not_for_sale:
        note(f"Ignored {format_count(changes.not_for_sale, 'row')} marked as not for sale.")
    # A dry run shows the leaps among its changes.
    skipped = [problem for problem in changes.problems if not (dry_run and problem.leap)]
    if skipped:
        note("\n  ".join(["Skipped:", *describe_row_problems(skipped)]))
    if changes.leaps:
        note(f"Held {format_count(len(changes.leaps), 'price')} that would leap. --accept-leaps allows that.")


def _count_changes(changes: "ImportChanges") -> dict[str, int]:
    return {
        "added": len(changes.added),
        "changed": len(changes.changed),
        "unchanged": len(changes.unchanged),
        "withdrawn": len(changes.withdrawn),
    }


def _json_summary(changes: "ImportChanges", coverages: "list[Coverage]") -> dict[str, object]:
    need_photos = [coverage.product.code for coverage in coverages if not coverage.recognised]
    held = [{"code": new.code, "old": changes.before[new.code].price, "new": new.price} for new in changes.leaps]
    skipped = [
        {"sheet": problem.location.sheet, "line": problem.location.line, "code": problem.code, "cause": problem.cause}
        for problem in changes.problems
        if not problem.leap
    ]
    recognised = len(coverages) - len(need_photos)
    return {
        **_count_changes(changes),
        "recognised": recognised,
        "need_photos": need_photos,
        "held": held,
        "skipped": skipped,
    }


def _print_changes(changes: "ImportChanges", lists_all: bool) -> None:
    """Print a line for each change, with the leaps first, and then the counts."""
    from kiosk.catalog.cells import MAX_LISTED

    lines = [_describe_change(changes.before[new.code], new) for new in changes.leaps + changes.changed]
    lines.sort(key=lambda line: not line.startswith("!"))
    lines += [f"- {product.code} {product.name}" for product in changes.withdrawn]
    lines += [f"+ {new.code} {new.name} {new.price}/{new.piece or new.per}" for new in changes.added]
    max_lines = len(lines) if lists_all else MAX_LISTED
    for line in lines[:max_lines]:
        print(line)
    if len(lines) > max_lines:
        print(f"and {len(lines) - max_lines} more")
    counts = _count_changes(changes) | {
        "held": len(changes.leaps),
        "skipped": len(changes.problems) - len(changes.leaps),
    }
    always = ("added", "changed", "unchanged")
    print(", ".join(f"{count} {name}" for name, count in counts.items() if count or name in always) + ".")


def _describe_change(old: "Product", new: "Product") -> str:
    from kiosk.catalog.fields import list_differences
    from kiosk.catalog.sellable import is_leap

    changed = [f"{name} {before or '-'} -> {after or '-'}" for name, before, after in list_differences(old, new)]
    line = f"{new.code} {new.name}: {', '.join(changed) or 'on sale again'}"
    return f"! {line} (a leap)" if is_leap(old, new.price, new.per) else f"~ {line}"


def _print_coverage(coverages: "list[Coverage]") -> None:
    """Say how many products the camera knows, and name those that it does not know or cannot tell apart."""
    unknown = []
    confused: dict[str, list[str]] = defaultdict(list)  # by the code of each set's first product
    for coverage in coverages:
        entry = f"{coverage.product.code} {coverage.product.name}"
        if coverage.confused_with:
            members = [*coverage.shown_with, *coverage.confused_with]
            first_code = next((code for code in members if code in confused), coverage.product.code)
            confused[first_code].append(entry)
        elif not coverage.recognised:
            unknown.append(entry)
    print(f"The camera knows {len(coverages) - len(unknown)} of the {len(coverages)} on sale.")
    _print_list("These need photos (greengrocer teach) or a kind (greengrocer catalog match):", unknown)
    sets = [", ".join(entries) for entries in confused.values()]
    _print_list("It needs photos (greengrocer teach) to tell the products on each of these lines apart:", sets)


def _print_list(heading: str, lines: list[str]) -> None:
    from kiosk.catalog.cells import MAX_LISTED

    if lines:
        print(heading)
    for line in lines[:MAX_LISTED]:
        print(f"  {line}")
    if len(lines) > MAX_LISTED:
        print(f"  and {len(lines) - MAX_LISTED} more: greengrocer catalog list")


def export_command(
    file: Annotated[Path, typer.Argument(help="Ending in .csv, .tsv or .xlsx; with --layout, in .csv or .txt.")],
    layout: Annotated[
        ScaleLayout | None, typer.Option(case_sensitive=False, help="For a Dahua scale, or for Toledo's MGV.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save what is on sale, at its usual prices, as a price list or for another maker's scale."""
    from kiosk.catalog.import_export import export_price_list

    with open_store(folder) as store:
        saved = export_price_list(store, file, layout)
    for product, cause in saved.left_out:
        note(f"Left out {product.code} {product.name}: {cause}.")
    if as_json:
        print_json(
            {"products": saved.count, "file": file, "left_out": [product.code for product, _cause in saved.left_out]}
        )
    else:
        print(f"Saved {format_count(saved.count, 'product')} in {file}.")
