"""Data augmentation: what may differ between two weighings of the same goods.

`augment` and `jitter` vary one photo. `compose_platter` lays the goods of several photos on one platter, since a
store has photos only of single products.
"""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from models.classifier.augment import (
    add_bag,
    blend,
    blur,
    crop,
    find_goods_centre,
    place_on_platter,
    relight,
    smooth_noise,
)
from models.images import INPUT_SIZE, Pixels, network_input, resize
from training.arrays import Array

# The probability of each change in `augment`.
P_ROTATE = 0.6
P_OTHER_PLATTER = 0.3
P_HAND = 0.15
P_BAG = 0.2
# And in `compose_platter`.
P_COMPOSED_BAG = 0.15
P_COMPOSED_HAND = 0.1

SKIN_TONES = np.array([[244, 208, 184], [224, 172, 138], [176, 122, 88], [104, 68, 48]], np.float32)
# Each finger's angle to the arm, in radians, and its length, in radii of the palm.
FINGERS = (-1.1, 1.7), (-0.35, 2.2), (-0.1, 2.4), (0.15, 2.25), (0.42, 1.9)
VIEW_SHAPE = INPUT_SIZE, INPUT_SIZE
MASK_SIDE = 56  # goods are found in a copy of this size


def augment(photo: Pixels, rng: np.random.Generator, bag_probability: float = P_BAG) -> Pixels:
    """Return a random view: cropped, turned and relit, and perhaps on another platter, in a bag or with a hand."""
    probabilities = P_ROTATE, P_OTHER_PLATTER, P_HAND, bag_probability
    is_rotated, is_on_other_platter, has_hand, is_bagged = rng.random(len(probabilities)) < probabilities

    crop_centre = find_goods_centre(network_input(photo)) + rng.uniform(-0.15, 0.15, 2)
    crop_share = rng.uniform(0.35, 0.7) if is_on_other_platter else rng.uniform(0.5, 1)
    view = crop(photo, crop_centre, crop_share)

    degrees = rng.uniform(0, 360) if is_rotated else rng.uniform(-12, 12)
    if rng.random() < 0.5:
        view = cast(Pixels, cv2.flip(view, 1))
    rotation = cv2.getRotationMatrix2D((INPUT_SIZE / 2, INPUT_SIZE / 2), degrees, 1)
    view = cast(Pixels, cv2.warpAffine(view, rotation, VIEW_SHAPE, borderMode=cv2.BORDER_REFLECT))

    radius = rng.uniform(35, 95)
    centre = rng.uniform(radius, INPUT_SIZE - radius, 2)
    if is_on_other_platter:
        view = place_on_platter(view, centre, radius, rng, _draw_platter(rng))
    if is_bagged:
        view = add_bag(view, centre, radius if is_on_other_platter else 0.45 * INPUT_SIZE, rng)
    if has_hand:
        view = _add_hand(view, rng)
    return relight(view, rng)


def jitter(photo: Pixels, rng: np.random.Generator) -> Pixels:
    """Return a view that is moved, flipped and relit. All of the goods stay in it, so all of its labels hold."""
    margins = rng.uniform(-0.04, 0.15, (2, 2)) * INPUT_SIZE  # before and after, along each axis
    zooms = 1 - margins.sum(1) / INPUT_SIZE
    transform = np.column_stack([np.diag(zooms), margins[:, 0]])
    view = cv2.warpAffine(network_input(photo), transform, VIEW_SHAPE, borderMode=cv2.BORDER_REPLICATE)
    if rng.choice([False, True]):
        view = np.fliplr(view)
    view = np.ascontiguousarray(np.rot90(view, int(rng.integers(4))))
    return relight(cast(Pixels, view), rng)


def compose_platter(photos: Sequence[Pixels], rng: np.random.Generator) -> Pixels:
    """Lay the goods of these photos on one platter, side by side or leaning on each other.

    Pieces of one product are laid out just as a mixture is, so that a head cannot tell them apart by the layout.
    """
    count = len(photos)
    picture = np.clip(_draw_platter(rng), 0, 255).astype(np.uint8)
    distance = rng.uniform(35, 68) if count > 1 else rng.uniform(0, 50)  # from the platter's centre
    angles = rng.uniform(0, 2 * np.pi) + np.arange(count) * 2 * np.pi / count + rng.normal(0, 0.15, count)
    for photo, angle in zip(photos, angles, strict=True):
        size = rng.uniform(45, 150 if count < 3 else 110)
        picture = _paste_goods(picture, photo, INPUT_SIZE / 2 + distance * _unit_vector(angle), size, rng)
    if rng.random() < P_COMPOSED_BAG:
        picture = add_bag(picture, np.full(2, INPUT_SIZE / 2), 0.4 * INPUT_SIZE, rng)
    if rng.random() < P_COMPOSED_HAND:
        picture = _add_hand(picture, rng)
    return relight(picture, rng)


def _unit_vector(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])


