"""How often the polite question is put to an honest shopper, and to one who taps the cheapest key."""

import random
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from benchmarks.data import data_argument, grocery_classes, products_named
from benchmarks.shop import Shop, linked
from hardware.scales.reading import Reading
from kiosk.catalog.showcase import Showcase
from kiosk.learning.fitting import Fitter
from kiosk.learning.folders import photos_in
from kiosk.selling.doubt import MUCH_DEARER, doubt_about
from kiosk.selling.events import Sighting
from kiosk.selling.product import Product
from kiosk.selling.state import Goods, Platter, State
from kiosk.storage.store import Store
from models.backbone.preprocess import decode_photo, read_photo_file
from models.backbone.session import Backbone, in_parallel
from models.pretrained import pretrained_version


def rates(shop: Shop, products: list[Product], photos: Path) -> tuple[float, float]:
    with closing(Store(shop.folder)) as store:
        recogniser = Fitter(store, Backbone(pretrained_version(), threads=1)).recogniser()
    kinds, known = Showcase(products, store.settings.store).families, recogniser.classifier.known
    cheapest = min(products, key=lambda each: each.price)

    def is_asked(seen: Sighting, chosen: Product) -> bool:
        reading, by_code = Reading(Decimal("1.000"), "kg", True), {each.code: each for each in products}
        state = State(
            store.settings.rules,
            products=by_code,
            kinds=kinds,
            reading=reading,
            platter=Platter.LOADED,
            goods=Goods(0, sighting=seen),
        )
        return doubt_about(state, chosen, state.quote(chosen, None)) is not None

    honest, cheating = [], []
    for product in products:
        for seen in in_parallel(
            lambda file: recogniser.recognise(decode_photo(read_photo_file(file))), photos_in(photos / product.name)
        ):
            sighting = Sighting(seen.ranking, seen.unsure, seen.bag, "", None, seen.by_sight, known)
            honest.append(is_asked(sighting, product))
            if product.price >= cheapest.price * MUCH_DEARER and kinds.get(product.code) != kinds.get(cheapest.code):
                cheating.append(is_asked(sighting, cheapest))
    return 100 * sum(honest) / len(honest), 100 * sum(cheating) / len(cheating)


def main() -> None:
    parser = data_argument(__doc__)
    parser.add_argument("--photos", choices=("val", "test"), default="test")
    options = parser.parse_args()
    grocery, chance = options.data / "grocery", random.Random(0)
    products = products_named([row["name"] for row in grocery_classes(options.data) if row["produce"] == "yes"])
    print("| | Honest shoppers asked | Cheapest key asked |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        shop = Shop.selling(Path(scratch, "store"), products)
        print("| From names alone | {:.1f} | {:.1f} |".format(*rates(shop, products, grocery / options.photos)))
        five = {each.name: chance.sample(photos_in(grocery / "train" / each.name), 5) for each in products}
        shop.run("teach", linked(Path(scratch, "photos"), five))
        print("| With 5 photos a product | {:.1f} | {:.1f} |".format(*rates(shop, products, grocery / options.photos)))


if __name__ == "__main__":
    main()
