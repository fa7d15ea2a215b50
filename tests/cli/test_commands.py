import csv
import http.server
import threading
from decimal import Decimal

import pytest
from PIL import Image

from kiosk.learning.fitting import Fitter
from kiosk.learning.from_sales import learn_from_sales
from tests.helpers import APPLE, CARROT, save_scenes, scan, scene, sell

ROWS = ["4011,Bananas,5.32,kg", "00021,Apples,3.99,kg", "4046,Avocado,1.49,each", "9,[b]House special[/b],1,100g"]


@pytest.mark.slow
def test_catalog(greengrocer):
    imported = greengrocer.stock(ROWS)
    assert (imported["added"], imported["recognised"], imported["need_photos"]) == (4, 3, ["9"])
    listed = greengrocer.json("catalog", "list")
    assert [(each["code"], each["price"], each["per"]) for each in listed[:2]] == [
        ("9", "1.00", "100g"),
        ("00021", "3.99", "kg"),
    ]
    assert "[b]House special[/b]" in greengrocer("catalog", "list").stdout

    (greengrocer.folder / "bad.csv").write_text("code,price\n4011,1.00\n21,free\n")
    assert 'line 3: "free" is not a price' in greengrocer.refusal("catalog", "import", "bad.csv")
    assert "missing.csv: No such file" in greengrocer.refusal("catalog", "import", "missing.csv")
    assert "already holds a store" in greengrocer.refusal("init")
    assert greengrocer.json("catalog", "list") == listed
    assert greengrocer.json("catalog", "match", "9", "--kind", "韭菜")[0]["kind"] == "garlic-chive"


def test_options_may_come_first(greengrocer):
    assert "no store in" in greengrocer.refusal("sales", "report")
    assert greengrocer("--store", "elsewhere", "init").returncode == 0
    report = greengrocer("--json", "--store", "elsewhere", "sales", "report", "--from", "2030-01-01").stdout
    assert report.startswith('{"labels": 0, "total": "0.00"')


def test_label(greengrocer):
    greengrocer.stock(ROWS)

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


@pytest.mark.slow
@pytest.mark.slow
def test_teach_recognize_evaluate_forget(greengrocer, backbone):
    greengrocer.stock(ROWS)
    save_scenes(greengrocer.folder / "teach/9", "pineapple", range(2))
    (photo,) = save_scenes(greengrocer.folder / "test/9", "pineapple", [7])
    save_scenes(greengrocer.folder / "test/Apples", "apple", [7])
    save_scenes(greengrocer.folder / "test/Avocado", "banana", [7])
    assert greengrocer.json("teach", "teach")[0]["added"] == 2

    (seen,) = greengrocer.json("recognize", photo)
    assert seen.keys() == {"photo", "suggestions", "unsure", "bag", "mixed", "ingredients"}
    assert (seen["suggestions"][0]["code"], len(seen["suggestions"]), seen["unsure"]) == ("9", 4, False)
    (scores,) = greengrocer.json("evaluate", "test")
    assert (scores["photos"], scores["top1"], scores["top4"]) == (3, 2 / 3, 1)

    partly = greengrocer("recognize", "list.csv", photo)
    assert (partly.returncode, "House special" in partly.stdout) == (1, True)
    assert "list.csv: it is not a picture" in partly.stderr
    assert "runs on" in partly.stderr
    assert greengrocer.json("forget", "teach") == [{"forgotten": 2}]


@pytest.mark.slow
def test_staff_decide_on_doubtful_sales(greengrocer, store, backbone):
    for seed in range(2):
        sell(store, CARROT, scene("apple", seed))
    learn_from_sales(Fitter(store, backbone))
    greengrocer.environment["GREENGROCER_STORE"] = str(store.folder)
    first, second = greengrocer.json("doubtful", "list")
    assert (first["name"], Image.open(first["photo"]).format) == ("Carrots", "JPEG")
    greengrocer.json("doubtful", "accept", first["id"], "--product", "Apples")
    greengrocer.json("doubtful", "reject", second["id"])
    assert greengrocer.json("doubtful", "list") == []
    assert {each["code"]: each["photos"] for each in greengrocer.json("catalog", "list") if each["photos"]} == {
        APPLE.code: 1
    }


