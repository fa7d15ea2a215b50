"""Prints the table of recognition figures: default settings, through the command line.

Rows whose photos are missing are left out.
"""

import csv
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from statistics import mean, median

from benchmarks.cli_store import CliStore, create_large_store, link_photos
from benchmarks.data import BAG_PRODUCTS, grocery_classes, products_named
from benchmarks.harness import Rows, percent, run_sections, top1_and_top4
from hardware.printers.driver import PngFolderPrinter
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos, photos_by_subfolder
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.runtime.checkout import Checkout
from kiosk.runtime.inference import InferenceWorker, ModelUpdater
from kiosk.runtime.supervisor import Supervisor
from kiosk.selling.events import RecognitionResult, Sale, Sell
from kiosk.selling.pricing import Load, price
from kiosk.selling.product import Product
from kiosk.storage.store import Store
from models.backbone import Backbone
from models.images import decode_photo
from models.pretrained import pretrained_version

DRAWS = 3


def grocery(data: Path, scratch: Path) -> Rows:
    classes = grocery_classes(data)
    products = products_named([row["name"] for row in classes])
    produce = [each for each, row in zip(products, classes, strict=True) if row["produce"] == "yes"]
    train, test = (
        {folder.name: photos for folder, photos in photos_by_subfolder(data / "grocery" / part).items()}
        for part in ("train", "test")
    )

    full = CliStore.create(scratch / "full", products)
    seconds, _ = full.measure("teach", data / "grocery/train")
    yield "`grocery`, 81 classes: top-1 / top-4", top1_and_top4(*full.run("evaluate", data / "grocery/test"))
    seen = full.run("recognize", data / "grocery/test")
    firsts = [(each["suggestions"][0], Path(each["photo"]).parent.name) for each in seen]
    gaps = Counter()
    for tile, name in firsts:
        gaps[min(9, int(10 * tile["probability"]))] += tile["probability"] - (tile["name"] == name)
    yield (
        "Its first tile's expected calibration error, in ten bins",
        percent(sum(map(abs, gaps.values())) / len(firsts)),
    )
    yield "Teaching its 2,640 photos", f"{seconds:.0f} s"

    draws = []
    for seed in range(DRAWS):
        chance, shop = random.Random(seed), CliStore.create(scratch / f"five{seed}", products)
        shop.run(
            "teach", link_photos(scratch / "photos", {name: chance.sample(photos, 5) for name, photos in train.items()})
        )
        draws += shop.run("evaluate", data / "grocery/test")
    yield f"The same, 5 photos a class, mean of {DRAWS} draws", top1_and_top4(*draws)

    newcomers = []
    for name, photos in train.items():
        shop = full.copy(scratch / "newcomer")
        shop.run("forget", name)
        shop.run("teach", link_photos(scratch / "photos", {name: random.Random(0).sample(photos, 5)}))
        newcomers += shop.run("evaluate", data / "grocery/test" / name)
    yield "One 5-photo product among fully taught ones, each in turn: its top-1 / top-4", top1_and_top4(*newcomers)

    produce_photos = link_photos(scratch / "photos", {each.name: test[each.name] for each in produce})
    untaught = CliStore.create(scratch / "names", produce)
    yield (
        "The 50 produce classes from their names alone: top-1 / top-4",
        top1_and_top4(*untaught.run("evaluate", produce_photos)),
    )

    if (data / "bags").is_dir():
        full.run("forget", *(each.code for each in products if each not in produce))
        full.run("catalog", "import", "--replace", full.write_price_list(produce))
        yield from bags(data, scratch, full, produce)


def bag_scores(shop: CliStore, data: Path, folder: str) -> dict:
    """Any variety of the fruit counts as right."""
    fruit_of = {row["name"]: row["coarse"].lower() for row in grocery_classes(data)}
    seen = shop.run("recognize", data / "bags" / folder)
    right = [
        [fruit_of[tile["name"]] == Path(each["photo"]).parent.name for tile in each["suggestions"]] for each in seen
    ]
    top1, top4 = (mean(any(tiles[:count]) for tiles in right) for count in (1, 4))
    return {"photos": len(seen), "top1": top1, "top4": top4, "bag": mean(each["bag"] for each in seen)}


