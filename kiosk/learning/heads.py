"""Gives a recogniser the heads of its model version, for the products that this store sells."""

from collections.abc import Sequence
from dataclasses import replace

from kiosk.learning.live import matching_codes, photos_known_with
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.store import Store
from models.heads.dishes import Dishes
from models.heads.mixed import MixedPlatter
from models.heads.regions import Regions
from models.heads.session import HeadSession
from models.recogniser import Recogniser
from models.record import INGREDIENTS, MIXED, Heads
from models.versions import ModelVersion


def codes_for_heads(store: Store, version: ModelVersion, products: Sequence[Product]) -> set[str]:
    """Not those whose photos have all been forgotten since the training."""
    if not version.record:
        return set()
    forgotten = {photo.product for photo in version.photos} - photos_known_with(store, version).keys()
    return matching_codes(store, version, products) - forgotten


def with_heads(store: Store, plain: Recogniser) -> Recogniser:
    version, classifier, products = plain.backbone.version, plain.classifier, read_products(store)
    heads, codes = version.record.heads if version.record else Heads(), codes_for_heads(store, version, products)
    warns = store.settings.camera.warn_of_mixed
    return replace(
        plain,
        regions=Regions(version, classifier) if warns else None,
        mixed_platter=MixedPlatter(HeadSession(version.file(MIXED)), heads.things, classifier, codes)
        if heads.things and warns
        else None,
        dishes=Dishes(HeadSession(version.file(INGREDIENTS)), heads.dishes, classifier, codes)
        if heads.dishes
        else None,
        prepared={each.code for each in products if len(each.ingredients) > 1},
    )
