"""Mixed platters, made of a store's single-product photos. Stores have no others."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from models.backbone.preprocess import SIDE, Pixels, network_input, resize
from models.classifier.scenery import Array, Random, blend, blur, in_bag, relit
from training.data.augment import platter, with_hand

SMALL = 56
BAGGED, HANDLED = 0.15, 0.1


def flipped(pixels: Pixels, random: Random) -> Pixels:
    """Any of the eight ways, none of which loses anything."""
    return np.ascontiguousarray(np.rot90(pixels[:, :: random.choice([1, -1])], int(random.integers(4))))


def whole_view(photo: Pixels, random: Random) -> Pixels:
    """All of the goods stay in it, so its labels hold."""
    margins = random.uniform(-0.04, 0.15, (2, 2)) * SIDE  # before and after, along each axis
    zooms = 1 - margins.sum(1) / SIDE
    move = np.column_stack([np.diag(zooms), margins[:, 0]])
    view = cv2.warpAffine(network_input(photo), move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    return relit(flipped(cast(Pixels, view), random), random)


def cut_out(photo: Pixels) -> tuple[Pixels, Array]:
    """The box around the goods, and their mask in it. Goods are what differs from the border; else the middle."""
    small = cv2.cvtColor(resize(photo, SMALL, SMALL), cv2.COLOR_RGB2LAB).astype(np.float32) * [0.5, 1, 1]
    border = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    difference = np.linalg.norm(small - np.median(border, axis=0), axis=-1).clip(0, 255).astype(np.uint8)
    differs = cv2.threshold(difference, 0, 1, cv2.THRESH_OTSU)[1]
    differs = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    count, parts, _, centres = cv2.connectedComponentsWithStats(differs)
    # Shadows and the platter's rim differ too, but lie at the edge.
    weights = np.bincount(parts.ravel(), difference.ravel()) * np.exp(-np.square(centres / SMALL - 0.5).sum(1) / 0.05)
    mask = np.zeros((SMALL, SMALL), np.float32)
    if count > 1:
        goods = 1 + np.flatnonzero(weights[1:] >= 0.4 * weights[1:].max())
        cv2.fillPoly(mask, [cv2.convexHull(np.argwhere(np.isin(parts, goods))[:, ::-1].astype(np.int32))], 1)
    if not 0.005 < mask.mean() < 0.55:
        mask.fill(0)
        cv2.circle(mask, (SMALL // 2, SMALL // 2), SMALL * 2 // 5, 1, cv2.FILLED)
    cover = cv2.resize(cv2.dilate(mask, np.ones((3, 3), np.uint8)), photo.shape[1::-1])
    left, top, width, height = cv2.boundingRect((cover > 0).astype(np.uint8))
    return photo[top : top + height, left : left + width], cover[top : top + height, left : left + width]


def composed(photos: Sequence[Pixels], random: Random) -> Pixels:
    """Side by side or leaning on each other. Pieces of one product are laid in the same way as a mixture is."""
    picture, count = np.clip(platter(random) + np.zeros(3), 0, 255).astype(np.uint8), len(photos)
    reach = random.uniform(35, 68) if count > 1 else random.uniform(0, 50)
    angles = random.uniform(0, 2 * np.pi) + np.arange(count) * 2 * np.pi / count + random.normal(0, 0.15, count)
    for photo, angle in zip(photos, angles, strict=True):
        goods, cover = cut_out(photo)
        side = random.uniform(45, 150 if count < 3 else 110)
        zoom = min(side / np.sqrt(cover.size), 190 / max(cover.shape))
        size = max(1, round(zoom * goods.shape[1])), max(1, round(zoom * goods.shape[0]))
        move = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), random.uniform(0, 360), 1)
        move[:, 2] += SIDE / 2 + reach * np.array([np.cos(angle), np.sin(angle)]) - np.divide(size, 2)
        laid = cv2.warpAffine(resize(goods, *size), move, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
        opacity = blur(cv2.warpAffine(cv2.resize(cover, size), move, (SIDE, SIDE)), 1)
        picture = blend(picture * (1 - 0.3 * blur(np.roll(opacity, 4, axis=0), 4))[..., None], laid, opacity)
    if random.random() < BAGGED:
        picture = in_bag(picture, np.full(2, SIDE / 2), 0.4 * SIDE, random)
    return relit(with_hand(picture, random) if random.random() < HANDLED else picture, random)
