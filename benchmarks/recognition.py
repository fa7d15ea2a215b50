"""Prints the table of recognition figures, measured with default settings through the command line.

Sections whose photos are missing are left out.
"""

import csv
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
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
from models.images import load_photo
from models.pretrained import pretrained_version

DRAWS = 3
FEW_PHOTOS = 5
CALIBRATION_BINS = 10
RIGHT_SALES = 16  # of each fruit
WRONG_SALES = 4
TIMED_RUNS = 5


def photos_by_name(folder: Path) -> dict[str, list[Path]]:
    return {subfolder.name: photos for subfolder, photos in photos_by_subfolder(folder).items()}


def true_name(result: dict) -> str:
    """Return the label of a photo in the output of `recognize`, which is its folder's name."""
    return Path(result["photo"]).parent.name


def grocery(data: Path, scratch: Path) -> Rows:
    """Measure accuracy on the `grocery` set with all photos, with five and with none, and then in bags."""
    classes = grocery_classes(data)
    products = products_named([row["name"] for row in classes])
    produce = [product for product, row in zip(products, classes, strict=True) if row["produce"] == "yes"]
    train = photos_by_name(data / "grocery/train")
    test_folder = data / "grocery/test"
    test = photos_by_name(test_folder)

    taught = CliStore.create(scratch / "taught", products)
    seconds, _ = taught.measure("teach", data / "grocery/train")
    yield "`grocery`, 81 classes: top-1 / top-4", top1_and_top4(*taught.run("evaluate", test_folder))
    error = calibration_error(taught.run("recognize", test_folder))
    yield "Its first tile's expected calibration error, in ten bins", percent(error)
    yield "Teaching its 2,640 photos", f"{seconds:.0f} s"

    evaluations = []
    for seed in range(DRAWS):
        rng = random.Random(seed)
        store = CliStore.create(scratch / f"five{seed}", products)
        few = {name: rng.sample(photos, FEW_PHOTOS) for name, photos in train.items()}
        store.run("teach", link_photos(scratch / "photos", few))
        evaluations += store.run("evaluate", test_folder)
    yield f"The same, 5 photos a class, mean of {DRAWS} draws", top1_and_top4(*evaluations)

    evaluations = []
    for name, photos in train.items():
        store = taught.copy(scratch / "newcomer")
        store.run("forget", name)
        store.run("teach", link_photos(scratch / "photos", {name: random.Random(0).sample(photos, FEW_PHOTOS)}))
        evaluations += store.run("evaluate", test_folder / name)
    yield "One 5-photo product among fully taught ones, each in turn: its top-1 / top-4", top1_and_top4(*evaluations)

    produce_photos = link_photos(scratch / "photos", {product.name: test[product.name] for product in produce})
    evaluations = CliStore.create(scratch / "untaught", produce).run("evaluate", produce_photos)
    yield "The 50 produce classes from their names alone: top-1 / top-4", top1_and_top4(*evaluations)

    if (data / "bags").is_dir():
        taught.run("forget", *(product.code for product in products if product not in produce))
        taught.run("catalog", "import", "--replace", taught.write_price_list(produce))
        yield from bags(data, scratch, taught, produce)


def calibration_error(results: list[dict]) -> float:
    """Return the expected calibration error of the first suggestions in the output of `recognize`."""
    overconfidence = Counter()
    for result in results:
        first = result["suggestions"][0]
        bin_index = min(CALIBRATION_BINS - 1, int(CALIBRATION_BINS * first["probability"]))
        outcome = 1 if first["name"] == true_name(result) else 0
        overconfidence[bin_index] += first["probability"] - outcome
    return sum(abs(total) for total in overconfidence.values()) / len(results)


def bag_scores(store: CliStore, data: Path, folder: str) -> dict:
    """Score a store on a folder of the `bags` set. Any variety of the fruit counts as right."""
    fruit_of = {row["name"]: row["coarse"].lower() for row in grocery_classes(data)}
    results = store.run("recognize", data / "bags" / folder)
    hits = []
    for result in results:
        hits.append([fruit_of[tile["name"]] == true_name(result) for tile in result["suggestions"]])
    return {
        "photos": len(results),
        "top1": mean(tiles[0] for tiles in hits),
        "top4": mean(any(tiles) for tiles in hits),
        "bag": mean(result["bag"] for result in results),
    }


def bags(data: Path, scratch: Path, taught: CliStore, produce: list[Product]) -> Rows:
    """Measure accuracy on bagged fruit, before and after learning from sales."""
    bagged = bag_scores(taught, data, "test-bagged")
    loose = bag_scores(taught, data, "test-loose")
    yield "`bags/test-bagged` among the 50, no bagged photo taught: top-1 / top-4", top1_and_top4(bagged)
    yield "A bag is reported: `test-bagged` / `test-loose`", percent(bagged["bag"], loose["bag"])

    backbone = Backbone(pretrained_version(), threads=1)
    draws = []
    for seed in range(DRAWS):
        rng = random.Random(seed)
        cli_store = taught.copy(scratch / "sales")
        prices = rng.sample([product.price for product in produce], len(produce))
        repriced = [replace(product, price=amount) for product, amount in zip(produce, prices, strict=True)]
        cli_store.run("catalog", "import", "--accept-leaps", cli_store.write_price_list(repriced))
        with closing(Store(cli_store.folder)) as store:
            sell(store, draw_sales(data, repriced, rng), labels_folder=scratch)
            learn_from_sales(Fitter(store, backbone), wait=timedelta(0))
        draws.append(bag_scores(cli_store, data, "test-bagged"))
    top1_by_draw = percent(*(draw["top1"] for draw in draws))
    yield (
        "The same after 20 sales a fruit, a fifth keyed wrongly: top-1 / top-4",
        f"{top1_and_top4(*draws)} (draws: {top1_by_draw})",
    )