def bags(data: Path, scratch: Path, taught: CliStore, produce: list[Product]) -> Rows:
    bagged, loose = bag_scores(taught, data, "test-bagged"), bag_scores(taught, data, "test-loose")
    yield "`bags/test-bagged` among the 50, no bagged photo taught: top-1 / top-4", top1_and_top4(bagged)
    yield "A bag is reported: `test-bagged` / `test-loose`", percent(bagged["bag"], loose["bag"])

    backbone, draws = Backbone(pretrained_version(), threads=1), []
    for seed in range(DRAWS):
        chance, shop = random.Random(seed), taught.copy(scratch / "sales")
        prices = chance.sample([each.price for each in produce], len(produce))
        priced = {
            each.name: Product(each.code, each.name, amount, each.per)
            for each, amount in zip(produce, prices, strict=True)
        }
        shop.run("catalog", "import", "--accept-leaps", shop.write_price_list(list(priced.values())))
        visits = []
        for fruit, name in BAG_PRODUCTS.items():
            keys = [name] * 16 + chance.choices([other for other in priced if other != name], k=4)
            visits += zip(chance.sample(find_photos(data / "bags/train-bagged" / fruit), 20), keys, strict=True)
        with closing(Store(shop.folder)) as store:
            checkout = Checkout(store, PngFolderPrinter(scratch), lambda _: None)
            supervisor = Supervisor(store)
            checkout.start(supervisor)
            for photo, key in chance.sample(visits, len(visits)):
                quote = price(store.settings.rules, priced[key], Load(Decimal("0.500")))
                recognition = RecognitionResult((), False, False, "", decode_photo(photo.read_bytes()))
                checkout.fulfil(Sell(Sale(0, priced[key], quote, "en", (), recognition, None)))
            supervisor.stop()  # which saves the last photos
            learn_from_sales(Fitter(store, backbone), wait=timedelta(0))
        draws.append(bag_scores(shop, data, "test-bagged"))
    each_draw = percent(*(each["top1"] for each in draws))
    yield (
        "The same after 20 sales a fruit, a fifth keyed wrongly: top-1 / top-4",
        f"{top1_and_top4(*draws)} (draws: {each_draw})",
    )


def plate(data: Path, scratch: Path) -> Rows:
    shop = CliStore.create(
        scratch / "plate", products_named([each.name for each in photos_by_subfolder(data / "plate/teach")])
    )
    shop.run("teach", data / "plate/teach")
    (scores,) = shop.run("evaluate", data / "plate/test")
    rejected = mean(each["unsure"] for each in shop.run("recognize", data / "plate/not-produce"))
    yield "`plate`: top-1 / top-4", top1_and_top4(scores)
    yield "`plate`, not sure: `not-produce` / `test`", percent(rejected, scores["unsure"])


def names(data: Path, scratch: Path) -> Rows:
    with (data.parent / "catalogs/ifps-plu-names.csv").open(encoding="utf-8") as file:
        listed = [row["Name"] for row in csv.DictReader(file) if "Retailer" not in row["Name"]]
    found = CliStore.create(scratch / "ifps", products_named(listed)).run("catalog", "list")
    yield f"IFPS PLU names that find a kind, of {len(listed):,}", percent(mean(bool(each["kind"]) for each in found))


def growth(data: Path, scratch: Path) -> Rows:
    photos = find_photos(data / "grocery/val")
    for stored in 2_000, 20_000, 200_000:
        shop = create_large_store(scratch / f"crowded{stored}", stored)
        runs = [shop.measure("recognize", photos[0]) for _ in range(5)]
        seconds, megabytes = map(median, zip(*runs, strict=True))
        yield (
            f"`recognize` of one photo, 500 products, {stored:,} photos stored",
            f"{seconds:.2f} s, {megabytes:.0f} MB",
        )
        lessons = [link_photos(scratch / f"lesson{start}", {"1": photos[start::50][:5]}) for start in range(5)]
        seconds = median(until_offered(shop, lessons))
        yield "Five more photos, from starting `teach` until a running kiosk offers by them", f"{seconds:.2f} s"


def until_offered(shop: CliStore, lessons: list[Path]) -> Iterator[float]:
    lookout = InferenceWorker(None, lambda _: None)

    def photos_known() -> float:
        time.sleep(0.005)
        return lookout.recogniser.classifier.photos.sum() if lookout.recogniser else 0

    with closing(Store(shop.folder)) as store:
        supervisor = Supervisor(store)
        ModelUpdater(store, lookout, lambda: False).start(supervisor)
        for lesson in lessons:
            time.sleep(2)
            before, start = photos_known(), time.perf_counter()
            shop.run("teach", lesson)
            while photos_known() < before + 5:
                pass
            yield time.perf_counter() - start
        supervisor.stop()


def speed(data: Path, scratch: Path) -> Rows:
    from benchmarks.speed import OURS, measure

    times = {name: median(rounds) for name, rounds in measure().items()}
    peer = min((name for name in times if name.startswith("OpenVINO")), key=times.get)
    yield f"Frame to suggestions, against {peer}", f"{times[OURS]:.1f} ms, {times[peer] / times[OURS]:.2f}× its speed"


if __name__ == "__main__":
    run_sections(__doc__, {grocery: "grocery", plate: "plate", names: "../catalogs", growth: "grocery", speed: "."})
