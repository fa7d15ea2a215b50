"""Prints the table of training figures, measured through the command line. Test photos are only scored."""

import random
from pathlib import Path

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import grocery_classes, products_named
from benchmarks.harness import Rows, percent, run_sections, top1_and_top4
from benchmarks.recognition import dishes, grocery_names, measure_products, photos_by_name, sales, shop_accuracy

LOOK_ALIKES = ["Asparagus", "Leek", "Cucumber", "Zucchini", "Cabbage"]
PHOTOS_PER_LOOK_ALIKE = 30


def measure_training(store: CliStore, *options: object) -> str:
    """Train, and return the time and memory that it took, and whether its model went live."""
    seconds, megabytes = store.measure("train", *options)
    newest = store.run("model", "list")[-1]
    return f"{seconds:.0f} s, {megabytes:.0f} MB, {'live' if newest['live'] else 'REFUSED'}"


def grocery(data: Path, scratch: Path) -> Rows:
    """Teach and train on `grocery`. Then measure that model in the other stores, which have no photos."""
    store = CliStore.create(scratch / "grocery", products_named([row["name"] for row in grocery_classes(data)]))
    store.run("teach", data / "grocery/train")
    yield "`train` on `grocery`", measure_training(store)
    yield "`grocery`, 81 classes", measure_products([store], data / "grocery/test")
    model = scratch / "model.zip"
    store.run("model", "export", model)
    yield from grocery_names(data, scratch, model)
    yield from dishes(data, scratch, model)
    yield from shop_accuracy(CliStore.create_shop(scratch / "shop", data).use_model(model), data)
    yield from sales(data, scratch, model)


def unlabelled(data: Path, scratch: Path) -> Rows:
    """Train `shop`, which has no labelled photo, on bagged fruit in place of the photos of its sales."""
    store = CliStore.create_shop(scratch / "shop", data)
    yield "`train --unlabelled bags/train-bagged`", measure_training(store, "--unlabelled", data / "bags/train-bagged")
    yield from shop_accuracy(store, data)


def article(data: Path, scratch: Path) -> Rows:
    """Train on a few photos of five look-alikes. Then measure what that costs the produce that has no photos."""
    train_photos = photos_by_name(data / "grocery/train")
    test_photos = photos_by_name(data / "grocery/test")
    taught = {}
    for name in LOOK_ALIKES:
        count = min(PHOTOS_PER_LOOK_ALIKE, len(train_photos[name]))
        taught[name] = random.Random(0).sample(train_photos[name], count)
    store = CliStore.create(scratch / "article", products_named(LOOK_ALIKES))
    store.run("teach", link_photos(scratch / "taught", taught))
    test_folder = link_photos(scratch / "test", {name: test_photos[name] for name in LOOK_ALIKES})

    def precision_and_recall() -> str:
        (scores,) = store.run("evaluate", test_folder)
        return percent(scores["precision"], scores["recall"])

    photo_count = sum(len(photos) for photos in taught.values())
    yield f"Five look-alikes, {photo_count} photos, taught: precision / recall", precision_and_recall()
    cost = measure_training(store)
    yield "The same after `train`", f"{precision_and_recall()}; {cost}"

    others = [row["name"] for row in grocery_classes(data) if row["produce"] == "yes" and row["name"] not in taught]
    store.run("catalog", "import", store.write_price_list(products_named([*LOOK_ALIKES, *others])))
    others_folder = link_photos(scratch / "others", {name: test_photos[name] for name in others})
    after = top1_and_top4(*store.run("evaluate", others_folder))
    store.run("model", "use", "pretrained")
    before = top1_and_top4(*store.run("evaluate", others_folder))
    yield f"{len(others)} other produce classes by name alone, before and after it", f"{before}, {after}"


def five(data: Path, scratch: Path) -> Rows:
    """Train on the small `five` set, to show that training runs."""
    store = CliStore.create(scratch / "five", products_named(list(photos_by_name(data / "five"))))
    yield "`five`, as a smoke test", measure_training(store, data / "five")


if __name__ == "__main__":
    run_sections(__doc__, {grocery: "grocery", unlabelled: "shop", article: "grocery", five: "five"})
