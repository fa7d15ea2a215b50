"""A hub that is locked, silent or gone; clocks that are wrong; ledgers that are cut; and copies of a scale."""

import time
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import time_machine
from filelock import FileLock

from kiosk.backup.archive import write_backup
from kiosk.backup.audit import describe_break
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.hub import change_sync, connection
from kiosk.hub import sync as sending
from kiosk.hub.audit import audit
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.join import join_hub
from kiosk.hub.monitor import HubMonitor
from kiosk.hub.sales_source import open_sales_source
from kiosk.hub.sync import synced
from kiosk.office.products import ProductDesk
from kiosk.runtime import hub_sync, supervisor
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger.hash_chain import select_head, write_head
from kiosk.storage.ledger.tallies import recount_tallies
from testkit.hub import alerts_of, price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, product
from testkit.sales import sell


def set_price(store, chosen, amount, starts=None):
    ProductDesk(store, lambda: "Kim").change(chosen.code, starts, price=Decimal(amount))


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def scale(chain):
    return chain.add("One", products=PRODUCTS)


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr(connection, "LOCK_TIMEOUT", 0.1, raising=False)
    monkeypatch.setattr(change_sync, "SYNC_LOCK_TIMEOUT", 0.1, raising=False)


@contextmanager
def locked(chain, table):
    with chain.connect() as owner, owner.transaction():
        owner.execute("SET idle_in_transaction_session_timeout = '20s'")  # so that a hang ends, and fails the test
        owner.execute(f"LOCK TABLE {table}")
        yield


@contextmanager
def running(store, monkeypatch):
    """The hub's jobs, at a hundred times their pace."""
    monkeypatch.setattr(hub_sync, "INTERVAL", 0.03)
    monkeypatch.setattr(hub_sync, "MAX_OUTAGE", 0.6, raising=False)
    monkeypatch.setattr(supervisor, "RECOVERY_TIME", 0.3)
    monkeypatch.setattr(supervisor, "REPORT_INTERVAL", 0.02)
    jobs = supervisor.Supervisor(store)
    with closing(Hub(store.hub_url)) as hub:
        hub_sync.start_hub_sync(jobs, store, HubMonitor(store, hub), lambda: None)
        try:
            yield
        finally:
            jobs.stop()


@pytest.mark.parametrize("lock", ["changes", "sync.lock"])
def test_a_lock_ends_in_a_timeout_and_the_edit_is_kept_and_sales_go_up(chain, scale, short_timeouts, monkeypatch, lock):
    monkeypatch.setattr(sending, "ENTRY_BATCH_SIZE", 2)
    for _ in range(4):
        sell(scale, BANANA, None)
    warnings = []
    with locked(chain, lock) if lock == "changes" else FileLock(scale.folder / lock):
        with synced(scale, warnings.append):
            set_price(scale, APPLE, "1.00")
        with pytest.raises(HubError, match=r"has locked|hangs"):
            sync(scale)
        assert chain.ask("SELECT count(*) FROM ledger") == [(8,)]
    assert "holds only here" in warnings[0]
    assert (price_of(scale, APPLE), sync(scale).changes_sent) == ("1.00", 1)


def test_a_server_that_hangs_ends_in_a_timeout(chain, monkeypatch):
    monkeypatch.setattr(connection, "ANSWER_TIMEOUT", 0.3)
    with closing(Hub(chain.url)) as hub:
        with pytest.raises(HubError, match="does not answer"), hub.autocommit() as silent:
            silent.exec_driver_sql("SELECT pg_sleep(3)")
        hub.check_revision()


def test_an_outage_gives_one_alert_until_it_ends(chain, postgres, scale, monkeypatch):
    add_example(scale, "a", APPLE)
    with postgres.as_superuser() as server:
        role = chain.ask("SELECT role FROM scales")[0][0]
        server.execute(f"ALTER ROLE {role} NOLOGIN")
        with running(scale, monkeypatch):
            until(lambda: alerts_of(scale))
            time.sleep(0.2)
            assert alerts_of(scale) == [("hub_lost", "")]
            server.execute(f"ALTER ROLE {role} LOGIN")
            until(lambda: not alerts_of(scale))


def test_each_failing_job_has_its_own_alert_at_the_hub(chain, scale, short_timeouts, monkeypatch):
    def at_hub():
        return chain.ask("SELECT kind, subject FROM alerts WHERE closed IS NULL ORDER BY subject")

    with running(scale, monkeypatch):
        with locked(chain, "changes, files"):
            add_example(scale, "a", APPLE)
            until(lambda: at_hub() == [("job_stopped", "Hub"), ("job_stopped", "Hub photos")])
        until(lambda: not at_hub())


def test_a_large_import_is_synced_in_short_transactions(chain, scale, monkeypatch):
    other = chain.add("Two")
    add_products(scale, *(product(str(code), "Kale", "1.00") for code in range(10_000, 11_500)))
    rows_written = []

    def count_rows(store):
        write = store.database.write

        @contextmanager
        def counting():
            with write() as transaction:
                driver = transaction.connection.driver_connection
                before = driver.total_changes
                yield transaction
                rows_written.append(driver.total_changes - before)

        monkeypatch.setattr(store.database, "write", counting)

    for store in scale, other:
        count_rows(store)
    sync(scale, other)
    assert read_products(other) == read_products(scale)
    assert max(rows_written) < 1500


