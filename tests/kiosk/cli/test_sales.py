import json
import sqlite3
from contextlib import closing

from kiosk.demo.sample_sales import add_sample_sales
from kiosk.demo.store import open_demo_store
from kiosk.files import zip_members
from kiosk.storage.ledger.queries import read_sales_after_bookmark
from testkit.photos import scene
from testkit.products import BANANA
from testkit.sales import record_random_sales, review_sales, sell


def test_review_export_backup_restore_and_verify(greengrocer, store, tmp_path):
    record_random_sales(store, 40)
    sell(store, BANANA, scene("banana"), minutes_ago=0)
    total, here = str(review_sales(store).counted.total), ("--store", store.folder)
    with store.lock_kiosk():
        assert (
            f"for {total} EUR. A printed label is not a payment"
            in greengrocer("sales", "report", "--by", "day", *here).stdout
        )
        (bananas,) = greengrocer.json("sales", "report", "--product", "bananas", *here)
        assert (
            bananas["total"]
            == bananas["products"][0]["total"]
            == str(review_sales(store, product=BANANA.code).counted.total)
        )
        assert "There is: A, B, C, T" in greengrocer.refusal("sales", "report", "--category", "Fish", *here)
        (last,) = greengrocer.json("sales", "list", "--count", "1", *here)
        assert (last["total"], last["quantity"], last["photo"][-4:]) == ("2.66", "0.500", ".jpg")
        assert "at stake" in greengrocer("sales", "list", "--only", "flagged", *here).stdout
        assert greengrocer.json("sales", "export", "out.xlsx", *here)[0]["total"] == total
        assert "belongs to the store" in greengrocer.refusal("backup", store.database.path, *here)
        greengrocer.json("backup", "all.zip", *here)
    assert (
        greengrocer.json("restore", "all.zip")[0]["total"] == greengrocer.json("sales", "verify")[0]["total"] == total
    )
    assert "holds a store" in greengrocer.refusal("restore", "all.zip")
    assert not [name for name in zip_members(tmp_path / "all.zip") if name.startswith("photos/sales")]
    assert greengrocer.json("take-over")[0]["was_copy"]

    with closing(sqlite3.connect(greengrocer.store / "store.sqlite")) as connection:
        connection.executescript("DROP TRIGGER ledger_no_update; UPDATE ledger SET total = 1 WHERE id IN (1, 20)")
    done = greengrocer("sales", "verify", "--json")
    assert (done.returncode, json.loads(done.stdout)["breaks"][0]["entry"]) == (1, 1)
    assert "Entry 1 was altered" in done.stderr
    assert "Nothing was counted" in greengrocer.refusal("sales", "recount")


def test_the_demos_samples_are_marked_made_once_and_never_learned_from(tmp_path, qapp):
    with closing(open_demo_store(tmp_path / "demo")) as store:
        add_sample_sales(store)
        first = review_sales(store)
        add_sample_sales(store)
        assert first.samples == first.counted
        assert len(first.days) >= 28 and first.flagged.labels and 0.8 < first.counted.top1 < first.counted.top4 < 1
        assert review_sales(store).counted.labels - first.counted.labels < 3
        assert read_sales_after_bookmark(store, "a job", 10) == []
