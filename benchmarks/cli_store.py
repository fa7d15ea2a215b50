"""A store that benchmarks drive through the command line, as its users do."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from benchmarks.data import many_products, synthetic_photos
from kiosk.recognition.cache_database import CacheDatabase, open_or_rebuild
from kiosk.recognition.feature_cache import FeatureCache
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.progress import batched
from kiosk.selling.product import Product
from kiosk.storage.photos import Example, ExampleSource, save_examples
from kiosk.storage.store import Store
from models.backbone import Backbone
from models.pretrained import pretrained_version
from models.siglip.files import NAME, OFF, VARIABLE, VECTOR_LENGTH

PROGRAM = Path(sys.executable).with_name("greengrocer")

# A small process runs the measured command, as a child's peak counts the memory of the process that forked it.
_MEASURE_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, time.perf_counter() - start)
"""


class CliStore:
    """A store's folder, on which `greengrocer` commands are run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def create(cls, folder: Path, products: list[Product]) -> "CliStore":
        """Make a store that sells these products."""
        store = cls(folder)
        store.run("init", "--region", "eu")
        store.run("catalog", "import", store.write_price_list(products))
        return store

    @classmethod
    def create_shop(cls, folder: Path, data: Path) -> "CliStore":
        """Make the Chinese supermarket of the `shop` set."""
        store = cls(folder)
        store.run("init", "--region", "cn")
        store.run("catalog", "import", data / "shop/prices.csv")
        return store

    def use_model(self, file: Path | None) -> "CliStore":
        """Put an exported model live, if one is given."""
        if file:
            (imported,) = self.run("model", "import", file)
            self.run("model", "use", imported["version"], "--force")
        return self

    def write_price_list(self, products: list[Product]) -> Path:
        rows = [f"{product.code}\t{product.name}\t{product.price}\t{product.per}" for product in products]
        file = self.folder / "prices.tsv"
        file.write_text("\n".join(["code\tname\tprice\tper", *rows]))
        return file

    def run(self, *arguments: object, second_network: bool = True) -> list[dict]:
        """Run a command, and return its lines of JSON. If it fails, the benchmark ends."""
        command = [PROGRAM, *map(str, arguments), "--store", self.folder, "--json"]
        environment = os.environ if second_network else os.environ | {VARIABLE: OFF}
        result = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
        if result.returncode:
            sys.exit(result.stderr)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def measure(self, *arguments: object) -> tuple[float, float]:
        """Run a command, and return its seconds and its peak megabytes."""
        command = [sys.executable, "-c", _MEASURE_SCRIPT, PROGRAM, *map(str, arguments), "--store", self.folder]
        kilobytes, seconds = subprocess.check_output(command).split()
        return float(seconds), int(kilobytes) / 1024

    def copy(self, folder: Path) -> "CliStore":
        """Replace `folder` with a copy of the store. Its photos are hard links."""

        def copy_file(source: str, target: str) -> None:
            if source.endswith(".jpg"):
                os.link(source, target)
            else:
                shutil.copy(source, target)

        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.folder, folder, copy_function=copy_file)
        return CliStore(folder)


def create_large_store(folder: Path, photo_count: int) -> CliStore:
    """Make a store of 500 products, with made-up examples that are put straight into the feature cache."""
    products = many_products(500)
    cli_store = CliStore.create(folder, products)
    with closing(Store(folder)) as store:

        def fill(cache: FeatureCache) -> None:
            for batch in batched(enumerate(synthetic_photos(products, photo_count)), 5_000):
                photos = [(f"{number:064x}", code, views) for number, (code, views) in batch]
                examples = [
                    Example(id=example_id, product=code, source=ExampleSource.TAUGHT, batch="", time=store.now())
                    for example_id, code, _ in photos
                ]
                save_examples(store, examples, author="")
                cache.add(photos)

        def fill_second(database: CacheDatabase) -> None:
            cache = FeatureCache(database, views_per_photo=1)
            for batch in batched(enumerate(synthetic_photos(products, photo_count)), 5_000):
                cache.add([(f"{number:064x}", code, views[:1, :VECTOR_LENGTH]) for number, (code, views) in batch])

        fitter = Fitter(store, Backbone(pretrained_version(), threads=1))
        fitter.with_feature_cache(fill)
        fitter.update_classifier()
        open_or_rebuild(store.paths.feature_cache(NAME), fill_second)
    return cli_store


def link_photos(folder: Path, photos: dict[str, list[Path]]) -> Path:
    """Replace `folder` with one to teach or evaluate: a subfolder for each name, with links to its photos."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, paths in photos.items():
        (folder / name).mkdir(parents=True)
        for path in paths:
            (folder / name / path.name).symlink_to(path.resolve())
    return folder
