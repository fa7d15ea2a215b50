"""A confirmed sale is a labelled photo from this very camera. But shoppers err, and some cheat."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import takewhile

from kiosk.recognition.fitting import Fitter, Progress, no_progress
from kiosk.recognition.teaching import photo_id
from kiosk.selling.product import Product
from kiosk.selling.state import VOID_TIMEOUT
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger.queries import RecordedSale, move_bookmark, read_sales_after_bookmark
from kiosk.storage.ledger.selection import SaleStatus
from kiosk.storage.photos import (
    Example,
    ExampleSource,
    find_example,
    read_examples,
    remove_examples,
    save_example_photo,
    save_examples,
)
from kiosk.storage.sale_photos import sale_photo
from kiosk.storage.store import Store
from models.errors import PhotoError
from models.images import decode_photo, read_photo_file
from models.recogniser import Prediction, Recogniser

JOB = "learning from sales"
SETTLED = timedelta(seconds=2 * VOID_TIMEOUT)  # by then a sale is printed or not, and can no longer be voided
SALES_A_FIT = 10  # what is learned from these helps to judge the next
KEPT = {ExampleSource.SALE: 50, ExampleSource.DOUBTFUL: 10}  # photos a product
LEAST_BELONGING = 0.1
PLAUSIBLE = 0.05
WELL_KNOWN = 0.9


def judge(
    chosen: Product, seen: Prediction, looks_the_same: Sequence[str], products: Mapping[str, Product]
) -> ExampleSource:
    """Whether the shopper's word is taken, or staff are asked."""
    if not seen.ranking or seen.p_in_catalog < LEAST_BELONGING:
        return ExampleSource.DOUBTFUL
    guess = products[seen.ranking[0][0]]
    if guess.code in looks_the_same:
        return ExampleSource.SALE
    # Prices by weight and by the piece cannot be compared, so either may be the cheaper key.
    if chosen.per.unit != guess.per.unit or chosen.price / chosen.per.size < guess.price / guess.per.size:
        return ExampleSource.DOUBTFUL
    return (
        ExampleSource.SALE
        if seen.probability_of(looks_the_same) >= PLAUSIBLE * seen.p_in_catalog
        else ExampleSource.DOUBTFUL
    )


def learn_from_sales(fitter: Fitter, wait: timedelta = SETTLED, progress: Progress = no_progress) -> None:
    """Reads on in the ledger, as far as the sales that are at least `wait` old."""
    store = fitter.store
    trusted = {SaleStatus.PRINTED} if store.settings.printer.reports_status else {SaleStatus.UNKNOWN}

    def is_settled(sale: RecordedSale) -> bool:
        # Either way, so that a clock that was once years ahead does not hold learning up.
        return abs(store.now() - sale.time) >= wait

    with fitter.lock:
        while sales := list(takewhile(is_settled, read_sales_after_bookmark(store, JOB, SALES_A_FIT))):
            # No sales frequency: a popular wrong key must not vouch for itself.
            camera = Recogniser(fitter.backbone, fitter.update_classifier(progress))
            products = {product.code: product for product in read_products(store)}
            for sale in progress(iter(sales), len(sales)):
                if sale.status in trusted:
                    _learn(store, camera, products, sale)
            move_bookmark(store, JOB, sales[-1])
        fitter.update_classifier(progress)


def _learn(store: Store, camera: Recogniser, products: Mapping[str, Product], sale: RecordedSale) -> None:
    looks_the_same = camera.classifier.same_appearance(sale.product)
    try:
        jpeg = read_photo_file(sale_photo(store, sale.id, sale.day))
        seen = camera.recognise(decode_photo(jpeg))
    except PhotoError:
        return  # sold without the camera, or the photo is damaged
    example_id = photo_id(jpeg)
    if not looks_the_same or find_example(store, example_id):
        return
    source = (
        ExampleSource.DOUBTFUL if sale.is_flagged else judge(products[sale.product], seen, looks_the_same, products)
    )
    kept = read_examples(store, sale.product, source)
    if source is ExampleSource.SALE and len(kept) >= KEPT[source] and seen.probability_of(looks_the_same) >= WELL_KNOWN:
        return  # nothing new in it
    save_example_photo(store, example_id, jpeg)
    save_examples(store, [Example(example_id, sale.product, source, sale.id, sale.time)], JOB)
    if oldest := kept[: max(0, len(kept) + 1 - KEPT[source])]:
        remove_examples(store, oldest, JOB)
