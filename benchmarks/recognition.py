"""Prints the table of recognition figures, measured with default settings through the command line.

Each figure is given as served, and then for the first network alone. Sections whose photos are missing are left out.
"""

import csv
import random
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from statistics import mean, median

from benchmarks.cli_store import CliStore, create_large_store, link_photos
from benchmarks.data import BAG_PRODUCTS, grocery_classes, plu_names, products_named
from benchmarks.harness import Rows, percent, run_sections
from hardware.printers.driver import PngFolderPrinter
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.kinds.table import all_kinds
from kiosk.cli.common import open_second_network
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos, photos_by_subfolder
from kiosk.recognition.from_sales import learn_from_sales
from kiosk.recognition.live_model import live_version
from kiosk.runtime.checkout import Checkout
from kiosk.runtime.inference import InferenceWorker, ModelUpdater
from kiosk.runtime.supervisor import Supervisor
from kiosk.selling.events import RecognitionResult, Sale, Sell
from kiosk.selling.pricing import Load, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store
from models.backbone import Backbone
from models.images import load_photo
from models.siglip.install import install

DRAWS = 3
FEW_PHOTOS = 5
CALIBRATION_BINS = 10
RIGHT_SALES = 16  # of each fruit
WRONG_SALES = 4
TIMED_RUNS = 5
SHOP_SETS = ("plate/test", "tray", "greens", "bags/test-bagged", "more-bags/bagged")

Results = list[dict]  # the output of `recognize`


def photos_by_name(folder: Path) -> dict[str, list[Path]]:
    return {subfolder.name: photos for subfolder, photos in photos_by_subfolder(folder).items()}


def true_name(result: dict) -> str:
    """Return the label of a photo in the output of `recognize`, which is its folder's name."""
    return Path(result["photo"]).parent.name


def both_ways(measure: Callable[[bool], str]) -> str:
    """Return a figure as served, and for the first network alone."""
    return f"{measure(True)}; alone {measure(False)}"


def product_accuracy(results: Results) -> str:
    """Return how often the very product is the first suggestion, and among the four."""
    suggested = [[suggestion["name"] for suggestion in result["suggestions"]] for result in results]
    hits = [[name == true_name(result) for name in names] for names, result in zip(suggested, results, strict=True)]
    return percent(mean(hit[0] for hit in hits), mean(any(hit) for hit in hits))


def measure_products(stores: list[CliStore], photos: Path) -> str:
    """Return the accuracy over all these stores, both ways."""

    def measure(second_network: bool) -> str:
        results = []
        for store in stores:
            results += store.run("recognize", photos, second_network=second_network)
        return f"{product_accuracy(results)} (calibration error {percent(calibration_error(results))})"

    return both_ways(measure)


class TileScorer:
    """Scores a store's tiles. `right_names` has the names of the products that count as right for each label."""

    def __init__(self, store: CliStore, right_names: Mapping[str, Collection[str]]) -> None:
        self._name_of = {product["code"]: product["name"] for product in store.run("catalog", "list")}
        self._right_names = right_names

    def hits(self, result: dict) -> list[bool]:
        """Return whether each product on the tiles is right, in their order."""
        right = self._right_names[true_name(result)]
        return [self._name_of[code] in right for tile in result["tiles"] for code in tile]

    def accuracy(self, results: Results) -> str:
        hits = [self.hits(result) for result in results]
        return percent(mean(hit[0] for hit in hits), mean(any(hit) for hit in hits))

    def sureness(self, results: Results) -> str:
        sure = [result for result in results if not result["unsure"]]
        wrong = mean(not any(self.hits(result)) for result in sure)
        return f"{percent(wrong)} of the {percent(len(sure) / len(results))} that are sure"


def shop_answers(data: Path) -> dict[str, list[str]]:
    """Return the names of the products of `shop` that count as right for each folder of photos."""
    with (data / "shop/right-answers.csv").open(encoding="utf-8-sig") as file:
        return {row["folder"]: row["products"].split(";") for row in csv.DictReader(file)}


def unsure_share(store: CliStore, photos: Path) -> str:
    def measure(second_network: bool) -> str:
        return percent(
            mean(result["unsure"] for result in store.run("recognize", photos, second_network=second_network))
        )

    return both_ways(measure)


def shop_accuracy(store: CliStore, data: Path) -> Rows:
    """Measure a store that sells the products of `shop` on each set of photos."""
    scorer = TileScorer(store, shop_answers(data))
    served = []
    alone = []
    for name in SHOP_SETS:
        served.append(store.run("recognize", data / name))
        alone.append(store.run("recognize", data / name, second_network=False))
        yield f"`shop`: `{name}`", f"{scorer.accuracy(served[-1])}; alone {scorer.accuracy(alone[-1])}"
    sureness = [scorer.sureness(list(chain.from_iterable(results))) for results in (served, alone)]
    yield "Sure answers whose tiles lack the goods", "; alone ".join(sureness)


