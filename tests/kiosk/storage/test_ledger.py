"""A sale is in the ledger before its label is sent, and stays there unchanged."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from itertools import pairwise

import numpy as np
import pytest

from hardware.printers.printer import PrinterStatus, PrintResult
from kiosk.backup.audit import audit_store
from kiosk.runtime.checkout import Checkout
from kiosk.selling import events as ev
from kiosk.selling.pricing import Load, price
from kiosk.storage import database
from kiosk.storage.database import StorageError
from kiosk.storage.hash_chain import entry_hash
from kiosk.storage.ledger import record_sale, record_void
from kiosk.storage.ledger_queries import read_offered
from kiosk.storage.schema import FlagReason, ledger
from testkit.crashes import sell_with_crashes
from testkit.photos import scan
from testkit.products import BANANA, add_products
from testkit.sales import ledger_rows, make_sale, review_sales

NOW = datetime.now(UTC)


def test_entries_chain_even_when_written_at_once(store):
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(lambda _: record_sale(store, make_sale(BANANA), NOW), range(20)))
    record_void(store, ids[0])
    rows = ledger_rows(store)
    assert len(rows) == 22
    assert all(later.previous_hash == earlier.hash for earlier, later in pairwise(rows))
    assert all(entry_hash(row._asdict()) == row.hash for row in rows)
    assert entry_hash(rows[0]._asdict() | {"total": Decimal("0.01")}) != rows[0].hash


def test_nothing_is_changed_removed_or_voided_twice(store):
    sale_id = record_sale(store, make_sale(BANANA), NOW)
    record_void(store, sale_id)
    with pytest.raises(StorageError, match="UNIQUE"):
        record_void(store, sale_id)
    for statement in (ledger.delete(), ledger.update().values(product="1")):
        with pytest.raises(StorageError, match="append-only"), store.database.write() as connection:
            connection.execute(statement)


class SpyPrinter:
    """Notes what another process would find in the ledger at the moment that a label arrives."""

    def __init__(self, store, status=PrinterStatus.READY, result=PrintResult.PRINTED):
        self.store = store
        self.answer = status
        self.result = result
        self.jobs = []

    def status(self):
        return self.answer

    def print(self, label, name):
        with closing(sqlite3.connect(self.store.paths.database)) as connection:
            self.jobs.append((scan(label), connection.execute("SELECT kind, details FROM ledger").fetchall()))
        if self.result is None:
            raise RuntimeError("a bug in the driver")
        return self.result


def check_out(store, printer, sale=None):
    """Run one sale through the checkout, and return the event that it answers with."""
    answers = []
    with suppress(StorageError, RuntimeError):  # the supervisor makes an alert of these
        Checkout(store, printer, answers.append).fulfil(ev.Sell(sale or make_sale(BANANA)))
    (answer,) = answers
    return answer


@pytest.mark.parametrize("result", [*PrintResult, None])
def test_a_sale_is_committed_before_its_label_is_sent(store, result):
    printer = SpyPrinter(store, result=result)
    answer = check_out(store, printer)
    ((barcode, [(kind, details)]),) = printer.jobs
    assert kind == "sale"
    assert barcode in details
    assert answer.result is (result or PrintResult.UNKNOWN)
    recorded_results = [result] if result in (PrintResult.PRINTED, PrintResult.FAILED) else []
    assert [row.outcome for row in ledger_rows(store)[1:]] == recorded_results


def test_an_unready_printer_records_nothing(store):
    printer = SpyPrinter(store, PrinterStatus.PAPER_OUT)
    assert check_out(store, printer) == ev.SaleRefused(PrinterStatus.PAPER_OUT)
    assert (ledger_rows(store), printer.jobs) == ([], [])


def test_no_label_without_a_ledger_entry(make_store, monkeypatch):
    monkeypatch.setattr(database, "LOCK_TIMEOUT", 0.05)
    store = make_store()
    printer = SpyPrinter(store)
    with closing(sqlite3.connect(store.paths.database)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert check_out(store, printer) == ev.SaleNotRecorded()
    assert printer.jobs == []


@pytest.mark.parametrize("change", [{"price": Decimal("0.49")}, {"sold_out": True}, {"till_code": "77"}])
def test_a_sale_of_an_outdated_product_is_neither_recorded_nor_printed(store, change):
    changed = replace(BANANA, **change)
    add_products(store, changed)
    printer = SpyPrinter(store)
    assert check_out(store, printer) == ev.SaleOutdated(changed)
    assert (ledger_rows(store), printer.jobs) == ([], [])


@pytest.mark.parametrize("nonsense", [float("nan"), float("inf"), -float("inf"), np.float32("nan"), np.float32(0.5)])
def test_nothing_from_recognition_makes_the_ledger_refuse_a_sale(store, nonsense):
    recognition = ev.RecognitionResult(
        ranking=((BANANA.code, nonsense),), unsure=np.bool_(True), model="bad\udc80\0name"
    )
    sale = replace(
        make_sale(BANANA, recognition=recognition),
        tiles=((BANANA.code,),),
        cheaper_choice=ev.CheaperChoice(seen=BANANA, probability=nonsense, at_stake=Decimal(1)),
        mixed=(ev.PlatterPart(BANANA.code, nonsense, (0, 0, 1, 1)),),
        suspect_tare=ev.SuspectTare(seen=BANANA.code, probability=nonsense),
    )
    assert check_out(store, SpyPrinter(store), sale).result is PrintResult.PRINTED
    assert (review_sales(store).counted.labels, audit_store(store).breaks) == (1, [])


@pytest.mark.parametrize(
    ("tare", "gross", "flags"), [(1900, "2.000", ["10.11"]), (400, "0.500", []), (600, "2.000", [])]
)
def test_a_heavy_container_that_outweighs_its_goods_is_flagged(store, tare, gross, flags):
    quote = price(store.settings.rules, BANANA, Load(Decimal(gross), shopper_tare_grams=Decimal(tare)))
    record_sale(store, replace(make_sale(BANANA), quote=quote), NOW)
    assert [row.details["at_stake"] for row in ledger_rows(store) if row.outcome == "heavy_container"] == flags


def test_the_precedence_of_flags_is_the_order_in_which_the_tallies_sort_them():
    assert list(FlagReason) == sorted(FlagReason)


@pytest.mark.slow
def test_kill_9_leaves_no_label_unrecorded_and_no_sale_doubled(tmp_path):
    assert sum(sell_with_crashes(tmp_path / "store", 10).values()) > 5


def test_a_sale_without_tile_sizes_had_one_product_on_each_tile():
    assert read_offered({"offered": [["1", 0.5], ["2", 0.25]]}, chosen="2") == [("1", 0.5, 1, 1), ("2", 0.25, 2, 1)]
