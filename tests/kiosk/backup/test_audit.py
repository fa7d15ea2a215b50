"""Tampering shows, and neither a crash nor a full disk loses a sale."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest

from kiosk.backup.audit import audit_store, describe_break
from kiosk.backup.nightly import NightlyBackups
from kiosk.errors import UserError
from kiosk.i18n import staff_localizer
from kiosk.reports.sales_export import export_sales
from kiosk.reports.source import SalesSource
from kiosk.storage.ledger.entries import HASHED_COLUMNS, entry_hash
from kiosk.storage.ledger.hash_chain import LedgerHead, read_head, write_head
from kiosk.storage.ledger.selection import Selection
from kiosk.storage.ledger.tallies import recount_tallies
from kiosk.storage.sale_photos import expire_sale_photos, sale_photos, save_sale_photo
from testkit.crashes import crash
from testkit.paths import ROOT
from testkit.products import BANANA, with_settings
from testkit.sales import ledger_rows, sell


@pytest.fixture
def sold(store):
    """Ten entries."""
    for _ in range(5):
        sell(store, BANANA, None)
    return store


def tamper(store, statement):
    with closing(sqlite3.connect(store.database.path)) as connection:
        connection.executescript(f"DROP TRIGGER ledger_no_update; DROP TRIGGER ledger_no_delete; {statement}")


def problems(store):
    return [describe_break(each) for each in audit_store(store).breaks]


def test_a_whole_ledger_verifies(sold, make_store):
    assert (problems(sold), audit_store(sold).entries, problems(make_store())) == ([], 10, [])


def test_any_altered_value_names_its_entry(sold):
    tamper(sold, "")
    with closing(sqlite3.connect(sold.database.path, isolation_level=None)) as connection:
        for column in *HASHED_COLUMNS, "hash":
            (before,) = connection.execute(f"SELECT {column} FROM ledger WHERE id = 5").fetchone()
            for value in "rubbish", 7:
                connection.execute(f"UPDATE ledger SET {column} = ? WHERE id = 5", [value])
                assert [each[:19] for each in problems(sold)] == ["Entry 5 was altered"], column
            connection.execute(f"UPDATE ledger SET {column} = ? WHERE id = 5", [before])
    assert problems(sold) == []


@pytest.mark.parametrize(
    ("entry", "named"), [(5, "Entry 5 was altered"), (10, "Entry 10 is not the one that ledger.head")]
)
def test_an_entry_that_was_given_a_fitting_hash(sold, entry, named):
    forged = entry_hash(ledger_rows(sold)[entry - 1]._asdict() | {"scale": "x"})
    tamper(sold, f"UPDATE ledger SET scale = 'x', hash = '{forged}' WHERE id = {entry}")
    assert problems(sold)[0].startswith(named)
    sell(sold, BANANA, None)
    assert problems(sold)[0].startswith(f"Entry {entry} was altered")


@pytest.mark.parametrize(
    ("which", "named"),
    [
        ("= 1", "Entry 1 was"),
        ("IN (3, 4)", "Entries 3 to 4 were"),
        ("> 8", "Entries 9 to 10 were"),
        ("> 0", "Entries 1 to 10 were"),
    ],
)
def test_removed_entries_are_named_also_after_more_sales(sold, which, named):
    tamper(sold, f"DELETE FROM ledger WHERE id {which}")
    for _ in range(2):
        (problem,) = problems(sold)
        assert problem.startswith(f"{named} removed")
        sell(sold, BANANA, None)


def test_a_backup_shows_a_cut_tail_though_the_head_was_forged(sold):
    NightlyBackups(sold).back_up()
    tamper(sold, "DELETE FROM ledger WHERE id > 8")
    write_head(sold.folder, LedgerHead(8, ledger_rows(sold)[-1].hash))
    assert "Entries 9 to 10 were removed from the end" in problems(sold)[0]
    assert ".zip shows" in problems(sold)[0]


def test_a_head_that_lags_after_a_crash_is_no_fault_but_a_missing_one_is(sold):
    write_head(sold.folder, LedgerHead(9, ledger_rows(sold)[8].hash))
    assert problems(sold) == []
    sell(sold, BANANA, None)
    assert (problems(sold), read_head(sold.folder).entry) == ([], 12)
    (sold.folder / "ledger.head").unlink()
    assert "missing or damaged" in problems(sold)[0]


@pytest.mark.parametrize("statement", ["UPDATE day_tallies SET total = 1", "DELETE FROM hour_tallies"])
def test_totals_that_are_not_the_ledgers_are_found_and_mended(sold, statement):
    tamper(sold, statement)
    assert problems(sold)[0].startswith(f"The totals of {ledger_rows(sold)[0].day}")
    with sold.database.write() as connection:
        recount_tallies(connection)
    assert problems(sold) == []


@pytest.mark.slow
def test_kill_9_leaves_no_label_unrecorded_and_no_sale_doubled(tmp_path):
    assert sum(crash(tmp_path / "store", 10).values()) > 5


def test_the_oldest_sale_photos_go_when_the_budget_is_spent(make_store):
    store = make_store(edit=with_settings(sale_photos={"megabytes": 1}))
    for day in range(1, 6):
        save_sale_photo(store, f"sale {day}", date(2030, 3, day), bytes(300_000))
    expire_sale_photos(store, date(2030, 3, 6))
    assert sorted(each.stem for each in sale_photos(store)) == ["sale 3", "sale 4", "sale 5"]


def test_on_a_full_disk_photos_go_first_and_then_no_label_prints(tmp_path):
    """On a real disk of 4 MB, which only the test's own process can see."""
    own_disk = [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=4m tmpfs "$0" && "$@"',
        tmp_path,
    ]
    if subprocess.run([*own_disk, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no process mount a disk of its own")
    script = f"from tests.storage.full_disk import fill; fill({str(tmp_path)!r})"
    done = subprocess.run([*own_disk, sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_cut_tail_is_named_beside_an_earlier_break(sold):
    tamper(sold, "DELETE FROM ledger WHERE id = 2 OR id > 8")
    assert [each[:15] for each in problems(sold)] == ["Entry 2 was rem", "Entries 9 to 10"]


@pytest.mark.parametrize(
    "statement", ["UPDATE ledger SET total = '2,46' WHERE id = 1", "UPDATE day_tallies SET total = 0"]
)
def test_no_export_is_written_whose_rows_and_totals_differ(sold, statement):
    tamper(sold, statement)
    with pytest.raises(UserError, match="sales verify"):
        export_sales(SalesSource(sold), Selection(), staff_localizer(sold.settings), sold.folder / "sales.csv")
    assert not (sold.folder / "sales.csv").exists()