def test_a_real_store_sells_nothing_until_it_is_set_up_and_never_hosts_the_demo(greengrocer):
    greengrocer.stock(ROWS)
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
    assert [each["purpose"] for each in newest] == [None] * 5 + ["sample"]
    assert sum(Decimal(each["total"]) for each in newest[:5]) == Decimal(played["total"])
    names = {each["name"] for each in greengrocer.json("catalog", "list", "--store", folder)}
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
def test_a_mirror_that_fails_says_what_to_do(greengrocer):
    class Refuser(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

    with http.server.HTTPServer(("127.0.0.1", 0), Refuser) as mirror:
        threading.Thread(target=mirror.serve_forever).start()
        empty = str(greengrocer.folder / "empty")
        greengrocer.environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
            "HF_HUB_CACHE": empty,
            "GREENGROCER_CACHE": empty,
        }
        greengrocer.environment.pop("GREENGROCER_BACKBONE", None)
        try:
            message = greengrocer.refusal("demo", "--shoppers", "1")
        finally:
            mirror.shutdown()
    assert all(words in message for words in ("could not be downloaded", "403", "HF_ENDPOINT", "GREENGROCER_BACKBONE"))


@pytest.mark.slow
def test_five_real_photos_a_product(greengrocer, shared, backbone):
    grocery = shared / "data/grocery"
    with (grocery / "classes.csv").open() as file:
        names = [row["name"] for row in csv.DictReader(file)]
    greengrocer.stock(f"{code},{name},1.99,kg" for code, name in enumerate(names, 1))
    for name in names:
        (folder := greengrocer.folder / "five" / name).mkdir(parents=True)
        photos = sorted((grocery / "train" / name).iterdir())
        for photo in photos[:: len(photos) // 5][:5]:
            (folder / photo.name).symlink_to(photo)
    assert greengrocer.json("teach", "five")[0]["added"] == 405
    (scores,) = greengrocer.json("evaluate", grocery / "val")
    assert scores["top1"] > 0.84
    assert scores["top4"] > 0.96


@pytest.mark.slow
def test_leaps_and_bad_rows_on_the_command_line(greengrocer):
    greengrocer.stock(["1,Figs,39.80,kg", "2,Leek,2.00,kg"])
    (greengrocer.folder / "a.csv").write_text("code,price\n1,3.98\n2,2.20\n")
    (greengrocer.folder / "b.csv").write_text("code,price\n1,3.98\n2,2.20\n3,x\n")
    assert "--accept-leaps" in greengrocer.refusal("catalog", "import", "a.csv")
    assert "--accept-leaps" in greengrocer.refusal("catalog", "price", "Figs", "3.98")
    shown = greengrocer("catalog", "import", "a.csv", "--dry-run").stdout
    assert shown.startswith("! 1 Figs: price 39.80 -> 3.98 (a leap)\n~ 2 Leek: price 2.00 -> 2.20\n")
    (done,) = greengrocer.json("catalog", "import", "b.csv", "--skip-bad-rows")
    assert (done["changed"], done["held"]) == (1, [{"code": "1", "old": "39.80", "new": "3.98"}])
    assert [row["line"] for row in done["skipped"]] == [4]
    assert greengrocer.json("catalog", "import", "a.csv", "--accept-leaps")[0]["changed"] == 1
    assert greengrocer.json("catalog", "price", "Figs", "39.80", "--accept-leaps")[0]["price"] == "39.80"
    assert greengrocer.json("catalog", "export", "scale.txt", "--layout", "mgv")[0]["products"] == 2


@pytest.mark.slow
def test_a_price_list_s_own_words_a_dry_run_and_an_export(greengrocer):
    greengrocer.stock(["4011,Bananas,1.99,kg"])
    (greengrocer.folder / "till.csv").write_text(
        "Nr. intern;Text;VK brutto;ME\n4011;Bananas;2,19;kg\n7;Radieschen;0,99;Bd\n"
    )
    assert '--column "Nr. intern=code"' in greengrocer.refusal("catalog", "import", "till.csv")
    words = [
        "--unit",
        "Bd=each",
        *(f"--column={each}" for each in ("Nr. intern=code", "Text=name", "VK brutto=price", "ME=per")),
    ]
    shown = greengrocer("catalog", "import", "till.csv", "--dry-run", *words).stdout
    assert "~ 4011 Bananas: price 1.99 -> 2.19\n+ 7 Radieschen 0.99/Bd\n" in shown
    assert greengrocer.json("catalog", "import", "till.csv", *words)[0]["changed"] == 1
    assert greengrocer.json("catalog", "export", "out.xlsx")[0]["products"] == 2
    assert greengrocer.json("catalog", "import", "out.xlsx")[0]["unchanged"] == 2
    save_scenes(greengrocer.folder / "pictures", "banana", [1, 2])[0].rename(greengrocer.folder / "pictures/4011.jpg")
    (done,) = greengrocer.json("catalog", "pictures", "pictures")
    assert (done["pictures"], len(done["skipped"])) == (1, 1)
