"""Learns from the photos of sales.

A sale is a labelled photo from this very camera. But shoppers make mistakes, and some choose a cheaper product on
purpose. So a photo is learned only if the camera agrees well enough with the choice, and otherwise waits for staff.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from itertools import takewhile

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.progress import Progress, no_progress
from kiosk.selling.product import Product
from kiosk.selling.state import VOID_TIMEOUT
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger_queries import RecordedSale, move_bookmark, read_sales_after_bookmark
from kiosk.storage.photos import (
    Example,
    ExampleSource,
    find_example,
    photo_id,
    read_examples,
    remove_examples,
    save_example_photo,
    save_examples,
)
from kiosk.storage.selection import SaleStatus
from kiosk.storage.store import Store
from models.errors import PhotoError
from models.images import decode_photo, read_photo_file
from models.recogniser import Prediction, Recogniser

JOB_NAME = "learning from sales"  # stored as the name of its bookmark in the ledger, and as the author of its edits
MIN_SALE_AGE = timedelta(seconds=2 * VOID_TIMEOUT)  # by then a sale is printed or not, and can no longer be voided
SALES_PER_FIT = 10  # what is learned from these helps to judge the next
MAX_PHOTOS_PER_PRODUCT = {ExampleSource.SALE: 50, ExampleSource.DOUBTFUL: 10}

MIN_P_IN_CATALOG = 0.25  # an empty platter gets about 0.1
MIN_PLAUSIBLE_SHARE = 0.05  # for a choice that is not the camera's first
WELL_KNOWN_PROBABILITY = 0.9  # a photo that is recognised this surely has nothing to teach


def learn_from_sales(fitter: Fitter, wait: timedelta = MIN_SALE_AGE, progress: Progress = no_progress) -> None:
    """Go through the sales since the last call that are at least `wait` old, and then fit the classifier again."""
    store = fitter.store
    # A printer that cannot report its status leaves every sale unknown.
    completed = SaleStatus.PRINTED if store.settings.printer.reports_status else SaleStatus.UNKNOWN

    def is_old_enough(sale: RecordedSale) -> bool:
        # In either direction, so that a clock that was once years ahead does not hold learning up.
        return abs(store.now() - sale.time) >= wait

    def read_next_sales() -> list[RecordedSale]:
        return list(takewhile(is_old_enough, read_sales_after_bookmark(store, JOB_NAME, SALES_PER_FIT)))

    with fitter.lock:
        while sales := read_next_sales():
            classifier = fitter.update_classifier(progress)
            # It is given no recent sales, as a popular wrong choice must not vouch for itself.
            recogniser = Recogniser(fitter.backbone, classifier, fitter.fit_second_network(classifier, progress))
            products = {product.code: product for product in read_products(store)}
            for sale in progress(iter(sales), len(sales)):
                if sale.status == completed:
                    _learn_from_sale(store, recogniser, products, sale)
            move_bookmark(store, JOB_NAME, sales[-1])
        fitter.update_classifier(progress)


def judge_choice(
    chosen: Product,
    prediction: Prediction,
    same_appearance: Sequence[str],
    products: Mapping[str, Product],
    taught: Collection[str] = (),
) -> ExampleSource:
    """Return SALE if the shopper's choice is believed, and DOUBTFUL if staff must look at the photo.

    `same_appearance` has the codes of the products that look like the chosen one, its own among them. `taught` has
    those of the products that have photos.
    """
    if not prediction.ranking or prediction.p_in_catalog < MIN_P_IN_CATALOG:
        return ExampleSource.DOUBTFUL
    top_code, top_probability = prediction.ranking[0]
    if top_code in same_appearance:
        return ExampleSource.SALE
    probability = prediction.probability_of(same_appearance)
    # The first tile holds several varieties if none is clear. A guess among them by name alone overrules nobody.
    is_ruled_out = top_code in taught and probability < MIN_PLAUSIBLE_SHARE * top_probability
    if chosen.code in prediction.tiles[0] and not is_ruled_out:
        return ExampleSource.SALE
    if _may_be_cheaper(chosen, products[top_code]):
        return ExampleSource.DOUBTFUL
    is_plausible = probability >= MIN_PLAUSIBLE_SHARE * prediction.p_in_catalog
    return ExampleSource.SALE if is_plausible else ExampleSource.DOUBTFUL


def _may_be_cheaper(product: Product, other: Product) -> bool:
    if product.per.unit != other.per.unit:
        return True  # prices by weight and by the piece cannot be compared
    return product.price / product.per.size < other.price / other.per.size


def _learn_from_sale(store: Store, recogniser: Recogniser, products: Mapping[str, Product], sale: RecordedSale) -> None:
    """Save a sale's photo as an example, believed or doubtful, and drop the product's oldest if it has too many."""
    try:
        jpeg = read_photo_file(store.paths.sale_photo(sale.id, sale.day))
        prediction = recogniser.recognise(decode_photo(jpeg))
    except PhotoError:
        return  # it was sold without the camera, or the photo is damaged
    example_id = photo_id(jpeg)
    same_appearance = recogniser.classifier.same_appearance(sale.product)
    is_on_sale = bool(same_appearance)
    if not is_on_sale or find_example(store, example_id):
        return

    if sale.is_flagged:
        source = ExampleSource.DOUBTFUL
    else:
        taught = recogniser.classifier.taught_products
        source = judge_choice(products[sale.product], prediction, same_appearance, products, taught)
    earlier = read_examples(store, sale.product, source)
    excess = len(earlier) + 1 - MAX_PHOTOS_PER_PRODUCT[source]
    is_well_known = prediction.probability_of(same_appearance) >= WELL_KNOWN_PROBABILITY
    if source is ExampleSource.SALE and excess > 0 and is_well_known:
        return

    save_example_photo(store, example_id, jpeg)
    example = Example(id=example_id, product=sale.product, source=source, batch=sale.id, time=sale.time)
    save_examples(store, [example], JOB_NAME)
    if excess > 0:
        remove_examples(store, earlier[:excess], JOB_NAME)
