"""Tampering with the ledger shows, and the audit names the entry."""

import sqlite3
from contextlib import closing

import pytest

from kiosk.backup.audit import audit_store, describe_break
from kiosk.backup.nightly import NightlyBackups
from kiosk.errors import UserError
from kiosk.i18n import staff_localizer
from kiosk.reports.figures import SalesSource
from kiosk.reports.sales_export import export_sales
from kiosk.storage.hash_chain import HASHED_COLUMNS, LedgerHead, entry_hash, read_head, write_head
from kiosk.storage.selection import Selection
from kiosk.storage.tallies import recount_tallies
from testkit.products import BANANA
from testkit.sales import ledger_rows, sell


@pytest.fixture
def store(store):
    """A store with five printed sales, which are ten entries."""
    for _ in range(5):
        sell(store, BANANA, None)
    return store


def tamper(store, statement):
    """Drop the triggers that keep the ledger append-only, and run a statement."""
    with closing(sqlite3.connect(store.paths.database)) as connection:
        connection.executescript(f"DROP TRIGGER ledger_no_update; DROP TRIGGER ledger_no_delete; {statement}")


def problems(store):
    return [describe_break(found) for found in audit_store(store).breaks]


def test_a_whole_ledger_verifies(store, make_store):
    assert problems(store) == []
    assert audit_store(store).entries == 10
    assert problems(make_store()) == []


def test_any_altered_value_names_its_entry(store):
    tamper(store, "")
    with closing(sqlite3.connect(store.paths.database, isolation_level=None)) as connection:
        for column in *HASHED_COLUMNS, "hash":
            (before,) = connection.execute(f"SELECT {column} FROM ledger WHERE id = 5").fetchone()
            for value in "rubbish", 7:
                connection.execute(f"UPDATE ledger SET {column} = ? WHERE id = 5", [value])
                (problem,) = problems(store)
                assert problem.startswith("Entry 5 was altered"), column
            connection.execute(f"UPDATE ledger SET {column} = ? WHERE id = 5", [before])
    assert problems(store) == []


@pytest.mark.parametrize(
    ("entry", "named"), [(5, "Entry 5 was altered"), (10, "Entry 10 is not the one that ledger.head")]
)
def test_an_entry_that_was_given_a_fitting_hash_is_named(store, entry, named):
    forged = entry_hash(ledger_rows(store)[entry - 1]._asdict() | {"scale": "x"})
    tamper(store, f"UPDATE ledger SET scale = 'x', hash = '{forged}' WHERE id = {entry}")
    assert problems(store)[0].startswith(named)
    sell(store, BANANA, None)
    assert problems(store)[0].startswith(f"Entry {entry} was altered")


def test_a_sale_moved_to_another_hour_is_found_even_after_a_recount(store):
    tamper(store, "UPDATE ledger SET utc_offset = utc_offset + 180 WHERE id = 1")
    with store.database.write() as connection:
        recount_tallies(connection)
    assert [(found.problem, found.entry) for found in audit_store(store).breaks] == [("altered", 1)]


@pytest.mark.parametrize(
    ("which", "named"),
    [
        ("= 1", "Entry 1 was"),
        ("IN (3, 4)", "Entries 3 to 4 were"),
        ("> 8", "Entries 9 to 10 were"),
        ("> 0", "Entries 1 to 10 were"),
    ],
)
def test_removed_entries_are_named_also_after_more_sales(store, which, named):
    tamper(store, f"DELETE FROM ledger WHERE id {which}")
    for _ in range(2):
        (problem,) = problems(store)
        assert problem.startswith(f"{named} removed")
        sell(store, BANANA, None)


def test_a_cut_tail_is_named_beside_an_earlier_break(store):
    tamper(store, "DELETE FROM ledger WHERE id = 2 OR id > 8")
    gap, tail = problems(store)
    assert gap.startswith("Entry 2 was removed")
    assert tail.startswith("Entries 9 to 10")


def test_a_backup_shows_a_cut_tail_though_the_head_was_forged(store):
    NightlyBackups(store).back_up()
    tamper(store, "DELETE FROM ledger WHERE id > 8")
    write_head(store.folder, LedgerHead(8, ledger_rows(store)[-1].hash))
    assert "Entries 9 to 10 were removed from the end" in problems(store)[0]
    assert ".zip shows" in problems(store)[0]


def test_a_head_that_lags_after_a_crash_is_no_fault_but_a_missing_one_is(store):
    write_head(store.folder, LedgerHead(9, ledger_rows(store)[8].hash))
    assert problems(store) == []
    sell(store, BANANA, None)
    assert (problems(store), read_head(store.folder).entry) == ([], 12)
    store.paths.ledger_head.unlink()
    assert "missing or damaged" in problems(store)[0]


@pytest.mark.parametrize("statement", ["UPDATE day_tallies SET total = 1", "DELETE FROM hour_tallies"])
def test_totals_that_are_not_the_ledgers_are_found_and_recounted(store, statement):
    tamper(store, statement)
    assert problems(store)[0].startswith(f"The totals of {ledger_rows(store)[0].day}")
    with store.database.write() as connection:
        recount_tallies(connection)
    assert problems(store) == []


@pytest.mark.parametrize(
    "statement", ["UPDATE ledger SET total = '2,46' WHERE id = 1", "UPDATE day_tallies SET total = 0"]
)
def test_no_export_is_written_whose_rows_and_totals_differ(store, statement):
    tamper(store, statement)
    with pytest.raises(UserError, match="sales verify"):
        export_sales(SalesSource(store), Selection(), staff_localizer(store.settings), store.folder / "sales.csv")
    assert not (store.folder / "sales.csv").exists()