def shop(data: Path, scratch: Path) -> Rows:
    """Measure accuracy among the 304 products of `shop`, from their names alone."""
    store = CliStore.create_shop(scratch / "shop", data)
    yield from shop_accuracy(store, data)
    for name in ("plate/not-produce", "hands"):
        yield f"`shop`, not sure: `{name}`", unsure_share(store, data / name)

    bagged = find_photos(data / "more-bags/bagged/banana")[:9]
    store.run("teach", link_photos(scratch / "photos", {"香蕉": bagged}))
    results = store.run("recognize", data / "plate/test/banana")
    first_count = sum(result["suggestions"][0]["name"] == "香蕉" for result in results)
    yield "香蕉, taught only in bags, is first for loose bananas", f"{first_count} of {len(results)}"


def european(data: Path, scratch: Path) -> Rows:
    """Measure accuracy among all names of the PLU list, which has dozens of apples and pears."""
    store = CliStore.create(scratch / "plu", products_named(plu_names(data)))
    listed = store.run("catalog", "list")
    right_names = {}
    for label in shop_answers(data):
        kinds = ["orange", "mandarin"] if label == "orange" else [match_kind(label, "en").family]
        right_names[label] = {row["name"] for row in listed if row["kind"] and all_kinds()[row["kind"]].family in kinds}
    scorer = TileScorer(store, right_names)
    for name in ("plate/test", "bags/test-bagged"):
        yield f"{len(listed):,} PLU names: `{name}`", scorer.accuracy(store.run("recognize", data / name))


def sales(data: Path, scratch: Path, model: Path | None = None) -> Rows:
    """Measure accuracy in `shop` on bagged fruit, after it has learned from a few sales."""
    answers = shop_answers(data)

    def measure(second_network: bool) -> str:
        results = []
        for seed in range(DRAWS):
            cli_store = CliStore.create_shop(scratch / f"sales-{seed}-{second_network}", data).use_model(model)
            with closing(Store(cli_store.folder)) as store:
                sell(store, draw_sales(data, read_products(store), answers, random.Random(seed)), scratch)
                second = open_second_network(store) if second_network else None
                backbone = Backbone(live_version(store), threads=1)
                learn_from_sales(Fitter(store, backbone, second), wait=timedelta(0))
            results += cli_store.run("recognize", data / "bags/test-bagged", second_network=second_network)
        return TileScorer(cli_store, answers).accuracy(results)

    yield f"`shop` after 20 sales a fruit, a fifth keyed wrongly, {DRAWS} draws: `bags/test-bagged`", both_ways(measure)


def dishes(data: Path, scratch: Path, model: Path | None = None) -> Rows:
    """Measure accuracy on ten dishes, from their names alone."""
    store = CliStore.create(scratch / "dishes", products_named(list(photos_by_name(data / "dishes/test"))))
    yield "`dishes` by names", measure_products([store.use_model(model)], data / "dishes/test")


def grocery_names(data: Path, scratch: Path, model: Path | None = None) -> Rows:
    """Measure accuracy on the produce of `grocery`, from its names alone."""
    names = [row["name"] for row in grocery_classes(data) if row["produce"] == "yes"]
    test = photos_by_name(data / "grocery/test")
    photos = link_photos(scratch / "photos", {name: test[name] for name in names})
    # With other codes, a model's own photos count for none of these products.
    products = [replace(product, code=f"9{product.code:0>3}") for product in products_named(names)]
    store = CliStore.create(scratch / "untaught", products).use_model(model)
    yield "`grocery`'s 50 produce classes by names", measure_products([store], photos)


def grocery(data: Path, scratch: Path) -> Rows:
    """Measure accuracy on the `grocery` set with all its photos, and with five."""
    products = products_named([row["name"] for row in grocery_classes(data)])
    test_folder = data / "grocery/test"
    taught = CliStore.create(scratch / "taught", products)
    seconds, _ = taught.measure("teach", data / "grocery/train")
    yield "Teaching the 2,640 photos of `grocery`", f"{seconds:.0f} s"
    yield "`grocery`, 81 classes, taught", measure_products([taught], test_folder)

    stores = []
    for seed in range(DRAWS):
        rng = random.Random(seed)
        few = {name: rng.sample(photos, FEW_PHOTOS) for name, photos in photos_by_name(data / "grocery/train").items()}
        stores.append(CliStore.create(scratch / f"five{seed}", products))
        stores[-1].run("teach", link_photos(scratch / "photos", few))
    yield f"The same, 5 photos a class, mean of {DRAWS} draws", measure_products(stores, test_folder)


def calibration_error(results: list[dict]) -> float:
    """Return the expected calibration error of the first suggestions in the output of `recognize`."""
    overconfidence = Counter()
    for result in results:
        first = result["suggestions"][0]
        bin_index = min(CALIBRATION_BINS - 1, int(CALIBRATION_BINS * first["probability"]))
        outcome = 1 if first["name"] == true_name(result) else 0
        overconfidence[bin_index] += first["probability"] - outcome
    return sum(abs(total) for total in overconfidence.values()) / len(results)


