"""Prints the figures of the mixed-platter warning and the ingredient head. Test photos are only scored."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import products_named
from benchmarks.harness import Rows, percent, run_sections, top1_and_top4
from benchmarks.papers import dishes, meals, mixed, read_rows
from benchmarks.recognition import photos_by_name, shop_answers
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos, photos_by_subfolder
from kiosk.storage.store import Store
from models.heads.hashing import PhotoHasher
from models.images import load_photo
from models.siglip.install import install

FRESH_PRODUCE = {"avocado", "banana", "carrot", "courgette", "potato", "sweet potato", "tomato"}  # among mixed's labels
SINGLE_SETS = "plate/test", "tray", "bags/test-loose", "bags/test-bagged", "more-bags"
TIMING_ROUNDS = 200


def warning(data: Path, scratch: Path) -> Rows:
    """Measure how often `shop` warns of mixed and of single goods: by names, and after teaching and training."""
    mixed_photos = {"test": [], "train": []}
    for row in read_rows(data / "mixed/labels.csv"):
        if len(FRESH_PRODUCE.intersection(row["labels"].split(";"))) > 1:
            mixed_photos[row["split"]].append(data / "mixed" / row["photo"])
    photo_sets = {f"`mixed`, {split}": photos for split, photos in mixed_photos.items()}
    photo_sets |= {f"`{name}`": find_photos(data / name) for name in SINGLE_SETS}
    yield "Warned of", " / ".join(f"{name} ({len(photos)})" for name, photos in photo_sets.items())

    store = CliStore.create_shop(scratch / "shop", data)

    def warning_rates(second_network: bool) -> str:
        rates = []
        for photos in photo_sets.values():
            results = store.run("recognize", *photos, second_network=second_network)
            rates.append(fmean(bool(result["mixed"]) for result in results))
        return percent(*rates)

    yield "By names", warning_rates(second_network=True)
    answers = shop_answers(data)
    taught = {answers[name][0]: photos for name, photos in photos_by_name(data / "plate/teach").items()}
    store.run("teach", link_photos(scratch / "photos", taught))
    store.run("train")
    yield "After teaching `plate/teach` and training", warning_rates(second_network=True)
    yield "The same store without the second network", warning_rates(second_network=False)


def kiosk(data: Path, scratch: Path) -> Rows:
    """Measure, with one seed, what the heads gain and cost in a store that sells dishes."""
    dish_names = [folder.name for folder in photos_by_subfolder(data / "dishes/train")]
    store = CliStore.create(scratch / "deli", products_named([*dish_names, "apple", "banana", "carrot", "leek"]))

    def accuracy() -> str:
        return top1_and_top4(*store.run("evaluate", data / "dishes/test"))

    store.run("teach", data / "dishes/train")
    yield "`dishes` at the kiosk, top-1 / top-4: only taught", accuracy()
    (result,) = store.run("train", data / "dishes/train", "--layers=classifier")
    store.run("model", "use", result["version"], "--force")
    yield "After `train --layers classifier`", accuracy()

    photo = find_photos(data / "dishes/test")[0]
    store.run("similar", photo)  # the first search makes the index
    runs = [store.measure("similar", photo) for _ in range(3)]
    yield "`similar`, among its 700 photos", f"{median(seconds for seconds, _megabytes in runs):.1f} s"
    yield "A frame, without and with all heads", time_frame(store.folder, photo)


def time_frame(store_folder: Path, photo: Path) -> str:
    """Return the time to recognise a photo without any head, and with every head."""
    with closing(Store(store_folder)) as store:
        recogniser = Fitter.for_live_model(store).build_recogniser()
    headless = replace(recogniser, warns_of_mixed=False, ingredient_detector=None)
    hasher = PhotoHasher(recogniser.backbone)
    pixels = load_photo(photo)

    def run_every_head() -> None:
        embedding = recogniser.backbone.embed(pixels)
        headless.rank(embedding)
        recogniser.mixed_detector.detect(embedding.grid)
        recogniser.ingredient_detector.predict(embedding)
        hasher.compute_codes(embedding)

    without, with_heads = median_milliseconds(lambda: headless.recognise(pixels), run_every_head)
    return f"{without:.1f} ms, {with_heads:.1f} ms: +{with_heads / without - 1:.0%}"


def median_milliseconds(*functions: Callable[[], object]) -> list[float]:
    """Return each function's median time. They run in turn, so that the machine's changing speed affects all alike."""
    timings = [[] for _ in functions]
    for _ in range(TIMING_ROUNDS):
        for function, milliseconds in zip(functions, timings, strict=True):
            start = time.perf_counter()
            function()
            milliseconds.append(1000 * (time.perf_counter() - start))
    return [median(milliseconds) for milliseconds in timings]


if __name__ == "__main__":
    install()
    run_sections(__doc__, {warning: "mixed", mixed: "mixed", meals: "meals", dishes: "dishes", kiosk: "dishes"})
