"""Prints the table of training figures, through the command line. Test photos are only scored."""

import random
from pathlib import Path

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import grocery_classes, products_named
from benchmarks.harness import Rows, percent, run_sections, top1_and_top4
from benchmarks.recognition import bag_scores
from kiosk.recognition.folders import photos_by_subfolder

LOOK_ALIKES = "Asparagus", "Leek", "Cucumber", "Zucchini", "Cabbage"
ARTICLE_PHOTOS = 30


def trained(shop: CliStore, *options: object) -> str:
    """What it cost, and what came of it."""
    seconds, megabytes = shop.measure("train", *options)
    newest = shop.run("model", "list")[-1]
    return f"{seconds:.0f} s, {megabytes:.0f} MB, {'live' if newest['live'] else 'REFUSED'}"


def grocery(data: Path, scratch: Path) -> Rows:
    classes = grocery_classes(data)
    products = products_named([row["name"] for row in classes])
    produce = [each for each, row in zip(products, classes, strict=True) if row["produce"] == "yes"]
    taught = CliStore.create(scratch / "taught", products)
    taught.run("teach", data / "grocery/train")
    ways = {
        "Only taught": None,
        "`train`": [],
        "`train --bags 0 --heads 0`": ["--bags=0", "--heads=0"],
        "`train --layers classifier --heads 0`": ["--layers=classifier", "--heads=0"],
    }
    for title, options in ways.items():
        shop = taught.copy(scratch / "shop")
        cost = "" if options is None else f"; {trained(shop, *options)}"
        yield f"{title}: `grocery` top-1 / top-4", top1_and_top4(*shop.run("evaluate", data / "grocery/test")) + cost
        if (data / "bags").is_dir():
            shop.run("forget", *(each.code for each in products if each not in produce))
            shop.run("catalog", "import", "--replace", shop.write_price_list(produce))
            yield f"{title}: `bags/test-bagged` top-1 / top-4", top1_and_top4(bag_scores(shop, data, "test-bagged"))


def article(data: Path, scratch: Path) -> Rows:
    train, test = (
        {folder.name: photos for folder, photos in photos_by_subfolder(data / "grocery" / part).items()}
        for part in ("train", "test")
    )
    few = {name: random.Random(0).sample(train[name], min(ARTICLE_PHOTOS, len(train[name]))) for name in LOOK_ALIKES}
    shop = CliStore.create(scratch / "article", products_named(list(LOOK_ALIKES)))
    shop.run("teach", link_photos(scratch / "few", few))
    tested = link_photos(scratch / "tested", {name: test[name] for name in LOOK_ALIKES})

    def precision_and_recall() -> str:
        (scores,) = shop.run("evaluate", tested)
        return percent(scores["precision"], scores["recall"])

    yield f"Five look-alikes, {sum(map(len, few.values()))} photos, taught: precision / recall", precision_and_recall()
    cost = trained(shop)
    yield "The same after `train`", f"{precision_and_recall()}; {cost}"

    others = [row["name"] for row in grocery_classes(data) if row["produce"] == "yes" and row["name"] not in few]
    shop.run("catalog", "import", shop.write_price_list(products_named([*LOOK_ALIKES, *others])))
    unseen = link_photos(scratch / "unseen", {name: test[name] for name in others})
    after = top1_and_top4(*shop.run("evaluate", unseen))
    shop.run("model", "use", "pretrained")
    before = top1_and_top4(*shop.run("evaluate", unseen))
    yield f"{len(others)} other produce classes by name alone, before and after it", f"{before}, {after}"


def five(data: Path, scratch: Path) -> Rows:
    shop = CliStore.create(scratch / "five", products_named([each.name for each in photos_by_subfolder(data / "five")]))
    yield "`five`, as a smoke test", trained(shop, data / "five")


if __name__ == "__main__":
    run_sections(__doc__, {grocery: "grocery", article: "grocery", five: "five"})
