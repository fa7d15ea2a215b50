"""catalog import and catalog export."""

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

MAX_NAMED = 20


class ScaleLayout(StrEnum):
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
    from kiosk.catalog.lists.price_list import ImportOptions
    from kiosk.office.price_lists import PriceListDesk

    answers = _answers(column or [], unit or [], per)
    with open_store_to_edit(folder) as store:
        desk = PriceListDesk(store, lambda: AUTHOR)
        price_list = desk.read(file, answers, overrides_units=True)
        branch = find_branch(store, branch, to_edit=not dry_run)
        if branch and replace_all:
            raise UserError("--replace would take products off sale in every branch, so it does not go with --branch.")
        options = ImportOptions(replace_all, accept_leaps, skip_bad_rows, branch)
        if dry_run:
            changes = desk.compare(price_list, options)
            if len(changes.problems) > len(changes.leaps) and not skip_bad_rows:
                raise price_list.build_refusal(changes)
        else:
            changes = desk.apply(price_list, options)
        saved = [] if dry_run else changes.added + changes.changed + changes.withdrawn
        catalog = changes.before | {product.code: product for product in saved}
        on_sale = [product for product in catalog.values() if product.on_sale]
        covered = store_coverage(store, sorted(on_sale, key=lambda product: int(product.code)))

    _note_what_was_left(price_list, changes, dry_run)
    if as_json:
        print_json(_summary(changes, covered))
    elif dry_run:
        _print_changes(changes, len(changes.before) + changes.good_rows)
        print("This was a dry run, so nothing was saved.")
    else:
        _print_changes(changes, MAX_NAMED)
        _print_coverage(covered)


def _answers(columns: list[str], units: list[str], per: str) -> "Answers":
    from kiosk.catalog.lists.layout import Answers
    from kiosk.settings.schema import PriceListSettings, validate_section

    named = {"columns": _pairs(columns), "units": _pairs(units), "per": per}
    checked = validate_section(PriceListSettings, named, "The options need mending")
    return Answers(dict(checked.columns), dict(checked.units), checked.per)


def _pairs(options: list[str]) -> dict[str, str]:
    pairs = {}
    for option in options:
        name, equals_sign, meaning = option.rpartition("=")
        if not equals_sign:
            raise UserError(f'"{option}" needs an equals sign, as in "VK brutto=price".')
        pairs[name.strip()] = meaning.strip()
    return pairs


def _note_what_was_left(price_list: "PriceList", changes: "ImportChanges", dry_run: bool) -> None:
    from kiosk.catalog.lists.price_list import describe_row_problems

    if price_list.ignored_columns:
        note(f"Ignored columns: {', '.join(price_list.ignored_columns)}. --column says what one is.")
    if price_list.ignored_sheets:
        note(f"Ignored sheets, which have no prices: {', '.join(price_list.ignored_sheets)}.")
    if changes.not_for_sale:
        note(f"Passed over {format_count(changes.not_for_sale, 'row')} marked as not for sale.")
    if skipped := [problem for problem in changes.problems if not (dry_run and problem.leap)]:
        note("\n  ".join(["Skipped:", *describe_row_problems(skipped)]))
    if changes.leaps:
        note(f"Held {format_count(len(changes.leaps), 'price')} that would leap. --accept-leaps allows that.")


def _counts(changes: "ImportChanges") -> dict[str, int]:
    return {name: len(getattr(changes, name)) for name in ("added", "changed", "unchanged", "withdrawn")}


def _summary(changes: "ImportChanges", covered: "list[Coverage]") -> dict[str, object]:
    need_photos = [found.product.code for found in covered if not found.recognised]
    held = [{"code": new.code, "old": changes.before[new.code].price, "new": new.price} for new in changes.leaps]
    skipped = [
        {"sheet": problem.location.sheet, "line": problem.location.line, "code": problem.code, "cause": problem.cause}
        for problem in changes.problems
        if not problem.leap
    ]
    recognised = len(covered) - len(need_photos)
    return {**_counts(changes), "recognised": recognised, "need_photos": need_photos, "held": held, "skipped": skipped}


def _print_changes(changes: "ImportChanges", max_lines: int) -> None:
    lines = [_describe_change(changes.before[new.code], new) for new in changes.leaps + changes.changed]
    lines.sort(key=lambda line: not line.startswith("!"))
    lines += [f"- {product.code} {product.name}" for product in changes.withdrawn]
    lines += [f"+ {new.code} {new.name} {new.price}/{new.piece or new.per}" for new in changes.added]
    for line in lines[:max_lines]:
        print(line)
    if len(lines) > max_lines:
        print(f"and {len(lines) - max_lines} more")
    counts = _counts(changes) | {"held": len(changes.leaps), "skipped": len(changes.problems) - len(changes.leaps)}
    always = ("added", "changed", "unchanged")
    print(", ".join(f"{count} {name}" for name, count in counts.items() if count or name in always) + ".")


def _describe_change(old: "Product", new: "Product") -> str:
    from kiosk.catalog.fields import list_differences
    from kiosk.catalog.sellable import is_leap

    changed = [f"{name} {before or '-'} -> {after or '-'}" for name, before, after in list_differences(old, new)]
    line = f"{new.code} {new.name}: {', '.join(changed) or 'on sale again'}"
    return f"! {line} (a leap)" if is_leap(old, new.price, new.per) else f"~ {line}"


def _print_coverage(covered: "list[Coverage]") -> None:
    unknown = [found.product for found in covered if not found.recognised]
    print(f"The camera knows {len(covered) - len(unknown)} of the {len(covered)} on sale.")
    if unknown:
        print("These need photos (greengrocer teach) or a kind (greengrocer catalog match):")
    for product in unknown[:MAX_NAMED]:
        print(f"  {product.code}  {product.name}")
    if len(unknown) > MAX_NAMED:
        print(f"  and {len(unknown) - MAX_NAMED} more: greengrocer catalog list")


def export_command(
    file: Annotated[Path, typer.Argument(help="Ending in .csv, .tsv or .xlsx; with --layout, in .csv or .txt.")],
    layout: Annotated[
        ScaleLayout | None, typer.Option(case_sensitive=False, help="For a Dahua scale, or for Toledo's MGV.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save what is on sale, at its usual prices, as a price list or for another maker's scale."""
    from kiosk.office.price_lists import PriceListDesk

    with open_store(folder) as store:
        saved = PriceListDesk(store, lambda: AUTHOR).export(file, layout)
    for product, cause in saved.left_out:
        note(f"Left out {product.code} {product.name}: {cause}.")
    if as_json:
        print_json({"products": saved.count, "file": file, "left_out": [product.code for product, _ in saved.left_out]})
    else:
        print(f"Saved {format_count(saved.count, 'product')} in {file}.")
