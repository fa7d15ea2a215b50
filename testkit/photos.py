"""Drawn photos of goods on a platter, and reading a label's barcode."""

import random
from datetime import UTC, datetime

import zxingcpp
from PIL import Image

from kiosk.catalog.appearances import DRAWINGS
from kiosk.demo.goods import draw_platter
from kiosk.storage.photos import Example, ExampleSource, save_example_photo, save_examples


def scene(drawing, seed=0, pieces=1, other=None):
    """Return the pixels of a platter that holds a drawing. With `other`, it holds two kinds."""
    other_file = DRAWINGS / f"{other}.svg" if other else None
    return draw_platter(DRAWINGS / f"{drawing}.svg", pieces, random.Random(seed), other_file)


def save_scenes(folder, drawing, seeds, pieces=1, other=None):
    """Save one JPEG of the drawing for each seed, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{drawing}-{seed}.jpg" for seed in seeds]
    for path, seed in zip(paths, seeds, strict=True):
        Image.fromarray(scene(drawing, seed, pieces, other)).save(path, quality=92)
    return paths


def add_example(store, letter, product, source=ExampleSource.TAUGHT):
    """Add an example whose id and file repeat one letter. The file is not a picture."""
    example_id = letter * 64
    save_example_photo(store, example_id, letter.encode() * 1000)
    example = Example(example_id, product.code, source, "batch", datetime.now(UTC))
    save_examples(store, [example], "Kim")
    return example


def scan(image):
    """Return the text of the one barcode in a picture."""
    (barcode,) = zxingcpp.read_barcodes(image.convert("L"))
    return barcode.text
