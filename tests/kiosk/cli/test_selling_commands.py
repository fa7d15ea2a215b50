"""The commands that make a store and sell: `init`, `run`, `label` and `demo`."""

from decimal import Decimal

import pytest
from PIL import Image

from kiosk.storage.pins import Person, Role, set_pin
from testkit.photos import save_scenes, scan
from testkit.products import PRICE_LIST_ROWS


def test_options_may_come_first(greengrocer):
    assert "no store in" in greengrocer.refusal("sales", "report")
    assert greengrocer("--store", "elsewhere", "init").returncode == 0
    report = greengrocer("--json", "--store", "elsewhere", "sales", "report", "--from", "2030-01-01").stdout
    assert report.startswith('{"labels": 0, "total": "0.00"')


def test_a_label_scans_as_its_total_and_records_no_sale(greengrocer):
    greengrocer.init_with_products(PRICE_LIST_ROWS)

    def label(*options):
        (printed,) = greengrocer.json("label", "--out", "a.png", *options)
        assert scan(Image.open(greengrocer.folder / "a.png")) == printed["barcode"]
        return printed["total"], printed["barcode"]

    assert label("--product", "4011", "--weight", "1.236kg") == ("6.58", "2304011006586")
    assert label("--product", "21", "--weight", "1236g", "--barcode", "0493IIIWWWWWC") == ("4.93", "0493021012365")
    assert label("--product", "4046", "--count", "3")[0] == "4.47"
    for options, cause in (
        (("--weight", "10kg", "--barcode", "21IIIIIIWWWWC"), "does not fit"),
        (("--weight", "2lb"), "weighs in kg"),
        (("--weight", "20g"), "minimum is 40 g"),
    ):
        assert cause in greengrocer.refusal("label", "--product", "4011", "--out", "b.png", *options)
    assert not (greengrocer.folder / "b.png").exists()
    assert greengrocer.json("sales", "report")[0]["labels"] == 0


def test_a_real_store_sells_nothing_until_it_is_set_up_and_never_hosts_the_demo(greengrocer):
    greengrocer.init_with_products(PRICE_LIST_ROWS)
    assert "is a real store" in greengrocer.refusal("demo", "--shoppers", "1")
    assert "PIN" in greengrocer.refusal("run")
    greengrocer.json("pin", typed="4711\n")
    missing = greengrocer.refusal("run")
    assert ("PIN" in missing, "scale's port" in missing, "printer's address" in missing) == (False, True, True)


def test_demo_without_a_display(greengrocer, backbone):
    for name in ("GREENGROCER_STORE", "QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"):
        greengrocer.environment.pop(name, None)
    (played,) = greengrocer.json("demo")
    folder = greengrocer.folder / "data/greengrocer/demo"
    assert played["labels"] == 5
    assert all(shopper["code"] in shopper["offered"] for shopper in played["shoppers"])
    scanned = [Decimal(scan(Image.open(path))[7:12]) / 100 for path in folder.glob("screenshots/*-label.png")]
    assert sum(scanned) == Decimal(played["total"])
    newest = greengrocer.json("sales", "list", "--count", 6, "--store", folder)
    assert [sale["purpose"] for sale in newest] == [None] * 5 + ["sample"]
    assert sum(Decimal(sale["total"]) for sale in newest[:5]) == Decimal(played["total"])
    names = {row["name"] for row in greengrocer.json("catalog", "list", "--store", folder)}
    assert names > {"冬笋", "雷笋", "韭菜", "芹菜", "菜心"}
    assert "is a demo store" in greengrocer.refusal("run", "--store", folder)
    assert "no store in" in greengrocer.refusal("run")


@pytest.mark.slow
def test_demo_in_a_real_window_with_photos(greengrocer, backbone):
    save_scenes(greengrocer.folder / "photos/Bananen", "banana", [1])
    save_scenes(greengrocer.folder / "photos/Dragon eggs", "kiwifruit", [1])
    save_scenes(greengrocer.folder / "photos", "tomato", [1])
    del greengrocer.environment["QT_QPA_PLATFORM"]
    (played,) = greengrocer.json(
        "demo", "--photos", "photos", "--shoppers", "3", before=("xvfb-run", "-a", greengrocer.program)
    )
    assert {shopper["code"] for shopper in played["shoppers"]} == {"00202", "01001", "00109"}


@pytest.mark.slow
def test_a_new_pin_keeps_the_role_of_a_name_that_is_typed_with_a_space(greengrocer, store):
    set_pin(store, "1234")
    set_pin(store, "1234", Person("Kim", Role.MANAGER))
    (result,) = greengrocer.json("pin", "--name", "Kim ", "--store", store.folder, typed="5678")
    assert (result["name"], result["role"]) == ("Kim", "manager")