@pytest.mark.parametrize("years", [-5, 5])
def test_a_store_whose_time_is_years_off_takes_the_chains_with_its_dated_prices(chain, scale, years):
    wrong = chain.add("Wrong")
    wrong.clock.set(datetime.now(UTC) + timedelta(days=365 * years))
    set_price(wrong, APPLE, "7.00", wrong.now() + timedelta(hours=5))
    set_price(wrong, APPLE, "4.00")
    set_price(scale, BANANA, "8.00", scale.now() + timedelta(hours=5))
    sync(scale, wrong, scale)
    for store in scale, wrong:
        later = store.now() + timedelta(hours=6)
        assert (price_of(store, APPLE), price_of(store, BANANA)) == ("4.00", "5.32")
        assert (price_of(store, APPLE, later), price_of(store, BANANA, later)) == ("7.00", "8.00")


def test_a_hubs_clock_that_no_other_machine_confirms_changes_no_stores_time(chain, scale):
    chain.add("Two")
    with chain.connect() as owner:
        owner.execute("UPDATE scales SET synced = synced - interval '3 days'")  # as if the hub's clock had jumped
    with time_machine.travel(datetime.now(UTC) - timedelta(days=3)):
        scale.clock.set(None)
        sync(scale)
        assert abs(scale.now() - datetime.now(UTC)) < timedelta(minutes=1)


def checked(store):
    with open_sales_source(store) as books:
        verdict = audit(books)
    return [describe_break(found) for found in verdict.breaks], verdict.notes


def cut_ledger(store, keep):
    with store.database.write() as transaction:
        transaction.exec_driver_sql("DROP TRIGGER IF EXISTS ledger_no_delete")
        transaction.exec_driver_sql(f"DELETE FROM ledger WHERE id > {keep}")
        recount_tallies(transaction)
        write_head(store.folder, select_head(transaction))


def test_verify_finds_entries_that_were_cut_after_they_were_sent(chain, scale):
    for _ in range(3):
        sell(scale, BANANA, None)
    sync(scale)
    assert checked(scale) == ([], [])
    cut_ledger(scale, keep=2)
    for _ in range(3):  # the ledger grows longer than it was
        sell(scale, APPLE, None)
    sync(scale)
    (problem,), _ = checked(scale)
    assert problem.startswith("Entries 3 to 6 were removed here after reaching the hub.")

    with chain.connect() as owner:
        owner.execute("UPDATE alembic_version SET version_num = '9999'")
    problems, (note,) = checked(scale)
    assert (problems, note[:32]) == ([], "It was not compared with the hub")


def test_verify_accepts_a_restored_store_and_still_finds_a_later_cut(chain, scale, tmp_path):
    sell(scale, BANANA, None)
    sync(scale)
    write_backup(scale, tmp_path / "old.zip")
    sell(scale, BANANA, None)
    sync(scale)
    restore_backup(tmp_path / "old.zip", tmp_path / "new")
    restored = chain.open(tmp_path / "new")
    assert checked(restored) == ([], ["It was not compared with the hub, as this store is a copy."])
    restored.mark_original()
    sell(restored, APPLE, None)
    sync(restored)
    problems, (note,) = checked(restored)
    assert (problems, note[:18]) == ([], "The hub has 2 more")
    cut_ledger(restored, keep=2)
    assert checked(restored)[0][0].startswith("Entries 3 to 4 were removed")


def test_a_copy_uses_the_hub_only_once_it_has_joined(chain, scale, greengrocer):
    copy = chain.copy_of(scale, "copy")
    refusal = greengrocer.refusal("sync", "--store", copy.folder)
    assert 'a copy of "One"' in refusal and "hub join" in refusal

    add_products(copy, replace(APPLE, price=Decimal("0.10")), replace(BANANA, on_sale=False))
    with pytest.raises(UserError, match="differs from the hub's"):
        join_hub(copy, chain.url, "Two")
    join_hub(copy, chain.url, "Two", keeps_prices=False)
    sync(copy, scale)
    assert not copy.is_copy and copy.scale_id != scale.scale_id
    assert read_products(copy) == read_products(scale) == list(PRODUCTS)

    replacement = chain.copy_of(scale, "replacement")
    join_hub(replacement, chain.url, "One")
    sync(replacement)
    assert not replacement.is_copy and replacement.scale_id == scale.scale_id
    with pytest.raises(HubError, match="joined anew elsewhere"):
        sync(scale)


def test_a_hub_put_back_gets_each_branchs_own_changes_from_that_branch(chain, postgres, scale):
    far = chain.add("Two", "Harbour")
    with postgres.as_superuser() as server:
        server.execute(f"CREATE DATABASE old_{chain.database} TEMPLATE {chain.database} OWNER owner")
        ProductDesk(far, lambda: "Kim").set_price(APPLE.code, Decimal("1.00"), "Harbour")
        ProductDesk(far, lambda: "Kim").change(APPLE.code, sold_out=True)
        set_price(far, BANANA, "2.00")
        sync(far, scale)
        server.execute(f"DROP DATABASE {chain.database} (FORCE)")
        server.execute(f"ALTER DATABASE old_{chain.database} RENAME TO {chain.database}")
    assert (sync(scale).changes_sent, sync(far).changes_sent, sync(scale).changes_sent) == (1, 2, 0)
    assert read_products(scale)[:2] == [APPLE, replace(BANANA, price=2)]
    assert read_products(far)[:2] == [replace(APPLE, price=1, sold_out=True), replace(BANANA, price=2)]
    assert alerts_of(scale) == []
