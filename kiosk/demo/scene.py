"""What the demo's camera sees: drawings lying on a steel platter."""

import random
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from hardware.cameras.source import Pixels
from kiosk.screens.kit.images import rgba_pixels

SCENE_WIDTH = 560
SCENE_HEIGHT = 480
# By the number of pieces: the size of a piece, and the centre of each.
_ARRANGEMENTS = {
    1: (410, [(280, 240)]),
    2: (300, [(170, 200), (390, 285)]),
    3: (235, [(165, 150), (400, 165), (275, 345)]),
}


@cache
def empty_platter() -> Pixels:
    """Return a picture of brushed steel."""
    y, x = np.mgrid[:SCENE_HEIGHT, :SCENE_WIDTH]
    sheen = 188 + 26 * np.cos((x / SCENE_WIDTH - 0.35) * 3.4) - 12 * y / SCENE_HEIGHT
    brushing = np.random.default_rng(0).normal(0, 1.4, (SCENE_HEIGHT, 1))
    blue_tint = [-2, 0, 3]
    return np.asarray((sheen + brushing)[..., None] + blue_tint, np.uint8)


def platter_with(drawing: Path, pieces: int, rng: random.Random, other: Path | None = None) -> Pixels:
    """Return the platter with one to three pieces of a drawing on it. With `other`, the last piece is that drawing."""
    scene = Image.fromarray(empty_platter())
    size, centres = _ARRANGEMENTS[pieces]
    drawings = [drawing] * pieces
    if other:
        drawings[-1] = other
    for file, (x, y) in zip(drawings, centres, strict=True):
        piece = Image.fromarray(rgba_pixels(file, round(size * rng.uniform(0.9, 1))))
        piece = piece.rotate(rng.uniform(-30, 30), Image.Resampling.BICUBIC, expand=True)
        left = x - piece.width // 2 + rng.randint(-12, 12)
        top = y - piece.height // 2 + rng.randint(-12, 12)
        shadow = Image.new("L", scene.size)
        shadow.paste(90, (left + 7, top + 10), piece)
        scene.paste((30, 30, 35), mask=shadow.filter(ImageFilter.GaussianBlur(8)))
        scene.paste(piece, (left, top), piece)
    return np.asarray(scene)
