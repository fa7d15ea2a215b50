"""Sales reach the hub exactly once, whatever happens on the way."""

from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest

from kiosk.backup.archive import write_backup
from kiosk.backup.audit import describe_break
from kiosk.backup.restore import restore_backup
from kiosk.errors import UserError
from kiosk.hub import sync as sending
from kiosk.hub import sync as syncing
from kiosk.hub.audit import audit
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.join import join_hub, remove_member
from kiosk.hub.monitor import HubMonitor
from kiosk.hub.sales_source import open_sales_source
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from kiosk.storage.ledger.entries import append_entries, make_void_entries, record_sale, record_void
from kiosk.storage.ledger.queries import read_sales
from kiosk.storage.ledger.selection import SaleFilter, Selection
from testkit.hub import sync
from testkit.mocks.network import Network
from testkit.products import BANANA, PRODUCTS
from testkit.sales import ledger_rows, make_sale, record_random_sales, review_sales, sell


def at_hub(chain):
    return sorted(uuid for (uuid,) in chain.ask("SELECT uuid FROM ledger"))


def written(*stores):
    return sorted({row.uuid for store in stores for row in ledger_rows(store)})


def problems(store):
    with open_sales_source(store) as books:
        return [describe_break(each) for each in audit(books).breaks]


def test_three_scales_sell_through_an_outage_and_cut_connections(chain, postgres, monkeypatch):
    monkeypatch.setattr(sending, "ENTRY_BATCH_SIZE", 25)
    with closing(Network(postgres.port)) as network:
        far = chain.url.replace(str(postgres.port), str(network.port)) + "?sslmode=disable"
        scales = [chain.add(f"Scale {n}", f"Branch {n // 2}", PRODUCTS, far) for n in range(3)]
        office = chain.office()
        for seed, scale in enumerate(scales):
            record_random_sales(scale, 20, seed)
        sync(*scales)

        postgres.stop()
        try:
            for seed, scale in enumerate(scales, 3):
                record_random_sales(scale, 60, seed)
                with pytest.raises(HubError, match="cannot be used"):
                    sync(scale)
        finally:
            postgres.start()
        for scale, cut_after in zip(scales, (12_000, 30_000, 50_000), strict=True):
            network.cut_after = cut_after
            with pytest.raises(HubError):
                sync(scale)
            network.loses_answer_to, before = b"INSERT INTO ledger", len(at_hub(chain))
            with pytest.raises(HubError):
                sync(scale)
            assert before < len(at_hub(chain)) < len(written(*scales))
        sync(*scales)
        assert network.cuts == 6

    assert at_hub(chain) == written(*scales)
    whole, parts = review_sales(office), [review_sales(each) for each in scales]
    for name in "counted", "failed", "voided", "unknown", "flagged":
        assert getattr(whole, name).total == sum(getattr(each, name).total for each in parts) > 0
    for scale, own in zip(scales, parts, strict=True):
        seen = review_sales(office, scales=(scale.scale_id,))
        assert vars(seen) | {"scope": []} == vars(own) | {"selection": seen.selection}
        for only in None, *SaleFilter:
            with open_sales_source(office) as books, books.database.read() as there, scale.database.read() as here:
                assert list(read_sales(there, seen.selection, only)) == list(read_sales(here, Selection(), only))
    assert problems(office) == []


def test_a_wrong_clock_loses_no_sale(chain):
    scale = chain.add("One", products=PRODUCTS)
    for year in 2031, 1970, 2027:
        record_sale(scale, make_sale(BANANA), datetime(year, 1, 1, tzinfo=UTC))
        assert sync(scale).entries_sent == 1
    assert review_sales(chain.office()).counted.labels == 3


def test_a_scale_restored_from_an_old_backup(chain, tmp_path):
    scale = chain.add("One", products=PRODUCTS)
    record_random_sales(scale, 5)
    write_backup(scale, tmp_path / "old.zip")
    record_random_sales(scale, 10, seed=1)
    sync(scale)
    restore_backup(tmp_path / "old.zip", tmp_path / "new")
    restored = chain.open(tmp_path / "new")
    record_random_sales(restored, 3, seed=2)  # its entries get numbers that the hub has seen before
    sync(restored)
    assert at_hub(chain) == written(scale, restored)
    assert (problems(chain.office()), read_open_alerts(restored)) == ([], [])


