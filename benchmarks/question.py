"""How often the cheaper-choice question is put to an honest shopper, and to one who taps the cheapest product."""

import random
import tempfile
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from statistics import mean

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import grocery_classes, products_named
from benchmarks.harness import data_parser, percent
from hardware.scales.reading import Reading
from kiosk.catalog.search import ShopperCatalog
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos
from kiosk.selling.events import RecognitionResult
from kiosk.selling.machine import MIN_PRICE_RATIO, detect_cheaper_choice
from kiosk.selling.product import Product
from kiosk.selling.state import Goods, Platter, State
from kiosk.storage.store import Store
from models.backbone import Backbone, parallel_map
from models.images import load_photo
from models.pretrained import pretrained_version

PHOTOS_PER_PRODUCT = 5


def measure_rates(cli_store: CliStore, products: list[Product], photos: Path) -> tuple[float, float]:
    """Return the shares of honest and of cheating shoppers who are asked, over a folder of photos for each product."""
    with closing(Store(cli_store.folder)) as store:
        recogniser = Fitter(store, Backbone(pretrained_version(), threads=1)).build_recogniser()
    families = ShopperCatalog(products, store.settings.store).families
    cheapest = min(products, key=lambda product: product.price)
    loaded = State(
        store.settings.rules,
        products={product.code: product for product in products},
        families=families,
        reading=Reading(Decimal("1.000"), "kg", stable=True),
        platter=Platter.LOADED,
    )

    def recognise(file: Path) -> RecognitionResult:
        seen = recogniser.recognise(load_photo(file))
        known = recogniser.known_products
        return RecognitionResult(seen.ranking, unsure=seen.unsure, visual_ranking=seen.visual_ranking, known=known)

    def is_asked(recognition: RecognitionResult, chosen: Product) -> bool:
        state = replace(loaded, goods=Goods(placed_at=0, recognition=recognition))
        return detect_cheaper_choice(state, chosen, state.quote(chosen, count=None)) is not None

    honest = []
    cheating = []
    for product in products:
        is_much_dearer = product.price >= cheapest.price * MIN_PRICE_RATIO
        is_other_family = families.get(product.code) != families.get(cheapest.code)
        for recognition in parallel_map(recognise, find_photos(photos / product.name)):
            honest.append(is_asked(recognition, product))
            if is_much_dearer and is_other_family:
                cheating.append(is_asked(recognition, cheapest))
    return mean(honest), mean(cheating)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--photos", choices=("val", "test"), default="test")
    arguments = parser.parse_args()
    grocery = arguments.data / "grocery"
    products = products_named([row["name"] for row in grocery_classes(arguments.data) if row["produce"] == "yes"])
    rng = random.Random(0)

    def print_row(title: str, cli_store: CliStore) -> None:
        honest, cheating = measure_rates(cli_store, products, grocery / arguments.photos)
        print(f"| {title} | {percent(honest)} | {percent(cheating)} |")

    print("| | Honest shoppers asked | Cheapest key asked |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        cli_store = CliStore.create(Path(scratch, "store"), products)
        print_row("From names alone", cli_store)
        examples = {
            product.name: rng.sample(find_photos(grocery / "train" / product.name), PHOTOS_PER_PRODUCT)
            for product in products
        }
        cli_store.run("teach", link_photos(Path(scratch, "photos"), examples))
        print_row(f"With {PHOTOS_PER_PRODUCT} photos a product", cli_store)


if __name__ == "__main__":
    main()