def draw_sales(
    data: Path, products: list[Product], answers: Mapping[str, list[str]], rng: random.Random
) -> list[tuple[Path, Product]]:
    """Return photos of bagged fruit in random order, each with the product that the shopper chooses."""
    drawn = []
    for fruit in BAG_PRODUCTS:
        right = rng.choice([product for product in products if product.name in answers[fruit]])
        wrong = [product for product in products if product.name not in answers[fruit] and product.per is not Per.EACH]
        choices = [right] * RIGHT_SALES + rng.choices(wrong, k=WRONG_SALES)
        photos = rng.sample(find_photos(data / "bags/train-bagged" / fruit), len(choices))
        drawn += zip(photos, choices, strict=True)
    return rng.sample(drawn, len(drawn))


def sell(store: Store, choices: list[tuple[Path, Product]], labels_folder: Path) -> None:
    """Record each sale with its photo, through the kiosk's own checkout."""
    checkout = Checkout(store, PngFolderPrinter(labels_folder), lambda _event: None)
    supervisor = Supervisor(store)
    checkout.start(supervisor)
    for photo, product in choices:
        quote = price(store.settings.rules, product, Load(Decimal("0.500")))
        recognition = RecognitionResult(ranking=(), photo=load_photo(photo))
        checkout.fulfil(Sell(Sale(sale_seq=0, product=product, quote=quote, language="en", recognition=recognition)))
    supervisor.stop()  # which saves the last photos


def plate(data: Path, scratch: Path) -> Rows:
    """Measure accuracy on the `plate` set, and how often things that are not produce give "not sure"."""
    store = CliStore.create(scratch / "plate", products_named(list(photos_by_name(data / "plate/teach"))))
    store.run("teach", data / "plate/teach")
    yield "`plate`, 12 fruits taught from one specimen each", measure_products([store], data / "plate/test")
    for name in ("plate/test", "plate/not-produce", "hands"):
        yield f"That store, not sure: `{name}`", unsure_share(store, data / name)


def names(data: Path, scratch: Path) -> Rows:
    """Measure how many names of the IFPS list of PLU codes are matched to a kind."""
    products = CliStore.create(scratch / "ifps", products_named(plu_names(data))).run("catalog", "list")
    matched = mean(bool(product["kind"]) for product in products)
    yield f"IFPS PLU names that find a kind, of {len(products):,}", percent(matched)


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
        first, both = zip(*time_teaching(store, folders), strict=True)
        yield (
            "Five more photos, from starting `teach` until a running kiosk offers by them: the first network; both",
            f"{median(first):.2f}; {median(both):.2f} s",
        )


def time_teaching(cli_store: CliStore, folders: list[Path]) -> Iterator[tuple[float, float]]:
    """Teach each folder, and yield the seconds until a kiosk has loaded the result for its first network, and both."""
    inference = InferenceWorker(None, lambda _event: None)

    def count_first() -> float:
        return inference.recogniser.classifier.lda.photos.sum()

    def count_second() -> float:
        second_network = inference.recogniser and inference.recogniser.second_network
        return second_network.classifier.lda.photos.sum() if second_network else 0

    def wait_for(count_photos: Callable[[], float], expected: float) -> float:
        while count_photos() < expected:
            time.sleep(0.005)
        return time.perf_counter()

    with closing(Store(cli_store.folder)) as store, ThreadPoolExecutor(1) as pool:
        supervisor = Supervisor(store)
        ModelUpdater(store, inference, lambda: False).start(supervisor)
        wait_for(count_second, 1)
        for folder in folders:
            time.sleep(2)  # until the updater is idle
            expected = count_second() + FEW_PHOTOS
            start = time.perf_counter()
            teaching = pool.submit(cli_store.run, "teach", folder)
            yield wait_for(count_first, expected) - start, wait_for(count_second, expected) - start
            teaching.result()
        supervisor.stop()


def speed(data: Path, scratch: Path) -> Rows:
    """Compare the time from frame to suggestions with that of the fastest OpenVINO configuration."""
    from benchmarks.speed import OURS, measure  # late, as it loads torch and OpenVINO

    times = {name: median(rounds) for name, rounds in measure().items()}
    peer = min((name for name in times if name.startswith("OpenVINO")), key=times.get)
    yield f"Frame to suggestions, against {peer}", f"{times[OURS]:.1f} ms, {times[peer] / times[OURS]:.2f}× its speed"


if __name__ == "__main__":
    install()
    sections = {shop: "shop", sales: "shop", european: "../catalogs", dishes: "dishes", plate: "plate"}
    sections |= {grocery_names: "grocery", grocery: "grocery"}
    run_sections(__doc__, sections | {names: "../catalogs", growth: "grocery", speed: "."})
