"""The views of a taught photo: itself, two closer looks, and the goods in a bag on a bare platter."""

import zlib

import numpy as np

from models.backbone.preprocess import SIDE, Pixels, network_input
from models.backbone.session import Backbone, Embedding
from models.classifier.moments import Descriptors, describe
from models.classifier.scenery import crop, in_bag, middle_of_goods, on_platter, relit

VIEWS = 4  # the last is the bagged one


def views_of(photo: Pixels) -> list[Pixels]:
    """Always the same for one photo, so that a store can be fitted again to the same result."""
    whole = network_input(photo)
    random = np.random.default_rng(zlib.crc32(whole.tobytes()))
    middle = middle_of_goods(whole)

    def closer(least: float, most: float) -> Pixels:
        return crop(photo, middle + random.uniform(-0.08, 0.08, 2), random.uniform(least, most))[:, ::-1]

    def turned(pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, int(random.integers(1, 4))))

    radius = random.uniform(30, 70)
    centre = random.uniform(radius, SIDE - radius, 2)
    laid = on_platter(turned(closer(0.3, 0.6)), centre, radius, random)
    return [
        whole,
        np.ascontiguousarray(closer(0.75, 0.9)),
        relit(turned(closer(0.5, 0.7)), random),
        in_bag(laid, centre, radius, random),
    ]


def embed_views(backbone: Backbone, photo: Pixels) -> tuple[Descriptors, Embedding]:
    """Also gives the embedding of the photo as it is."""
    embeddings = [backbone.embed(view) for view in views_of(photo)]
    return np.stack([describe(each.feature, each.texture) for each in embeddings]), embeddings[0]
