"""Image augmentation: redraws a photo as a scale might see it, closer, in other light, on a bare platter or in a bag.

Pictures are INPUT_SIZE pixels square, and a mask runs from 0 to 1. The views of taught photos are drawn with these
functions, so a change to any result needs a new `descriptors.FEATURE_VERSION`.
"""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.images import INPUT_SIZE, Pixels, network_input, resize

Array = NDArray[Any]
Rng = np.random.Generator

_SHAPE = (INPUT_SIZE, INPUT_SIZE)
_THUMBNAIL_SIZE = 28
_BAG_FOLDS = 14
_BAG_CREASES = 40
_BAG_TAIL = np.array([[0, 0], [50, 30], [70, 0], [45, -30]])  # pixels along and across the bag, from its knot
_FILM_TINT = np.array([-3, 0, 5], np.float32)  # slightly blue


def find_goods_centre(pixels: Pixels) -> Array:
    """Return the row and column, from 0 to 1, of what differs from the border. A crop must not miss a lone apple."""
    small = resize(pixels, _THUMBNAIL_SIZE, _THUMBNAIL_SIZE).astype(np.float32)
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    saliency = np.square(small - np.median(border, axis=0)).sum(-1) + 1
    positions = (np.arange(_THUMBNAIL_SIZE) + 0.5) / _THUMBNAIL_SIZE
    return cast(Array, np.array([saliency.sum(1) @ positions, saliency.sum(0) @ positions]) / saliency.sum())


def crop(photo: Pixels, centre: Array, share: float) -> Pixels:
    """Return a `share` of the photo's height and width, as near to `centre` as fits, at the network's size."""
    photo_size = np.array(photo.shape[:2])
    crop_size = np.maximum(1, photo_size * share).astype(int)
    top, left = np.clip(centre * photo_size - crop_size / 2, 0, photo_size - crop_size).astype(int)
    height, width = crop_size
    return network_input(photo[top : top + height, left : left + width])


def relight(pixels: Pixels, rng: Rng) -> Pixels:
    """Change the brightness, white balance and gamma at random."""
    brightness = rng.uniform(0.7, 1.25)
    channel_gains = brightness * rng.uniform(0.92, 1.08, 3)
    gamma = rng.uniform(0.75, 1.25)
    curve = 255 * np.linspace(0, 1, 256)[None, :, None] ** gamma * channel_gains
    return cast(Pixels, cv2.LUT(pixels, _to_pixels(curve)))


def place_on_platter(goods: Pixels, centre: Array, radius: float, rng: Rng, platter: Array | None = None) -> Pixels:
    """Draw a round cut-out of `goods`, with a shadow, on `platter` or on a grey one. `centre` is x and y in pixels."""
    size = round(2.4 * radius)
    translation = np.column_stack([np.eye(2), centre - size / 2])
    placed = cv2.warpAffine(resize(goods, size, size), translation, _SHAPE, borderMode=cv2.BORDER_REFLECT)
    outline = _random_outline(centre, radius, roughness=0.05, corners=24, rng=rng)
    mask = blur(_polygon_mask(outline), 1.2)
    shadow = 1 - 0.35 * blur(np.roll(mask, 5, axis=0), 6)
    if platter is not None:
        return blend(platter * shadow[..., None], placed, mask)
    grey = rng.uniform(110, 210) + 8 * smooth_noise(3, rng) + 1.5 * smooth_noise(100, rng)
    tint = rng.normal(0, 4, 3).astype(np.float32)
    return blend((grey * shadow)[..., None] + tint, placed, mask)


def add_bag(pixels: Pixels, centre: Array, radius: float, rng: Rng) -> Pixels:
    """Draw milky film over the goods at `centre`, gathered to a knot, with folds and creases that run towards it."""
    angle = rng.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle)])
    across = np.array([-np.sin(angle), np.cos(angle)])
    knot = centre + along * radius * rng.uniform(1.5, 2.2)
    outline = _random_outline(centre, 1.3 * radius, roughness=0.2, corners=14, rng=rng)
    body = cv2.convexHull(np.vstack([outline, knot + 5 * across, knot - 5 * across]).astype(np.int32))
    tail = (knot + _BAG_TAIL @ [along, across]).astype(np.int32)
    bag_mask = np.maximum(_polygon_mask(body), _polygon_mask(tail))

    transparency = 1 - rng.uniform(0.15, 0.5) - 0.07 * smooth_noise(6, rng)
    for _ in range(_BAG_FOLDS):
        far_end = centre + rng.normal(0, 0.9 * radius, 2)
        triangle = np.array([knot, far_end, far_end]) + rng.normal(0, 0.25 * radius, (3, 2))
        transparency *= 1 - rng.uniform(0.05, 0.3) * _polygon_mask(triangle)

    creases = np.zeros(_SHAPE, np.uint8)
    for _ in range(_BAG_CREASES):
        start = centre + 0.4 * radius * along + rng.normal(0, 0.8 * radius, 2)
        heading = (knot - start) / (np.linalg.norm(knot - start) + 1) + rng.normal(0, 0.4, 2)
        steps = heading * rng.uniform(2, 9) + rng.normal(0, 1.5, (5, 2))
        points = (start + np.cumsum(steps, axis=0)).astype(np.int32)
        cv2.polylines(creases, [points], isClosed=False, color=rng.uniform(40, 190), thickness=1, lineType=cv2.LINE_AA)
    cv2.polylines(creases, [body, tail], isClosed=True, color=70, thickness=2, lineType=cv2.LINE_AA)
    transparency = transparency * (1 - creases / np.float32(255))
    opacity = blur(np.clip(1 - transparency, 0, 0.95) * bag_mask, 0.7)

    film = (rng.uniform(205, 245) + 7 * smooth_noise(14, rng))[..., None] + _FILM_TINT
    blurred_goods = blend(pixels, blur(pixels, rng.uniform(0.6, 1.8)), bag_mask)
    return blend(blurred_goods, film, opacity)


def smooth_noise(cells: int, rng: Rng) -> Array:
    """Return Gaussian noise on a grid of `cells` × `cells`, enlarged smoothly to the picture's size."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, _SHAPE, interpolation=cv2.INTER_CUBIC)


def blur(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def blend(under: Array, over: Array, opacity: Array) -> Pixels:
    return _to_pixels(under * (1 - opacity[..., None]) + over * opacity[..., None])


def _random_outline(centre: Array, radius: float, roughness: float, corners: int, rng: Rng) -> Array:
    """Return the corners of a rough circle. Each lies up to `roughness` times the radius off it."""
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + rng.uniform(0, 2 * np.pi)
    radii = radius * (1 + rng.uniform(-roughness, roughness, corners))
    return centre + np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _polygon_mask(corners: Array) -> Array:
    return cv2.fillPoly(np.zeros(_SHAPE, np.float32), [corners.astype(np.int32)], 1)


def _to_pixels(values: Array) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8)
