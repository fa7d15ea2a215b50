"""The commands that teach and recognise."""

import csv
import http.server
import threading

import pytest
from PIL import Image

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.from_sales import learn_from_sales
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, CARROT, PRICE_LIST_ROWS
from testkit.sales import sell


@pytest.mark.slow
def test_teach_recognize_evaluate_forget(greengrocer, backbone):
    greengrocer.init_with_products(PRICE_LIST_ROWS)
    save_scenes(greengrocer.folder / "teach/9", "pineapple", range(2))
    (photo,) = save_scenes(greengrocer.folder / "test/9", "pineapple", [7])
    save_scenes(greengrocer.folder / "test/Apples", "apple", [7])
    save_scenes(greengrocer.folder / "test/Avocado", "banana", [7])
    assert greengrocer.json("teach", "teach")[0]["added"] == 2

    (seen,) = greengrocer.json("recognize", photo)
    assert seen.keys() == {"photo", "suggestions", "tiles", "unsure", "bag", "mixed", "ingredients"}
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
    listed = greengrocer.json("catalog", "list")
    assert {row["code"]: row["photos"] for row in listed if row["photos"]} == {APPLE.code: 1}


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
    greengrocer.init_with_products(f"{code},{name},1.99,kg" for code, name in enumerate(names, 1))
    for name in names:
        folder = greengrocer.folder / "five" / name
        folder.mkdir(parents=True)
        photos = sorted((grocery / "train" / name).iterdir())
        for photo in photos[:: len(photos) // 5][:5]:
            (folder / photo.name).symlink_to(photo)
    assert greengrocer.json("teach", "five")[0]["added"] == 405
    (scores,) = greengrocer.json("evaluate", grocery / "val")
    assert scores["top1"] > 0.84
    assert scores["top4"] > 0.96
