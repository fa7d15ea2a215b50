"""doctor."""

import sys
from typing import Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, format_count, print_json
from kiosk.errors import UserError


def doctor(
    test_label: Annotated[bool, typer.Option("--test-label", help="Also print a label. No sale is recorded.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the settings, each device, the model, the database, the disk, the clock, backups, the hub and alerts."""
    from kiosk.settings.file import store_folder
    from kiosk.setup.doctor import run_checks
    from kiosk.setup.findings import Verdict

    failures = []
    for name, finding in run_checks(store_folder(folder), test_label):
        if finding.verdict is Verdict.FAILED:
            failures.append(name)
        if as_json:
            print_json({"check": name, "ok": finding.verdict is not Verdict.FAILED, **vars(finding)})
        else:
            lines = "\n".join(filter(None, (finding.detail, finding.advice))).replace("\n", "\n" + " " * 19)
            print(f"{finding.verdict.upper() if name in failures else finding.verdict:9}{name:10}{lines}")
        sys.stdout.flush()
    if failures:
        raise UserError(f"{format_count(len(failures), 'check')} failed: {', '.join(failures)}.")