def _draw_platter(rng: np.random.Generator) -> Array:
    """Draw an empty platter: anything from black plastic to white enamel, perhaps brushed, with a lamp's glare."""
    brushing = cv2.resize(rng.standard_normal((INPUT_SIZE, 3), np.float32), VIEW_SHAPE)
    grey = rng.uniform(25, 235) + rng.uniform(2, 18) * smooth_noise(3, rng) + rng.uniform(0, 6) * brushing
    tint = rng.normal(0, rng.choice([3, 3, 20]), 3).astype(np.float32)
    return np.rot90(grey, int(rng.integers(2)))[..., None] + tint


def _add_hand(view: Pixels, rng: np.random.Generator) -> Pixels:
    """Draw a wrist, a palm and five fingers, reaching in from the edge."""
    angle = rng.uniform(0, 2 * np.pi)
    palm_radius = rng.uniform(20, 34)
    outward = _unit_vector(angle)
    palm = INPUT_SIZE / 2 + outward * rng.uniform(0.42, 0.6) * INPUT_SIZE
    mask = np.zeros(VIEW_SHAPE, np.float32)

    def draw_line(start: Array, end: Array, width: float) -> None:
        cv2.line(mask, np.rint(start).astype(int).tolist(), np.rint(end).astype(int).tolist(), 1, round(width))

    draw_line(palm + 4 * palm_radius * outward, palm, 1.4 * palm_radius)
    draw_line(palm, palm, 2 * palm_radius)
    for spread, length in FINGERS:
        heading = angle + spread + rng.normal(0, 0.05)
        draw_line(palm, palm - length * palm_radius * _unit_vector(heading), 0.42 * palm_radius)
    skin_tone = rng.choice(SKIN_TONES)
    shading = 0.65 + 0.35 * blur(mask, 4) + 0.03 * smooth_noise(12, rng)
    return blend(view, skin_tone * shading[..., None], blur(mask, 1.2))


def _paste_goods(picture: Pixels, photo: Pixels, centre: Array, size: float, rng: np.random.Generator) -> Pixels:
    """Paste a photo's goods on a picture, about `size` pixels across, turned at random and with a shadow."""
    goods, mask = _cut_out_goods(photo)
    zoom = min(size / np.sqrt(mask.size), 190 / max(mask.shape))
    width = max(1, round(zoom * goods.shape[1]))
    height = max(1, round(zoom * goods.shape[0]))
    transform = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), 1)
    transform[:, 2] += centre - np.array([width, height]) / 2
    placed = cv2.warpAffine(resize(goods, width, height), transform, VIEW_SHAPE, borderMode=cv2.BORDER_REPLICATE)
    opacity = blur(cv2.warpAffine(cv2.resize(mask, (width, height)), transform, VIEW_SHAPE), 1)
    shade = 1 - 0.3 * blur(np.roll(opacity, 4, axis=0), 4)
    return blend(picture * shade[..., None], placed, opacity)


def _cut_out_goods(photo: Pixels) -> tuple[Pixels, Array]:
    """Return the box around a photo's goods, and their mask in that box."""
    photo_height, photo_width, _ = photo.shape
    mask = cv2.resize(cv2.dilate(_segment_goods(photo), np.ones((3, 3), np.uint8)), (photo_width, photo_height))
    left, top, width, height = cv2.boundingRect((mask > 0).astype(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    return photo[box], mask[box]


def _segment_goods(photo: Pixels) -> Array:
    """Return a small mask of what differs from the photo's border, or of its middle if that is not plausible."""
    lab = cv2.cvtColor(resize(photo, MASK_SIDE, MASK_SIDE), cv2.COLOR_RGB2LAB).astype(np.float32)
    colours = lab * [0.5, 1, 1]  # lightness counts half
    border = np.concatenate([colours[0], colours[-1], colours[:, 0], colours[:, -1]])
    difference = np.linalg.norm(colours - np.median(border, axis=0), axis=-1).clip(0, 255).astype(np.uint8)
    _, foreground = cv2.threshold(difference, 0, 1, cv2.THRESH_OTSU)
    foreground = cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    count, component_of, _, centroids = cv2.connectedComponentsWithStats(foreground)

    # Shadows and the platter's rim differ too, but lie at the edge.
    centrality = np.exp(-np.square(centroids / MASK_SIDE - 0.5).sum(1) / 0.05)
    weights = np.bincount(component_of.ravel(), difference.ravel()) * centrality
    mask = np.zeros((MASK_SIDE, MASK_SIDE), np.float32)
    if count > 1:
        weights[0] = -1  # the background
        goods = np.flatnonzero(weights >= 0.4 * weights.max())
        points = np.fliplr(np.argwhere(np.isin(component_of, goods)))  # as x, y
        cv2.fillPoly(mask, [cv2.convexHull(points.astype(np.int32))], 1)
    if not 0.005 < mask.mean() < 0.55:
        mask.fill(0)
        cv2.circle(mask, (MASK_SIDE // 2, MASK_SIDE // 2), MASK_SIDE * 2 // 5, 1, cv2.FILLED)
    return mask
