"""Redraws a photo as a scale might see it: closer, in other light, on a bare platter, in a bag."""

from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from models.images import INPUT_SIZE, Pixels, network_input, resize

Array = NDArray[Any]
Rng = np.random.Generator


def find_goods_centre(whole: Pixels) -> Array:
    """Row and column, from 0 to 1, of what differs from the border. A crop must not miss a lone apple."""
    small = resize(whole, 28, 28).astype(np.float32)
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    interest = np.square(small - np.median(border, axis=0)).sum(-1) + 1
    places = (np.arange(28) + 0.5) / 28
    return cast(Array, np.array([interest.sum(1) @ places, interest.sum(0) @ places]) / interest.sum())


def crop(photo: Pixels, middle: Array, share: float) -> Pixels:
    whole = np.array(photo.shape[:2])
    height, width = size = np.maximum(1, whole * share).astype(int)
    top, left = np.clip(middle * whole - size / 2, 0, whole - size).astype(int)
    return network_input(photo[top : top + height, left : left + width])


def relight(pixels: Pixels, random: Rng) -> Pixels:
    gains = random.uniform(0.7, 1.25) * random.uniform(0.92, 1.08, 3)
    curve = 255 * np.linspace(0, 1, 256)[None, :, None] ** random.uniform(0.75, 1.25) * gains
    return cast(Pixels, cv2.LUT(pixels, _to_pixels(curve)))


def place_on_platter(goods: Pixels, centre: Array, radius: float, random: Rng, platter: Array | None = None) -> Pixels:
    """A round of the picture on `platter`, or on a grey one."""
    side = round(2.4 * radius)
    move = np.column_stack([np.eye(2), centre - side / 2])
    placed = cv2.warpAffine(resize(goods, side, side), move, (INPUT_SIZE, INPUT_SIZE), borderMode=cv2.BORDER_REFLECT)
    cover = blur(filled(outline(centre, radius, 0.05, 24, random)), 1.2)
    shade = 1 - 0.35 * blur(np.roll(cover, 5, axis=0), 6)
    if platter is not None:
        return blend(platter * shade[..., None], placed, cover)
    grey = random.uniform(110, 210) + 8 * smooth_noise(3, random) + 1.5 * smooth_noise(100, random)
    return blend((grey * shade)[..., None] + random.normal(0, 4, 3).astype(np.float32), placed, cover)


def add_bag(pixels: Pixels, centre: Array, radius: float, random: Rng) -> Pixels:
    """Milky film, drawn to a knot, with folds and creases that run towards it."""
    angle = random.uniform(0, 2 * np.pi)
    along, across = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    knot = centre + along * radius * random.uniform(1.5, 2.2)
    around = np.vstack([outline(centre, 1.3 * radius, 0.2, 14, random), knot + 5 * across, knot - 5 * across])
    body = cv2.convexHull(around.astype(np.int32))
    tail = (knot + np.array([[0, 0], [50, 30], [70, 0], [45, -30]]) @ [along, across]).astype(np.int32)
    bag = np.maximum(filled(body), filled(tail))

    clear = 1 - random.uniform(0.15, 0.5) - 0.07 * smooth_noise(6, random)
    for _ in range(14):
        far = centre + random.normal(0, 0.9 * radius, 2)
        fold = np.array([knot, far, far]) + random.normal(0, 0.25 * radius, (3, 2))
        clear *= 1 - random.uniform(0.05, 0.3) * filled(fold)
    creases = np.zeros((INPUT_SIZE, INPUT_SIZE), np.uint8)
    for _ in range(40):
        start = centre + 0.4 * radius * along + random.normal(0, 0.8 * radius, 2)
        heading = (knot - start) / (np.linalg.norm(knot - start) + 1) + random.normal(0, 0.4, 2)
        crease = start + np.cumsum(heading * random.uniform(2, 9) + random.normal(0, 1.5, (5, 2)), axis=0)
        cv2.polylines(creases, [crease.astype(np.int32)], False, random.uniform(40, 190), 1, cv2.LINE_AA)
    cv2.polylines(creases, [body, tail], True, 70, 2, cv2.LINE_AA)
    opacity = blur(np.clip(1 - clear * (1 - creases / np.float32(255)), 0, 0.95) * bag, 0.7)

    film = (random.uniform(205, 245) + 7 * smooth_noise(14, random))[..., None] + np.array([-3, 0, 5], np.float32)
    return blend(blend(pixels, blur(pixels, random.uniform(0.6, 1.8)), bag), film, opacity)


def outline(centre: Array, radius: float, roughness: float, corners: int, random: Rng) -> Array:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False) + random.uniform(0, 2 * np.pi)
    radii = radius * (1 + random.uniform(-roughness, roughness, corners))
    return centre + np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def filled(outline: Array) -> Array:
    return cv2.fillPoly(np.zeros((INPUT_SIZE, INPUT_SIZE), np.float32), [outline.astype(np.int32)], 1)


def smooth_noise(cells: int, random: Rng) -> Array:
    coarse = random.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (INPUT_SIZE, INPUT_SIZE), interpolation=cv2.INTER_CUBIC)


def blur(image: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def blend(under: Array, over: Array, opacity: Array) -> Pixels:
    return _to_pixels(under * (1 - opacity[..., None]) + over * opacity[..., None])


def _to_pixels(values: Array) -> Pixels:
    return np.clip(values, 0, 255).astype(np.uint8)
