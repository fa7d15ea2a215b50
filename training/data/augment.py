"""Random views of a photo for SGD: what may differ between two weighings of the same goods."""

from typing import cast

import cv2
import numpy as np

from models.backbone.preprocess import SIDE, Pixels, network_input
from models.classifier.scenery import (
    Array,
    Random,
    blend,
    blur,
    crop,
    in_bag,
    middle_of_goods,
    noise,
    on_platter,
    relit,
)

# The share of views with each change.
TURNED, ON_PLATTER, HANDLED, BAGGED = 0.6, 0.3, 0.15, 0.2
SKINS = np.array([[244, 208, 184], [224, 172, 138], [176, 122, 88], [104, 68, 48]], np.float32)


def augmented(photo: Pixels, random: Random, bagged: float = BAGGED) -> Pixels:
    is_turned, is_laid, is_handled, is_bagged = random.random(4) < (TURNED, ON_PLATTER, HANDLED, bagged)
    middle = middle_of_goods(network_input(photo)) + random.uniform(-0.15, 0.15, 2)
    view = crop(photo, middle, random.uniform(0.35, 0.7) if is_laid else random.uniform(0.5, 1))
    view = _turned(view, random.uniform(0, 360) if is_turned else random.uniform(-12, 12), random.random() < 0.5)
    radius = random.uniform(35, 95)
    centre = random.uniform(radius, SIDE - radius, 2)
    if is_laid:
        view = on_platter(view, centre, radius, random, platter(random))
    if is_bagged:
        view = in_bag(view, centre, radius if is_laid else 0.45 * SIDE, random)
    return relit(with_hand(view, random) if is_handled else view, random)


def _turned(view: Pixels, degrees: float, mirrored: bool) -> Pixels:
    turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), degrees, 1)
    source = cv2.flip(view, 1) if mirrored else view
    return cast(Pixels, cv2.warpAffine(source, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT))


def platter(random: Random) -> Array:
    """Anything from black plastic to white enamel, brushed like steel or not, with a lamp's glare."""
    brushing = cv2.resize(random.standard_normal((SIDE, 3), np.float32), (SIDE, SIDE))
    grey = random.uniform(25, 235) + random.uniform(2, 18) * noise(3, random) + random.uniform(0, 6) * brushing
    tint = random.normal(0, random.choice([3, 3, 20]), 3).astype(np.float32)
    return np.rot90(grey, int(random.integers(2)))[..., None] + tint


def with_hand(view: Pixels, random: Random) -> Pixels:
    """A wrist, a palm and five fingers, reaching in from the edge."""
    angle = random.uniform(0, 2 * np.pi)
    size, inward = random.uniform(20, 34), -np.array([np.cos(angle), np.sin(angle)])
    palm = SIDE / 2 - inward * random.uniform(0.42, 0.6) * SIDE
    hand = np.zeros((SIDE, SIDE), np.float32)

    def limb(start: Array, end: Array, width: float) -> None:
        cv2.line(hand, np.rint(start).astype(int).tolist(), np.rint(end).astype(int).tolist(), 1, round(width))

    limb(palm - 4 * size * inward, palm, 1.4 * size)
    limb(palm, palm, 2 * size)
    for spread, length in zip((-1.1, -0.35, -0.1, 0.15, 0.42), (1.7, 2.2, 2.4, 2.25, 1.9), strict=True):
        heading = angle + spread + random.normal(0, 0.05)
        limb(palm, palm - length * size * np.array([np.cos(heading), np.sin(heading)]), 0.42 * size)
    skin = random.choice(SKINS) * (0.65 + 0.35 * blur(hand, 4) + 0.03 * noise(12, random))[..., None]
    return blend(view, skin, blur(hand, 1.2))