def test_a_clone_doubles_nothing_and_is_noticed(chain):
    scale = chain.add("One", products=PRODUCTS)
    pack = sell(scale, BANANA, None)  # not yet sent when the disk is copied
    clone = chain.copy_of(scale, "clone")
    for each in scale, clone:
        record_void(each, pack)
    with closing(Hub(scale.settings.hub.url)) as hub:
        running = {each: syncing.HubSync(each, hub) for each in (scale, clone)}
        for each in scale, clone, scale, clone:
            sell(each, BANANA, None)
            running[each].step()
    assert [each.kind for each in read_open_alerts(clone)] == [AlertKind.DUPLICATE_ID]

    sell(clone, BANANA, None)
    join_hub(clone, chain.url, "Two")
    sell(clone, BANANA, None)
    sync(clone, scale)
    figures = review_sales(office := chain.office())
    assert at_hub(chain) == written(scale, clone)
    assert {line.name: line.figures.labels for line in figures.scales} == {"One": 5, "Two": 1}
    assert (figures.voided.labels, problems(office)) == (1, [])


def test_a_sale_that_commits_late_is_counted(chain):
    slow, quick, office = chain.add("Slow", products=PRODUCTS), chain.add("Quick"), chain.office()
    sell(slow, BANANA, None)
    sell(quick, BANANA, None)
    with closing(Hub(slow.settings.hub.url)) as hub, hub.write() as uncommitted:
        sending.LedgerSync(slow).send(uncommitted)
        sync(quick)
        assert review_sales(office).counted.labels == 1
    assert (review_sales(office).counted.labels, sync(slow).entries_sent, problems(office)) == (2, 0, [])


def test_a_scale_adds_its_own_sales_and_alters_none(chain):
    one, other = chain.add("One", products=PRODUCTS), chain.add("Other")
    sell(one, BANANA, None)
    others_sale = sell(other, BANANA, None)
    sync(one, other)
    columns = "uuid, kind, store, scale, time, day, previous_hash, hash"
    with chain.connect(one) as connection:
        assert connection.execute("SELECT DISTINCT scale FROM ledger").fetchall() == [(one.scale_id,)]
        for statement in (
            "UPDATE ledger SET total = 1",
            "DELETE FROM ledger",
            "TRUNCATE ledger",
            "ALTER TABLE ledger DISABLE TRIGGER append_only",
            "UPDATE day_tallies SET total = 1",
            "SELECT * FROM day_tallies",
            "DELETE FROM changes",
            "UPDATE scales SET is_office = true",
            f"INSERT INTO senders VALUES (current_user, '{other.scale_id}')",
            f"INSERT INTO ledger ({columns}) VALUES ('u', 'sale', '', '{other.scale_id}', now(), now(), '', '')",
            "CREATE TABLE mine ()",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)
    append_entries(one, make_void_entries(others_sale))
    with pytest.raises(HubError, match="another scale"):
        sync(one)
    with chain.connect() as owner, pytest.raises(psycopg.Error, match="append-only"):
        owner.execute("DELETE FROM ledger")


def test_tampering_at_the_hub_is_named(chain):
    scale, office = chain.add("One", products=PRODUCTS), chain.office()
    for _ in range(3):
        sell(scale, BANANA, None)
    sync(scale)
    with chain.connect() as owner:
        owner.execute("UPDATE hour_tallies SET total = 1")
        assert "totals of" in problems(office)[0]
        owner.execute("ALTER TABLE ledger DISABLE TRIGGER append_only")
        owner.execute("UPDATE ledger SET total = 1 WHERE id = 3; DELETE FROM ledger WHERE id = 5")
    altered, removed = problems(office)
    assert (altered[:19], removed[:18]) == ("Entry 3 was altered", "The entry before 6")


def test_a_removed_scale_is_shut_out_and_its_sales_stay(chain):
    scale = chain.add("One", products=PRODUCTS)
    sell(scale, BANANA, None)
    with closing(Hub(scale.settings.hub.url)) as hub:
        (running := syncing.HubSync(scale, hub)).step()
        with pytest.raises(UserError, match='has a "one" already'):
            chain.add("one")
        remove_member(chain.url, "ONE")
        with pytest.raises(HubError):
            running.step()
    with pytest.raises(HubError, match="password authentication failed"):
        sync(scale)
    chain.add("One")
    assert review_sales(chain.office()).counted.labels == 1


def test_calls_and_faults_reach_the_office_and_its_answer_the_scale(chain, monkeypatch):
    scale, elsewhere, office = chain.add("One"), chain.add("Far", "Harbour"), chain.office("High Street")
    for each in scale, elsewhere:
        raise_alert(each, AlertKind.CALL, "")
    sync(elsewhere)
    with closing(Hub(scale.settings.hub.url)) as own, closing(Hub(office.settings.hub.url)) as hub:
        syncing.HubSync(scale, own, lambda: ["PAPER_OUT"]).step()
        desk = HubMonitor(office, hub)
        members = {each.name: each for each in desk.refresh()}
        assert (members["One"].faults, members["One"].is_silent, len(members["Far"].alerts)) == (
            ["PAPER_OUT"],
            False,
            1,
        )
        (call,) = desk.alerts()
        assert (call.scale, call.kind) == ("One", AlertKind.CALL)
        desk.close_alert(call, "Kim")
    sync(scale)
    assert read_open_alerts(scale) == []
