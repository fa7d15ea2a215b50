"""sales report."""

from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, command_group, counted, open_store, print_json, print_table
from kiosk.errors import UserError

if TYPE_CHECKING:
    from kiosk.reports.summary import Summary

commands = command_group("The ledger.")


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise UserError(f'"{text}" is not a day written like 2027-01-31.') from None


@commands.command()
def report(
    first: Annotated[date | None, typer.Option("--from", parser=_day, metavar="DAY", help="The first day.")] = None,
    last: Annotated[
        date | None, typer.Option("--to", parser=_day, metavar="DAY", help="The last day, included.")
    ] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add up the labels of a period, by the store's own days. Without dates, all of them."""
    from kiosk.reports.summary import summarise

    if first and last and first > last:
        raise UserError(f"--from {first} is after --to {last}.")
    with open_store(folder) as store:
        summary = summarise(store, first, last)
    if as_json:
        print_json(asdict(summary))
        return
    _show(summary)
    if (packs := summary.prepacks) and (packs.labels or packs.failed.labels or packs.voided.labels):
        print("\nPre-packed by staff, and not included above:\n")
        _show(packs)


def _show(summary: "Summary") -> None:
    if summary.products:
        rows = [(each.code, each.name, each.labels, each.quantity, each.unit, each.total) for each in summary.products]
        print_table(("Code", "Name", "Labels", "Quantity", "", "Total"), rows)
        print()
    print(f"{counted(summary.labels, 'label')} for {summary.total} {summary.currency}. A label is not a payment.")
    for figures, words in (
        (summary.unknown, "Counted, though not known to have printed"),
        (summary.failed, "Not counted, failed to print"),
        (summary.voided, "Not counted, voided"),
    ):
        if figures.labels:
            print(f"{words}: {figures.labels} for {figures.total}")
