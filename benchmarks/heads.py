"""Prints the table of the three heads' figures, as means of three seeds. Test photos are only scored."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import fmean, median

import numpy as np
from PIL import Image

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import products_named
from benchmarks.harness import Rows, run_sections, top1_and_top4
from benchmarks.papers import SEEDS, dishes, format_means, mixed, read_rows
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos, photos_by_subfolder
from kiosk.storage.store import Store
from models.heads.hashing import PhotoHasher
from models.images import load_photo

CUT_OUTS_PER_LABEL = 12
TIMING_ROUNDS = 200


def warning(data: Path, scratch: Path) -> Rows:
    """Measure how often the kiosk warns of mixed and of single goods, for stores trained on different photos."""
    rows = read_rows(data / "mixed/labels.csv")
    train_rows = [row for row in rows if row["split"] == "train"]
    test_rows = [row for row in rows if row["split"] == "test"]
    names = {name for row in rows for name in row["labels"].split(";")}
    names |= {folder.name for folder in photos_by_subfolder(data / "plate/teach")}
    products = products_named(sorted(names))

    test_sets = {
        "caught": [data / "mixed" / row["photo"] for row in test_rows if ";" in row["labels"]],
        "single": [data / "mixed" / row["photo"] for row in test_rows if ";" not in row["labels"]],
    }
    for name in ("plate/test", "bags/test-loose", "bags/test-bagged"):
        test_sets[name] = find_photos(data / name)
    yield "Warnings", " / ".join(f"{name} ({len(photos)})" for name, photos in test_sets.items())

    def warning_rates(sources: Sequence[Path], seed: int) -> dict[str, float]:
        store = CliStore.create(scratch / f"{time.monotonic()}", products)
        if sources:
            (result,) = store.run("train", *sources, "--layers=classifier", f"--seed={seed}")
            if not result["live"]:
                print("The gate refused a model.")
        warned = {row["photo"] for row in store.run("recognize", *chain(*test_sets.values())) if row["mixed"]}
        return {name: fmean(str(photo) in warned for photo in photos) for name, photos in test_sets.items()}

    def summarise(sources: Sequence[Path], seeds: Sequence[int]) -> str:
        runs = [warning_rates(sources, seed) for seed in seeds]
        worst = max(run["single"] for run in runs)
        return f"{format_means(runs, test_sets)} (most single: {worst:.1%})"

    loose = {folder.name: photos[::8] for folder, photos in photos_by_subfolder(data / "bags/train-loose").items()}
    fruit = [data / "plate/teach", link_photos(scratch / "loose", loose)]
    single_photos = defaultdict(list)
    for row in train_rows:
        if ";" not in row["labels"]:
            single_photos[row["labels"]].append(data / "mixed" / row["photo"])
    singles = link_photos(scratch / "singles", single_photos)
    cut_outs = save_cut_outs(data, {row["photo"] for row in train_rows}, scratch / "cut-outs")

    yield "Trained with the mixed photos", summarise([data / "mixed/labels.csv", *fruit], SEEDS)
    yield "Single-product photos of all 18", summarise([singles, cut_outs, *fruit], SEEDS)
    yield f"Single-product photos of {len(single_photos)} of the 18; one seed", summarise([singles, *fruit], seeds=[0])
    yield "Untrained, by region", summarise([], seeds=[0])


def save_cut_outs(data: Path, photo_names: set[str], folder: Path) -> Path:
    """Make single-product photos of every label from the boxes in these photos, since `mixed` has few real ones."""
    boxes_by_label = defaultdict(list)
    for box in read_rows(data / "mixed/boxes.csv"):
        if box["photo"] in photo_names:
            boxes_by_label[box["label"]].append(box)
    for label, boxes in boxes_by_label.items():
        (folder / label).mkdir(parents=True)
        stride = math.ceil(len(boxes) / CUT_OUTS_PER_LABEL)
        for number, box in enumerate(boxes[::stride]):
            photo = Image.open(data / "mixed" / box["photo"])
            cut_out(photo, box).save(folder / label / f"{number}.jpg", quality=95)
    return folder


def cut_out(photo: Image.Image, box: dict[str, str]) -> Image.Image:
    """Return one box of a photo, in the middle of a plain background of the photo's median colour."""
    centre = np.array([float(box["cx"]), float(box["cy"])]) * photo.size
    size = np.array([float(box["w"]), float(box["h"])]) * photo.size
    left, top = np.clip(centre - size / 2, 0, photo.size)
    right, bottom = np.clip(centre + size / 2, 0, photo.size)
    goods = photo.crop((left, top, right, bottom))
    background = Image.new("RGB", photo.size, tuple(np.median(np.asarray(photo), (0, 1)).astype(int)))
    background.paste(goods, ((photo.width - goods.width) // 2, (photo.height - goods.height) // 2))
    return background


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
    yield "Ranked together with the ingredient head", accuracy()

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
    run_sections(__doc__, {mixed: "mixed", dishes: "dishes", warning: "mixed", kiosk: "dishes"})
