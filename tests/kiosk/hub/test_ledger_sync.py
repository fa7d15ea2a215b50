"""Sales reach the hub exactly once, whatever happens on the way."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from kiosk.backup.archive import write_backup
from kiosk.backup.restore import restore_backup
from kiosk.hub.connection import Hub, HubError
from kiosk.hub.join import join_hub
from kiosk.hub.sales_source import open_sales_source
from kiosk.hub.sync import HubSync, LedgerSync
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from kiosk.storage.ledger import record_sale, record_void
from kiosk.storage.ledger_queries import read_sales
from kiosk.storage.selection import SaleFilter, Selection
from testkit.backups import clone_store
from testkit.hub import audit_messages, edit, price_of, sync
from testkit.mocks.network import Network
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS
from testkit.sales import ledger_rows, make_sale, record_random_sales, review_sales, sell


def uuids_at_hub(chain):
    return sorted(uuid for (uuid,) in chain.query("SELECT uuid FROM ledger"))


def uuids_in(*stores):
    uuids = set()
    for store in stores:
        uuids.update(row.uuid for row in ledger_rows(store))
    return sorted(uuids)


def breaks_of(store):
    breaks, _notes = audit_messages(store)
    return breaks


def sell_during_outage(postgres, scales):
    postgres.stop()
    try:
        for seed, scale in enumerate(scales, 3):
            record_random_sales(scale, 60, seed)
            with pytest.raises(HubError, match="cannot be used"):
                sync(scale)
    finally:
        postgres.start()


def test_three_scales_sell_through_an_outage_and_cut_connections(chain, postgres, monkeypatch):
    monkeypatch.setattr("kiosk.hub.sync.ENTRY_BATCH_SIZE", 25)
    with closing(Network(postgres.port)) as network:
        url = chain.url.replace(str(postgres.port), str(network.port)) + "?sslmode=disable"
        scales = [chain.add(f"Scale {number}", f"Branch {number // 2}", PRODUCTS, url) for number in range(3)]
        for seed, scale in enumerate(scales):
            record_random_sales(scale, 20, seed)
        sync(*scales)
        sell_during_outage(postgres, scales)

        for scale, cut_after in zip(scales, (12_000, 30_000, 50_000), strict=True):
            network.cut_after = cut_after
            with pytest.raises(HubError):
                sync(scale)
            count_before = len(uuids_at_hub(chain))
            network.loses_answer_to = b"INSERT INTO ledger"
            with pytest.raises(HubError):
                sync(scale)
            assert count_before < len(uuids_at_hub(chain)) < len(uuids_in(*scales))
        sync(*scales)
        assert network.cuts == 6

    assert uuids_at_hub(chain) == uuids_in(*scales)
    office = chain.office()
    assert_office_agrees_with(scales, office)
    assert breaks_of(office) == []


def assert_office_agrees_with(scales, office):
    """Check that the office's figures and lists are those of the scales, in sum and one by one."""
    whole = review_sales(office)
    own_reports = [review_sales(scale) for scale in scales]
    for name in "counted", "failed", "voided", "unknown", "flagged":
        assert getattr(whole, name).total == sum(getattr(report, name).total for report in own_reports) > 0
    for scale, own in zip(scales, own_reports, strict=True):
        at_office = review_sales(office, scales=(scale.scale_id,))
        assert replace(at_office, scope=[], selection=own.selection) == own
        with open_sales_source(office) as source, source.database.read() as there, scale.database.read() as here:
            for only in None, *SaleFilter:
                assert list(read_sales(there, at_office.selection, only)) == list(read_sales(here, Selection(), only))


def test_a_wrong_clock_loses_no_sale(chain, scale):
    for year in 2031, 1970, 2027:
        record_sale(scale, make_sale(BANANA), datetime(year, 1, 1, tzinfo=UTC))
        assert sync(scale).entries_sent == 1
    assert review_sales(chain.office()).counted.labels == 3


def test_a_scale_restored_from_an_old_backup_loses_and_doubles_nothing(chain, scale, tmp_path):
    record_random_sales(scale, 5)
    write_backup(scale, tmp_path / "old.zip")
    record_random_sales(scale, 10, seed=1)
    sync(scale)
    restore_backup(tmp_path / "old.zip", tmp_path / "new")
    restored = chain.open(tmp_path / "new")
    record_random_sales(restored, 3, seed=2)  # its entries get numbers that the hub has seen before
    sync(restored)
    assert uuids_at_hub(chain) == uuids_in(scale, restored)
    assert breaks_of(chain.office()) == []
    assert read_open_alerts(restored) == []


def test_a_clone_doubles_nothing_and_is_noticed(chain, scale):
    unsent_sale = sell(scale, BANANA, None)
    clone = chain.copy_of(scale, "clone")
    for store in scale, clone:
        record_void(store, unsent_sale)
    with closing(Hub(scale.settings.hub.url)) as hub:
        syncs = {store: HubSync(store, hub) for store in (scale, clone)}
        for store in scale, clone, scale, clone:
            sell(store, BANANA, None)
            syncs[store].step()
    assert [alert.kind for alert in read_open_alerts(clone)] == [AlertKind.DUPLICATE_ID]

    sell(clone, BANANA, None)
    join_hub(clone, chain.url, "Two")
    sell(clone, BANANA, None)
    sync(clone, scale)
    office = chain.office()
    report = review_sales(office)
    assert uuids_at_hub(chain) == uuids_in(scale, clone)
    assert {line.name: line.figures.labels for line in report.scales} == {"One": 5, "Two": 1}
    assert report.voided.labels == 1
    assert breaks_of(office) == []


def test_a_second_original_overwrites_nothing_of_the_first(chain, scale, tmp_path):
    sell(scale, BANANA, None)
    edit(scale, CARROT, price="1.11")
    clone = chain.open(clone_store(scale, tmp_path / "clone"))
    assert not clone.is_copy
    with closing(Hub(scale.settings.hub.url)) as hub:
        syncs = {store: HubSync(store, hub) for store in (scale, clone)}
        for store in scale, clone:
            syncs[store].step()
        edit(scale, APPLE, price="7.00")
        edit(clone, BANANA, price="8.00")
        raise_alert(scale, AlertKind.BACKUP_FAILED, "The stick is full")
        for store in (scale, clone) * 4:
            sell(store, BANANA, None)
            syncs[store].step()
    assert uuids_at_hub(chain) == uuids_in(scale, clone)
    for store in scale, clone:
        assert [price_of(store, product) for product in (APPLE, BANANA, CARROT)] == ["7.00", "8.00", "1.11"]
    at_hub = chain.query("SELECT kind FROM alerts WHERE closed IS NULL ORDER BY kind")
    assert at_hub == [("backup_failed",), ("twin",), ("twin",)]
    sync(clone, scale)  # a new process, which closes at the hub what it does not know
    assert [alert.kind for alert in read_open_alerts(scale)] == [AlertKind.BACKUP_FAILED, AlertKind.DUPLICATE_ID]


def test_a_sale_that_commits_late_is_counted(chain, pair):
    slow, quick = pair
    office = chain.office()
    sell(slow, BANANA, None)
    sell(quick, BANANA, None)
    with closing(Hub(slow.settings.hub.url)) as hub, hub.write() as uncommitted:
        LedgerSync(slow).send(uncommitted)
        sync(quick)
        assert review_sales(office).counted.labels == 1
    assert review_sales(office).counted.labels == 2
    assert sync(slow).entries_sent == 0
    assert breaks_of(office) == []
