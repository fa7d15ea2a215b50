"""A store that is driven through the command line, as its users drive it."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.data import many_products, synthetic_photos
from kiosk.recognition.feature_cache import FeatureCache
from kiosk.recognition.fitting import Fitter, batched
from kiosk.selling.product import Product
from kiosk.storage.photos import Example, ExampleSource, save_examples
from kiosk.storage.store import Store
from models.backbone import Backbone
from models.pretrained import pretrained_version

PROGRAM = Path(sys.executable).with_name("greengrocer")


class CliStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def create(cls, folder: Path, products: list[Product]) -> "CliStore":
        shop = cls(folder)
        shop.run("init", "--region", "eu")
        shop.run("catalog", "import", shop.write_price_list(products))
        return shop

    def write_price_list(self, products: list[Product]) -> Path:
        rows = [f"{each.code}\t{each.name}\t{each.price}\t{each.per}" for each in products]
        (file := self.folder / "prices.tsv").write_text("\n".join(["code\tname\tprice\tper", *rows]))
        return file

    def run(self, *arguments: object) -> list[dict]:
        command = [PROGRAM, *map(str, arguments), "--store", self.folder, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def measure(self, *arguments: object) -> tuple[float, float]:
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

    def copy(self, folder: Path) -> "CliStore":
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(
            self.folder,
            folder,
            copy_function=lambda old, new: (os.link if old.endswith(".jpg") else shutil.copy)(old, new),
        )
        return CliStore(folder)


def create_large_store(folder: Path, photos: int) -> CliStore:
    """500 products, with made-up examples put straight into the feature cache."""
    products = many_products(500)
    shop = CliStore.create(folder, products)
    with closing(Store(folder)) as store:
        fitter = Fitter(store, Backbone(pretrained_version(), threads=1))

        def fill(cache: FeatureCache) -> None:
            for batch in batched(enumerate(synthetic_photos(products, photos)), 5_000):
                rows = [(f"{number:064x}", code, views) for number, (code, views) in batch]
                save_examples(
                    store,
                    [Example(each, code, ExampleSource.TAUGHT, "", datetime.now(UTC)) for each, code, _ in rows],
                    "",
                )
                cache.add(rows)

        fitter.with_feature_cache(fill)
        fitter.update_classifier()
    return shop


def link_photos(folder: Path, photos: dict[str, list[Path]]) -> Path:
    """A folder to teach or evaluate."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, paths in photos.items():
        (folder / name).mkdir(parents=True)
        for path in paths:
            (folder / name / path.name).symlink_to(path.resolve())
    return folder
