"""Prints the table of training figures, measured through the command line. Test photos are only scored."""

import random
from pathlib import Path
from statistics import mean

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import grocery_classes, products_named
from benchmarks.harness import Rows, percent, run_sections, top1_and_top4
from benchmarks.recognition import photos_by_name, true_name

LOOK_ALIKES = ["Asparagus", "Leek", "Cucumber", "Zucchini", "Cabbage"]
PHOTOS_PER_LOOK_ALIKE = 30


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
    }


def measure_training(store: CliStore, *options: object) -> str:
    """Train, and return the time and memory that it took, and whether its model went live."""
    seconds, megabytes = store.measure("train", *options)
    newest = store.run("model", "list")[-1]
    return f"{seconds:.0f} s, {megabytes:.0f} MB, {'live' if newest['live'] else 'REFUSED'}"


def grocery(data: Path, scratch: Path) -> Rows:
    """Compare teaching alone with three ways of training, on `grocery` and on produce in bags."""
    classes = grocery_classes(data)
    products = products_named([row["name"] for row in classes])
    produce = [product for product, row in zip(products, classes, strict=True) if row["produce"] == "yes"]
    taught = CliStore.create(scratch / "taught", products)
    taught.run("teach", data / "grocery/train")
    options_by_title = {
        "Only taught": None,
        "`train`": [],
        "`train --bags 0 --heads 0`": ["--bags=0", "--heads=0"],
        "`train --layers classifier --heads 0`": ["--layers=classifier", "--heads=0"],
    }
    for title, options in options_by_title.items():
        store = taught.copy(scratch / "store")
        cost = "" if options is None else f"; {measure_training(store, *options)}"
        accuracy = top1_and_top4(*store.run("evaluate", data / "grocery/test"))
        yield f"{title}: `grocery` top-1 / top-4", accuracy + cost
        if (data / "bags").is_dir():
            store.run("forget", *(product.code for product in products if product not in produce))
            store.run("catalog", "import", "--replace", store.write_price_list(produce))
            yield f"{title}: `bags/test-bagged` top-1 / top-4", top1_and_top4(bag_scores(store, data, "test-bagged"))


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
    run_sections(__doc__, {grocery: "grocery", article: "grocery", five: "five"})
