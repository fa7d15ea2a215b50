"""sales report."""

from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, command_group, counted, open_store, print_json, print_table
from kiosk.errors import UserError

commands = command_group("The ledger.")


@commands.command()
def report(
    first: Annotated[datetime | None, typer.Option("--from", formats=["%Y-%m-%d"], help="The first day.")] = None,
    last: Annotated[datetime | None, typer.Option("--to", formats=["%Y-%m-%d"], help="The last day, included.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add up the labels of a period, by the store's own days. Without dates, all of them."""
    from kiosk.reports.summary import summarise

    if first and last and first > last:
        raise UserError(f"--from {first.date()} is after --to {last.date()}.")
    with open_store(folder) as store:
        summary = summarise(store, first and first.date(), last and last.date())
    if as_json:
        print_json(asdict(summary))
        return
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