def draw_sales(data: Path, products: list[Product], rng: random.Random) -> list[tuple[Path, Product]]:
    """Return photos of bagged fruit in random order, each with the product that the shopper chooses."""
    sales = []
    for fruit, name in BAG_PRODUCTS.items():
        right = [product for product in products if product.name == name]
        wrong = [product for product in products if product.name != name]
        choices = right * RIGHT_SALES + rng.choices(wrong, k=WRONG_SALES)
        photos = rng.sample(find_photos(data / "bags/train-bagged" / fruit), len(choices))
        sales += zip(photos, choices, strict=True)
    return rng.sample(sales, len(sales))


def sell(store: Store, sales: list[tuple[Path, Product]], labels_folder: Path) -> None:
    """Record each sale with its photo, through the kiosk's own checkout."""
    checkout = Checkout(store, PngFolderPrinter(labels_folder), lambda _event: None)
    supervisor = Supervisor(store)
    checkout.start(supervisor)
    for photo, product in sales:
        quote = price(store.settings.rules, product, Load(Decimal("0.500")))
        recognition = RecognitionResult(ranking=(), photo=load_photo(photo))
        checkout.fulfil(Sell(Sale(sale_seq=0, product=product, quote=quote, language="en", recognition=recognition)))
    supervisor.stop()  # which saves the last photos


def plate(data: Path, scratch: Path) -> Rows:
    """Measure accuracy on the `plate` set, and how often things that are not produce give "not sure"."""
    store = CliStore.create(scratch / "plate", products_named(list(photos_by_name(data / "plate/teach"))))
    store.run("teach", data / "plate/teach")
    (evaluation,) = store.run("evaluate", data / "plate/test")
    rejected = mean(result["unsure"] for result in store.run("recognize", data / "plate/not-produce"))
    yield "`plate`: top-1 / top-4", top1_and_top4(evaluation)
    yield "`plate`, not sure: `not-produce` / `test`", percent(rejected, evaluation["unsure"])


def names(data: Path, scratch: Path) -> Rows:
    """Measure how many names of the IFPS list of PLU codes are matched to a kind."""
    with (data.parent / "catalogs/ifps-plu-names.csv").open(encoding="utf-8") as file:
        plu_names = [row["Name"] for row in csv.DictReader(file) if "Retailer" not in row["Name"]]
    products = CliStore.create(scratch / "ifps", products_named(plu_names)).run("catalog", "list")
    matched = mean(bool(product["kind"]) for product in products)
    yield f"IFPS PLU names that find a kind, of {len(plu_names):,}", percent(matched)


def growth(data: Path, scratch: Path) -> Rows:
    """Measure how the time to recognise and to teach grows with the number of stored photos."""
    photos = find_photos(data / "grocery/val")
    for stored in (2_000, 20_000, 200_000):
        store = create_large_store(scratch / f"large{stored}", stored)
        seconds, megabytes = zip(*(store.measure("recognize", photos[0]) for _ in range(TIMED_RUNS)), strict=True)
        yield (
            f"`recognize` of one photo, 500 products, {stored:,} photos stored",
            f"{median(seconds):.2f} s, {median(megabytes):.0f} MB",
        )
        folders = [link_photos(scratch / f"new{run}", {"1": photos[run::50][:FEW_PHOTOS]}) for run in range(TIMED_RUNS)]
        delay = median(time_teaching(store, folders))
        yield "Five more photos, from starting `teach` until a running kiosk offers by them", f"{delay:.2f} s"


def time_teaching(cli_store: CliStore, folders: list[Path]) -> Iterator[float]:
    """Teach each folder, and yield the seconds until a kiosk's model updater has loaded the result."""
    inference = InferenceWorker(None, lambda _event: None)

    def count_loaded_photos() -> float:
        return inference.recogniser.classifier.photos.sum() if inference.recogniser else 0

    with closing(Store(cli_store.folder)) as store:
        supervisor = Supervisor(store)
        ModelUpdater(store, inference, lambda: False).start(supervisor)
        for folder in folders:
            time.sleep(2)  # until the updater is idle
            expected = count_loaded_photos() + FEW_PHOTOS
            start = time.perf_counter()
            cli_store.run("teach", folder)
            while count_loaded_photos() < expected:
                time.sleep(0.005)
            yield time.perf_counter() - start
        supervisor.stop()


def speed(data: Path, scratch: Path) -> Rows:
    """Compare the time from frame to suggestions with that of the fastest OpenVINO configuration."""
    from benchmarks.speed import OURS, measure  # late, as it loads torch and OpenVINO

    times = {name: median(rounds) for name, rounds in measure().items()}
    peer = min((name for name in times if name.startswith("OpenVINO")), key=times.get)
    yield f"Frame to suggestions, against {peer}", f"{times[OURS]:.1f} ms, {times[peer] / times[OURS]:.2f}× its speed"


if __name__ == "__main__":
    run_sections(__doc__, {grocery: "grocery", plate: "plate", names: "../catalogs", growth: "grocery", speed: "."})
