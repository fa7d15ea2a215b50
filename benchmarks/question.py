"""How often the polite question is put to an honest shopper, and to one who taps the cheapest key."""

import random
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from benchmarks.cli_store import CliStore, link_photos
from benchmarks.data import grocery_classes, products_named
from benchmarks.harness import data_parser
from hardware.scales.reading import Reading
from kiosk.catalog.shopper_catalog import ShopperCatalog
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos
from kiosk.selling.events import RecognitionResult
from kiosk.selling.machine import MIN_PRICE_RATIO, detect_cheaper_choice
from kiosk.selling.product import Product
from kiosk.selling.state import Goods, Platter, State
from kiosk.storage.store import Store
from models.backbone import Backbone, parallel_map
from models.images import decode_photo, read_photo_file
from models.pretrained import pretrained_version


def rates(shop: CliStore, products: list[Product], photos: Path) -> tuple[float, float]:
    with closing(Store(shop.folder)) as store:
        recogniser = Fitter(store, Backbone(pretrained_version(), threads=1)).build_recogniser()
    kinds, known = ShopperCatalog(products, store.settings.store).families, recogniser.classifier.known_products
    cheapest = min(products, key=lambda each: each.price)

    def is_asked(seen: RecognitionResult, chosen: Product) -> bool:
        reading, by_code = Reading(Decimal("1.000"), "kg", True), {each.code: each for each in products}
        state = State(
            store.settings.rules,
            products=by_code,
            kinds=kinds,
            reading=reading,
            platter=Platter.LOADED,
            goods=Goods(0, recognition=seen),
        )
        return detect_cheaper_choice(state, chosen, state.quote(chosen, None)) is not None

    honest, cheating = [], []
    for product in products:
        for seen in parallel_map(
            lambda file: recogniser.recognise(decode_photo(read_photo_file(file))), find_photos(photos / product.name)
        ):
            recognition = RecognitionResult(
                seen.ranking, seen.unsure, seen.in_bag, "", None, seen.visual_ranking, known
            )
            honest.append(is_asked(recognition, product))
            if product.price >= cheapest.price * MIN_PRICE_RATIO and kinds.get(product.code) != kinds.get(
                cheapest.code
            ):
                cheating.append(is_asked(recognition, cheapest))
    return 100 * sum(honest) / len(honest), 100 * sum(cheating) / len(cheating)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--photos", choices=("val", "test"), default="test")
    options = parser.parse_args()
    grocery, chance = options.data / "grocery", random.Random(0)
    products = products_named([row["name"] for row in grocery_classes(options.data) if row["produce"] == "yes"])
    print("| | Honest shoppers asked | Cheapest key asked |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        shop = CliStore.create(Path(scratch, "store"), products)
        print("| From names alone | {:.1f} | {:.1f} |".format(*rates(shop, products, grocery / options.photos)))
        five = {each.name: chance.sample(find_photos(grocery / "train" / each.name), 5) for each in products}
        shop.run("teach", link_photos(Path(scratch, "photos"), five))
        print("| With 5 photos a product | {:.1f} | {:.1f} |".format(*rates(shop, products, grocery / options.photos)))


if __name__ == "__main__":
    main()
