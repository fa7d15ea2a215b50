"""A hub that is locked, silent, gone, or restored from an earlier dump."""

import time
from contextlib import closing, contextmanager
from dataclasses import replace
from decimal import Decimal

import pytest
from filelock import FileLock

from kiosk.hub import change_sync
from kiosk.hub.admin import set_up_hub
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.members import HubMonitor
from kiosk.hub.sync import synced
from kiosk.runtime import hub_sync, supervisor
from kiosk.staff.products import set_price
from kiosk.storage.catalog import read_products
from kiosk.storage.photos import read_examples
from testkit.hub import alerts_of, edit, price_of, sync
from testkit.photos import add_example
from testkit.products import APPLE, BANANA, add_products, product
from testkit.sales import review_sales, sell


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def short_timeouts(monkeypatch):
    monkeypatch.setattr("kiosk.hub.connection.LOCK_TIMEOUT", 0.1)
    monkeypatch.setattr(change_sync, "SYNC_LOCK_TIMEOUT", 0.1)


@contextmanager
def locked(chain, table):
    with chain.connect() as owner, owner.transaction():
        owner.execute("SET idle_in_transaction_session_timeout = '20s'")  # so that a hang ends, and fails the test
        owner.execute(f"LOCK TABLE {table}")
        yield


@contextmanager
def running(store, monkeypatch):
    """Run the hub's jobs, at a hundred times their speed."""
    monkeypatch.setattr(hub_sync, "INTERVAL", 0.03)
    monkeypatch.setattr(hub_sync, "MAX_OUTAGE", 0.6)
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
    monkeypatch.setattr("kiosk.hub.sync.ENTRY_BATCH_SIZE", 2)
    for _ in range(4):
        sell(scale, BANANA, None)
    warnings = []
    with locked(chain, lock) if lock == "changes" else FileLock(scale.folder / lock):
        with synced(scale, warnings.append):
            edit(scale, APPLE, price="1.00")
        with pytest.raises(HubError, match=r"has locked|hangs"):
            sync(scale)
        assert chain.query("SELECT count(*) FROM ledger") == [(8,)]
    assert "holds only here" in warnings[0]
    assert (price_of(scale, APPLE), sync(scale).changes_sent) == ("1.00", 1)


def test_a_server_that_hangs_ends_in_a_timeout(chain, monkeypatch):
    monkeypatch.setattr("kiosk.hub.connection.ANSWER_TIMEOUT", 0.3)
    with closing(Hub(chain.url)) as hub:
        with pytest.raises(HubError, match="does not answer"), hub.autocommit() as silent:
            silent.exec_driver_sql("SELECT pg_sleep(3)")
        hub.check_revision()


def test_an_outage_gives_one_alert_until_it_ends(chain, postgres, scale, monkeypatch):
    add_example(scale, "a", APPLE)
    with postgres.as_superuser() as server:
        ((role,),) = chain.query("SELECT role FROM scales")
        server.execute(f"ALTER ROLE {role} NOLOGIN")
        with running(scale, monkeypatch):
            wait_until(lambda: alerts_of(scale))
            time.sleep(0.2)
            assert alerts_of(scale) == [("hub_lost", "")]
            server.execute(f"ALTER ROLE {role} LOGIN")
            wait_until(lambda: not alerts_of(scale))


def test_each_failing_job_has_its_own_alert_at_the_hub(chain, scale, short_timeouts, monkeypatch):
    def alerts_at_hub():
        return chain.query("SELECT kind, subject FROM alerts WHERE closed IS NULL ORDER BY subject")

    with running(scale, monkeypatch):
        with locked(chain, "changes, files"):
            add_example(scale, "a", APPLE)
            wait_until(lambda: alerts_at_hub() == [("job_stopped", "Hub"), ("job_stopped", "Hub photos")])
        wait_until(lambda: not alerts_at_hub())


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


@contextmanager
def lost_by_hub(chain, postgres):
    """Put the hub back, after the block, to how it was before."""
    with postgres.as_superuser() as server:
        server.execute(f"CREATE DATABASE old_{chain.database} TEMPLATE {chain.database} OWNER owner")
        yield
        server.execute(f"DROP DATABASE {chain.database} (FORCE)")
        server.execute(f"ALTER DATABASE old_{chain.database} RENAME TO {chain.database}")


def test_a_restored_hub_is_filled_again(chain, postgres, pair):
    one, two = pair
    with lost_by_hub(chain, postgres):
        edit(one, APPLE, price="1.00")
        add_example(one, "a", APPLE)
        sell(one, APPLE, None)
        sync(one)
    set_up_hub(chain.url)
    edit(two, BANANA, price="2.00")  # it takes the place that the lost change had
    sync(two, one, two)
    for store in pair:
        assert (price_of(store, APPLE), price_of(store, BANANA)) == ("1.00", "2.00")
        assert len(read_examples(store)) == 1
    assert review_sales(chain.office()).counted.labels == 1


def test_a_restored_hub_gets_each_branchs_own_changes_from_that_branch(chain, postgres, pair):
    scale, harbour = pair
    with lost_by_hub(chain, postgres):
        set_price(harbour, APPLE.code, Decimal("1.00"), "Kim", "Harbour")
        edit(harbour, APPLE, sold_out=True)
        edit(harbour, BANANA, price="2.00")
        sync(harbour, scale)
    assert [sync(store).changes_sent for store in (scale, harbour, scale)] == [1, 2, 0]
    assert read_products(scale)[:2] == [APPLE, replace(BANANA, price=2)]
    assert read_products(harbour)[:2] == [replace(APPLE, price=1, sold_out=True), replace(BANANA, price=2)]
    assert alerts_of(scale) == []
