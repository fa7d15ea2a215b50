"""A store that is driven through the command line, as its users drive it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.data import made_up_photos, many_products
from kiosk.learning.fitting import Fitter, batches
from kiosk.selling.product import Product
from kiosk.storage.examples import Example, Source, put_examples
from kiosk.storage.feature_cache import FeatureCache
from kiosk.storage.store import Store
from models.backbone.session import Backbone
from models.pretrained import pretrained_version

PROGRAM = Path(sys.executable).with_name("greengrocer")


class Shop:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def selling(cls, folder: Path, products: list[Product]) -> "Shop":
        shop = cls(folder)
        shop.run("init", "--region", "eu")
        shop.run("catalog", "import", shop.price_list(products))
        return shop

    def price_list(self, products: list[Product]) -> Path:
        rows = [f"{each.code}\t{each.name}\t{each.price}\t{each.per}" for each in products]
        (file := self.folder / "prices.tsv").write_text("\n".join(["code\tname\tprice\tper", *rows]))
        return file

    def run(self, *arguments: object) -> list[dict]:
        command = [PROGRAM, *map(str, arguments), "--store", self.folder, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def timed(self, *arguments: object) -> tuple[float, float]:
        """Seconds, and megabytes at the peak."""
        # Through a small go-between, as a child's peak counts the memory of the process that it was forked from.
        report = "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, time.perf_counter() - start)"
        script = (
            "import resource, subprocess, sys, time; start = time.perf_counter(); "
            f"subprocess.run(sys.argv[1:], capture_output=True, check=True); {report}"
        )
        command = [sys.executable, "-c", script, PROGRAM, *map(str, arguments), "--store", self.folder]
        kilobytes, seconds = subprocess.check_output(command).split()
        return float(seconds), int(kilobytes) / 1024

    def copy(self, folder: Path) -> "Shop":
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(
            self.folder,
            folder,
            copy_function=lambda old, new: (os.link if old.endswith(".jpg") else shutil.copy)(old, new),
        )
        return Shop(folder)


def crowded_shop(folder: Path, photos: int) -> Shop:
    """500 products, with made-up examples put straight into the feature cache."""
    products = many_products(500)
    shop = Shop.selling(folder, products)
    with closing(Store(folder)) as store:
        fitter = Fitter(store, Backbone(pretrained_version(), threads=1))

        def fill(cache: FeatureCache) -> None:
            for batch in batches(enumerate(made_up_photos(products, photos)), 5_000):
                rows = [(f"{number:064x}", code, views) for number, (code, views) in batch]
                put_examples(
                    store, [Example(each, code, Source.TAUGHT, "", datetime.now(UTC)) for each, code, _ in rows], ""
                )
                cache.add(rows)

        fitter.use_features(fill)
        fitter.classifier()
    return shop


def linked(folder: Path, photos: dict[str, list[Path]]) -> Path:
    """A folder to teach or evaluate."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, paths in photos.items():
        (folder / name).mkdir(parents=True)
        for path in paths:
            (folder / name / path.name).symlink_to(path.resolve())
    return folder
