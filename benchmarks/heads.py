"""Prints the table of the three heads' figures, as means of three seeds. Test photos are only scored."""

import time
from collections.abc import Callable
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
from kiosk.recognition.cache_database import CacheDatabase
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos, photos_by_subfolder
from kiosk.recognition.photo_index import CODES_PER_BLOCK, PhotoIndex
from kiosk.storage.store import Store
from models.heads.hashing import PhotoHasher
from models.images import decode_photo

PHOTOS_A_PRODUCT = 12
STORED_CODES = 1_000_000


def cut_outs(data: Path, photos: set[str], folder: Path) -> Path:
    """Single-product photos of every label, of which `mixed` has few: its boxes, each on a plain ground."""
    boxes = [row for row in read_rows(data / "mixed/boxes.csv") if row["photo"] in photos]
    for label in {row["label"] for row in boxes}:
        own = [row for row in boxes if row["label"] == label]
        (folder / label).mkdir(parents=True)
        for number, row in enumerate(own[:: -(-len(own) // PHOTOS_A_PRODUCT)]):
            photo = Image.open(data / "mixed" / row["photo"])
            x, y, width, height = np.array([float(row[key]) for key in ("cx", "cy", "w", "h")]) * (photo.size * 2)
            corners = np.clip([x - width / 2, y - height / 2, x + width / 2, y + height / 2], 0, photo.size * 2)
            box = photo.crop(tuple(corners))
            ground = Image.new("RGB", photo.size, tuple(np.median(np.asarray(photo), (0, 1)).astype(int)))
            ground.paste(box, ((photo.width - box.width) // 2, (photo.height - box.height) // 2))
            ground.save(folder / label / f"{number}.jpg", quality=95)
    return folder


def warning(data: Path, scratch: Path) -> Rows:
    rows = read_rows(data / "mixed/labels.csv")
    train, test = ([row for row in rows if row["split"] == side] for side in ("train", "test"))
    names = {name for row in rows for name in row["labels"].split(";")}
    products = products_named(sorted(names | {each.name for each in photos_by_subfolder(data / "plate/teach")}))
    loose = {each.name: photos[::8] for each, photos in photos_by_subfolder(data / "bags/train-loose").items()}
    fruit = data / "plate/teach", link_photos(scratch / "loose", loose)
    alone = {name: [data / "mixed" / row["photo"] for row in train if row["labels"] == name] for name in names}
    singles = link_photos(scratch / "singles", {name: photos for name, photos in alone.items() if photos})
    tested = {
        "caught": [data / "mixed" / row["photo"] for row in test if ";" in row["labels"]],
        "single": [data / "mixed" / row["photo"] for row in test if ";" not in row["labels"]],
        **{each: find_photos(data / each) for each in ("plate/test", "bags/test-loose", "bags/test-bagged")},
    }

    def shares(folders: tuple[Path, ...], seed: int) -> dict[str, float]:
        shop = CliStore.create(scratch / f"{time.monotonic()}", products)
        if folders and not shop.run("train", *folders, "--layers=classifier", f"--seed={seed}")[0]["live"]:
            print("The gate refused a model.")
        warned = {each["photo"] for each in shop.run("recognize", *chain(*tested.values())) if each["mixed"]}
        return {name: fmean(str(photo) in warned for photo in photos) for name, photos in tested.items()}

    yield "Warnings", " / ".join(f"{name} ({len(photos)})" for name, photos in tested.items())
    cut = cut_outs(data, {row["photo"] for row in train}, scratch / "cut")
    stores = {
        "Trained with the mixed photos": ((data / "mixed/labels.csv", *fruit), SEEDS),
        "Single-product photos of all 18": ((singles, cut, *fruit), SEEDS),
        f"Single-product photos of {len(photos_by_subfolder(singles))} of the 18; one seed": (
            (singles, *fruit),
            SEEDS[:1],
        ),
        "Untrained, by region": ((), SEEDS[:1]),
    }
    for title, (folders, seeds) in stores.items():
        runs = [shares(folders, seed) for seed in seeds]
        yield title, f"{format_means(runs, tested)} (most single: {max(each['single'] for each in runs):.1%})"


def milliseconds(*jobs: Callable[[], object]) -> list[float]:
    """Medians, of rounds in which each takes its turn."""
    times = [[] for _ in jobs]
    for _ in range(200):
        for own, job in zip(times, jobs, strict=True):
            start = time.perf_counter()
            job()
            own.append(1000 * (time.perf_counter() - start))
    return list(map(median, times))


def kiosk(data: Path, scratch: Path) -> Rows:
    """One seed. The produce has no photos, so that the regions are run too."""
    names = [each.name for each in photos_by_subfolder(data / "dishes/train")]
    shop = CliStore.create(scratch / "deli", products_named([*names, "apple", "banana", "carrot", "leek"]))
    shop.run("teach", data / "dishes/train")
    yield (
        "`dishes` at the kiosk, top-1 / top-4: only taught",
        top1_and_top4(*shop.run("evaluate", data / "dishes/test")),
    )
    (result,) = shop.run("train", data / "dishes/train", "--layers=classifier")
    shop.run("model", "use", result["version"], "--force")
    yield "Ranked together with the ingredient head", top1_and_top4(*shop.run("evaluate", data / "dishes/test"))

    photo = find_photos(data / "dishes/test")[0]
    shop.run("similar", photo)
    yield "`similar`, among its 700 photos", f"{median(shop.measure('similar', photo)[0] for _ in range(3)):.1f} s"
    with closing(Store(shop.folder)) as store:
        whole, pixels = Fitter.for_live_model(store).build_recogniser(), decode_photo(photo.read_bytes())
    bare, coder = (
        replace(whole, window_detector=None, mixed_detector=None, ingredient_detector=None),
        PhotoHasher(whole.backbone),
    )

    def with_every_head() -> None:
        bare.rank(seen := whole.backbone.embed(pixels))
        whole.mixed_detector.detect(seen.grid), whole.window_detector.detect(seen.grid, seen.logits)
        whole.ingredient_detector.predict(seen.grid), coder.compute_codes(seen)

    without, with_heads = milliseconds(lambda: bare.recognise(pixels), with_every_head)
    yield (
        "A frame, without and with all heads",
        f"{without:.1f} ms, {with_heads:.1f} ms: +{with_heads / without - 1:.0%}",
    )


def search(data: Path, scratch: Path) -> Rows:
    random = np.random.default_rng(0)
    with closing(CacheDatabase(scratch / "codes.sqlite")) as database:
        stored = PhotoIndex(database)
        for start in range(0, STORED_CODES, CODES_PER_BLOCK):
            stored.add(
                {str(at): {0: random.bytes(8)} for at in range(start, min(start + CODES_PER_BLOCK, STORED_CODES))}
            )
        (took,) = milliseconds(lambda: stored.nearest(0, random.bytes(8), 20))
    yield f"The 20 nearest of {STORED_CODES:,} stored 64-bit codes, read from their file", f"{took:.1f} ms"


if __name__ == "__main__":
    run_sections(__doc__, {mixed: "mixed", dishes: "dishes", warning: "mixed", kiosk: "dishes", search: "."})
