"""What the demo's camera sees: drawings lying on a steel platter."""

import random
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from hardware.cameras.source import Pixels
from kiosk.screens.kit.images import rgba_pixels

WIDTH, HEIGHT = 560, 480
# By the number of pieces: each one's size, and where their middles lie.
_PLACES = {1: (410, [(280, 240)]), 2: (300, [(170, 200), (390, 285)]), 3: (235, [(165, 150), (400, 165), (275, 345)])}


@cache
def empty_platter() -> Pixels:
    down, across = np.mgrid[:HEIGHT, :WIDTH]
    sheen = 188 + 26 * np.cos((across / WIDTH - 0.35) * 3.4) - 12 * down / HEIGHT
    brushing = np.random.default_rng(0).normal(0, 1.4, (HEIGHT, 1))
    return np.asarray((sheen + brushing)[..., None] + [-2, 0, 3], np.uint8)


def platter_with(drawing: Path, pieces: int, chance: random.Random, other: Path | None = None) -> Pixels:
    """With `other`, the last piece is of that drawing."""
    scene = Image.fromarray(empty_platter())
    size, places = _PLACES[pieces]
    for shown, (x, y) in zip([*[drawing] * (pieces - 1), other or drawing], places, strict=True):
        piece = Image.fromarray(rgba_pixels(shown, round(size * chance.uniform(0.9, 1))))
        piece = piece.rotate(chance.uniform(-30, 30), Image.Resampling.BICUBIC, expand=True)
        left = x - piece.width // 2 + chance.randint(-12, 12)
        top = y - piece.height // 2 + chance.randint(-12, 12)
        shadow = Image.new("L", scene.size)
        shadow.paste(90, (left + 7, top + 10), piece)
        scene.paste((30, 30, 35), mask=shadow.filter(ImageFilter.GaussianBlur(8)))
        scene.paste(piece, (left, top), piece)
    return np.asarray(scene)
