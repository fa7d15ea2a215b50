"""Sales reach the hub exactly once, whatever happens on the way."""

from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest

from kiosk.chain import sync as syncing
from kiosk.chain.joining import join, remove
from kiosk.errors import UserError
from kiosk.office.audit import audit, describe
from kiosk.office.chain import ChainDesk
from kiosk.reports.books import open_books
from kiosk.reports.selection import Only, Selection
from kiosk.storage.alerts import AlertKind, open_alerts, raise_alert
from kiosk.storage.backup import write_backup
from kiosk.storage.hub import sending
from kiosk.storage.hub.connection import Hub, HubError
from kiosk.storage.ledger.entries import append_entries, record_sale, record_void, void_entries
from kiosk.storage.ledger.sale_list import read_sales
from kiosk.storage.restoring import restore
from tests.chain import sync
from tests.helpers import BANANA, PRODUCTS, ledger_rows, reviewed, sale_of, sell, trade
from tests.mocks.network import Network


def at_hub(chain):
    return sorted(uuid for (uuid,) in chain.ask("SELECT uuid FROM ledger"))


def written(*stores):
    return sorted({row.uuid for store in stores for row in ledger_rows(store)})


def problems(store):
    with open_books(store) as books:
        return [describe(each) for each in audit(books).breaks]


def test_three_scales_sell_through_an_outage_and_cut_connections(chain, postgres, monkeypatch):
    monkeypatch.setattr(sending, "ENTRIES_A_BATCH", 25)
    with closing(Network(postgres.port)) as network:
        far = chain.url.replace(str(postgres.port), str(network.port)) + "?sslmode=disable"
        scales = [chain.add(f"Scale {n}", f"Branch {n // 2}", PRODUCTS, far) for n in range(3)]
        office = chain.office()
        for seed, scale in enumerate(scales):
            trade(scale, 20, seed)
        sync(*scales)

        postgres.stop()
        try:
            for seed, scale in enumerate(scales, 3):
                trade(scale, 60, seed)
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
    whole, parts = reviewed(office), [reviewed(each) for each in scales]
    for name in "counted", "failed", "voided", "unknown", "flagged":
        assert getattr(whole, name).total == sum(getattr(each, name).total for each in parts) > 0
    for scale, own in zip(scales, parts, strict=True):
        seen = reviewed(office, scales=(scale.scale_id,))
        assert vars(seen) | {"scope": []} == vars(own) | {"selection": seen.selection}
        for only in None, *Only:
            with open_books(office) as books, books.database.read() as there, scale.database.read() as here:
                assert list(read_sales(there, seen.selection, only)) == list(read_sales(here, Selection(), only))
    assert problems(office) == []


def test_a_wrong_clock_loses_no_sale(chain):
    scale = chain.add("One", products=PRODUCTS)
    for year in 2031, 1970, 2027:
        record_sale(scale, sale_of(BANANA), datetime(year, 1, 1, tzinfo=UTC))
        assert sync(scale).entries_sent == 1
    assert reviewed(chain.office()).counted.labels == 3


def test_a_scale_restored_from_an_old_backup(chain, tmp_path):
    scale = chain.add("One", products=PRODUCTS)
    trade(scale, 5)
    write_backup(scale, tmp_path / "old.zip")
    trade(scale, 10, seed=1)
    sync(scale)
    restore(tmp_path / "old.zip", tmp_path / "new")
    restored = chain.open(tmp_path / "new")
    trade(restored, 3, seed=2)  # its entries get numbers that the hub has seen before
    sync(restored)
    assert at_hub(chain) == written(scale, restored)
    assert (problems(chain.office()), open_alerts(restored)) == ([], [])


def test_a_clone_doubles_nothing_and_is_noticed(chain):
    scale = chain.add("One", products=PRODUCTS)
    pack = sell(scale, BANANA, None)  # not yet sent when the disk is copied
    clone = chain.copy_of(scale, "clone")
    for each in scale, clone:
        record_void(each, pack)
    with closing(Hub(scale.settings.hub.url)) as hub:
        running = {each: syncing.Sync(each, hub) for each in (scale, clone)}
        for each in scale, clone, scale, clone:
            sell(each, BANANA, None)
            running[each].step()
    assert [each.kind for each in open_alerts(clone)] == [AlertKind.TWIN]

    sell(clone, BANANA, None)
    join(clone, chain.url, "Two")
    sell(clone, BANANA, None)
    sync(clone, scale)
    figures = reviewed(office := chain.office())
    assert at_hub(chain) == written(scale, clone)
    assert {line.name: line.figures.labels for line in figures.scales} == {"One": 5, "Two": 1}
    assert (figures.voided.labels, problems(office)) == (1, [])


def test_a_sale_that_commits_late_is_counted(chain):
    slow, quick, office = chain.add("Slow", products=PRODUCTS), chain.add("Quick"), chain.office()
    sell(slow, BANANA, None)
    sell(quick, BANANA, None)
    with closing(Hub(slow.settings.hub.url)) as hub, hub.write() as uncommitted:
        sending.Sender(slow).send(uncommitted)
        sync(quick)
        assert reviewed(office).counted.labels == 1
    assert (reviewed(office).counted.labels, sync(slow).entries_sent, problems(office)) == (2, 0, [])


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
    append_entries(one, void_entries(others_sale))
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
        (running := syncing.Sync(scale, hub)).step()
        with pytest.raises(UserError, match='has a "one" already'):
            chain.add("one")
        remove(chain.url, "ONE")
        with pytest.raises(HubError):
            running.step()
    with pytest.raises(HubError, match="password authentication failed"):
        sync(scale)
    chain.add("One")
    assert reviewed(chain.office()).counted.labels == 1


def test_calls_and_faults_reach_the_office_and_its_answer_the_scale(chain, monkeypatch):
    scale, elsewhere, office = chain.add("One"), chain.add("Far", "Harbour"), chain.office("High Street")
    for each in scale, elsewhere:
        raise_alert(each, AlertKind.CALL, "")
    sync(elsewhere)
    with closing(Hub(scale.settings.hub.url)) as own, closing(Hub(office.settings.hub.url)) as hub:
        syncing.Sync(scale, own, lambda: ["PAPER_OUT"]).step()
        desk = ChainDesk(office, hub)
        members = {each.name: each for each in desk.look()}
        assert (members["One"].faults, members["One"].is_silent, len(members["Far"].alerts)) == (
            ["PAPER_OUT"],
            False,
            1,
        )
        (call,) = desk.alerts()
        assert (call.scale, call.kind) == ("One", AlertKind.CALL)
        desk.close_alert(call, "Kim")
    sync(scale)
    assert open_alerts(scale) == []
