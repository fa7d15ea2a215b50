"""The `sales` commands, also on a store that was backed up and restored."""

import json
import sqlite3
from contextlib import closing

import pytest

from kiosk.demo.sample_sales import add_sample_sales
from kiosk.demo.store import open_demo_store
from kiosk.files import zip_members
from kiosk.storage.ledger_queries import read_sales_after_bookmark
from testkit.photos import scene
from testkit.products import BANANA
from testkit.sales import record_random_sales, review_sales, sell


@pytest.fixture
def shop(store):
    """A store with sales, whose kiosk is running."""
    record_random_sales(store, 40)
    sell(store, BANANA, scene("banana"), minutes_ago=0)
    with store.lock_kiosk():
        yield store


def takings(store, **filters):
    return str(review_sales(store, **filters).counted.total)


def test_report_adds_up_all_sales_or_one_products(greengrocer, shop):
    report = "sales", "report", "--store", shop.folder
    by_day = greengrocer(*report, "--by", "day").stdout
    assert f"for {takings(shop)} EUR. A printed label is not a payment" in by_day
    (bananas,) = greengrocer.json(*report, "--product", "bananas")
    assert bananas["total"] == bananas["products"][0]["total"] == takings(shop, product=BANANA.code)
    assert "There is: A, B, C, T" in greengrocer.refusal(*report, "--category", "Fish")


def test_list_shows_the_last_sales_or_the_flagged_ones(greengrocer, shop):
    (last,) = greengrocer.json("sales", "list", "--count", "1", "--store", shop.folder)
    assert (last["total"], last["quantity"]) == ("2.66", "0.500")
    assert last["photo"].endswith(".jpg")
    assert "at stake" in greengrocer("sales", "list", "--only", "flagged", "--store", shop.folder).stdout


def test_export_reports_the_takings_that_it_saved(greengrocer, shop):
    (saved,) = greengrocer.json("sales", "export", "out.xlsx", "--store", shop.folder)
    assert saved["total"] == takings(shop)


def test_a_restored_backup_verifies_with_the_same_takings(greengrocer, shop, tmp_path):
    assert "belongs to the store" in greengrocer.refusal("backup", shop.database.path, "--store", shop.folder)
    greengrocer.json("backup", "all.zip", "--store", shop.folder)
    assert not any(name.startswith("photos/sales") for name in zip_members(tmp_path / "all.zip"))

    (restored,) = greengrocer.json("restore", "all.zip")
    (verified,) = greengrocer.json("sales", "verify")
    assert restored["total"] == verified["total"] == takings(shop)
    assert "holds a store" in greengrocer.refusal("restore", "all.zip")
    (taken_over,) = greengrocer.json("take-over")
    assert taken_over["was_copy"]


def test_an_altered_ledger_fails_verify_and_is_not_recounted(greengrocer, store):
    record_random_sales(store, 40)
    with closing(sqlite3.connect(store.paths.database)) as connection:
        connection.executescript("DROP TRIGGER ledger_no_update; UPDATE ledger SET total = 1 WHERE id IN (1, 20)")
    result = greengrocer("sales", "verify", "--json", "--store", store.folder)
    assert result.returncode == 1
    assert json.loads(result.stdout)["breaks"][0]["entry"] == 1
    assert "Entry 1 was altered" in result.stderr
    assert "Nothing was counted" in greengrocer.refusal("sales", "recount", "--store", store.folder)


def test_the_demos_samples_are_marked_made_once_and_never_learned_from(tmp_path, qapp):
    with closing(open_demo_store(tmp_path / "demo")) as store:
        add_sample_sales(store)
        first = review_sales(store)
        add_sample_sales(store)
        assert first.samples == first.counted
        assert len(first.days) >= 28
        assert first.flagged.labels
        assert 0.8 < first.counted.top1 < first.counted.top4 < 1
        assert review_sales(store).counted.labels - first.counted.labels < 3
        assert read_sales_after_bookmark(store, "a job", 10) == []
