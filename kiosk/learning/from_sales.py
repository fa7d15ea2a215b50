"""A confirmed sale is a labelled photo from this very camera. But shoppers err, and some cheat."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import takewhile

from kiosk.learning.fitting import Fitter, Progress, silently
from kiosk.learning.teaching import photo_id
from kiosk.reports.selection import SaleStatus
from kiosk.selling.product import Product
from kiosk.selling.state import VOID_UNTIL
from kiosk.storage.catalog import read_products
from kiosk.storage.examples import (
    Example,
    Source,
    find_example,
    put_examples,
    read_examples,
    remove_examples,
    save_example_photo,
)
from kiosk.storage.ledger.sales import RecordedSale, mark_read, unread_sales
from kiosk.storage.sale_photos import sale_photo
from kiosk.storage.store import Store
from models.backbone.preprocess import decode_photo, read_photo_file
from models.errors import PhotoError
from models.recogniser import Recogniser, Recognition

JOB = "learning from sales"
SETTLED = timedelta(seconds=2 * VOID_UNTIL)  # by then a sale is printed or not, and can no longer be voided
SALES_A_FIT = 10  # what is learned from these helps to judge the next
KEPT = {Source.SALE: 50, Source.DOUBTFUL: 10}  # photos a product
LEAST_BELONGING = 0.1
PLAUSIBLE = 0.05
WELL_KNOWN = 0.9


def judge(chosen: Product, seen: Recognition, looks_the_same: Sequence[str], products: Mapping[str, Product]) -> Source:
    """Whether the shopper's word is taken, or staff are asked."""
    if not seen.ranking or seen.belongs < LEAST_BELONGING:
        return Source.DOUBTFUL
    guess = products[seen.ranking[0][0]]
    if guess.code in looks_the_same:
        return Source.SALE
    # Prices by weight and by the piece cannot be compared, so either may be the cheaper key.
    if chosen.per.unit != guess.per.unit or chosen.price / chosen.per.size < guess.price / guess.per.size:
        return Source.DOUBTFUL
    return Source.SALE if seen.probability(looks_the_same) >= PLAUSIBLE * seen.belongs else Source.DOUBTFUL


def learn_from_sales(fitter: Fitter, wait: timedelta = SETTLED, progress: Progress = silently) -> None:
    """Reads on in the ledger, as far as the sales that are at least `wait` old."""
    store = fitter.store
    trusted = {SaleStatus.PRINTED} if store.settings.printer.reports_status else {SaleStatus.UNKNOWN}

    def is_settled(sale: RecordedSale) -> bool:
        # Either way, so that a clock that was once years ahead does not hold learning up.
        return abs(store.now() - sale.time) >= wait

    with fitter.lock:
        while sales := list(takewhile(is_settled, unread_sales(store, JOB, SALES_A_FIT))):
            # No sales frequency: a popular wrong key must not vouch for itself.
            camera = Recogniser(fitter.backbone, fitter.classifier(progress))
            products = {product.code: product for product in read_products(store)}
            for sale in progress(iter(sales), len(sales)):
                if sale.status in trusted:
                    _learn(store, camera, products, sale)
            mark_read(store, JOB, sales[-1])
        fitter.classifier(progress)


def _learn(store: Store, camera: Recogniser, products: Mapping[str, Product], sale: RecordedSale) -> None:
    looks_the_same = camera.classifier.looking_like(sale.product)
    try:
        jpeg = read_photo_file(sale_photo(store, sale.id, sale.day))
        seen = camera.recognise(decode_photo(jpeg))
    except PhotoError:
        return  # sold without the camera, or the photo is damaged
    example_id = photo_id(jpeg)
    if not looks_the_same or find_example(store, example_id):
        return
    source = Source.DOUBTFUL if sale.is_flagged else judge(products[sale.product], seen, looks_the_same, products)
    kept = read_examples(store, sale.product, source)
    if source is Source.SALE and len(kept) >= KEPT[source] and seen.probability(looks_the_same) >= WELL_KNOWN:
        return  # nothing new in it
    save_example_photo(store, example_id, jpeg)
    put_examples(store, [Example(example_id, sale.product, source, sale.id, sale.time)], JOB)
    if oldest := kept[: max(0, len(kept) + 1 - KEPT[source])]:
        remove_examples(store, oldest, JOB)
