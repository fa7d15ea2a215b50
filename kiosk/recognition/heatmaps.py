"""Shows where the heads looked: one picture, with a captioned copy of the photo for each map."""

import numpy as np
from PIL import Image, ImageDraw

from kiosk.labels.fonts import load_font, make_printable
from models.backbone import Floats
from models.heads.grid import GRID_SIZE
from models.heads.ingredients import TrayPrediction
from models.images import Pixels, resize

CELL, CAPTION, GAP, MOST_MAPS = 260, 40, 8, 8
DIMMEST = 0.2

Maps = list[tuple[str, Floats]]


def tray_heatmaps(tray: TrayPrediction, attention_caption: str) -> Maps:
    return [(attention_caption, tray.attention), *((name, tray.regions[name]) for name in tray.detected_ingredients)]


def draw_heatmaps(photo: Pixels, maps: Maps, font_setting: str) -> Image.Image:
    """What a map does not point at is dimmed."""
    shown, square = maps[:MOST_MAPS], resize(photo, CELL, CELL)
    rows = 1 + (len(shown) > 4)
    columns = -(-len(shown) // rows)
    sheet = Image.new("RGB", (columns * (CELL + GAP) + GAP, rows * (CELL + CAPTION) + GAP), "white")
    for number, (caption, weights) in enumerate(shown):
        shares = Image.fromarray(
            (weights / max(weights.max(), 1e-6)).reshape(GRID_SIZE, GRID_SIZE).astype(np.float32) ** 0.5
        )
        light = DIMMEST + (1 - DIMMEST) * np.asarray(shares.resize((CELL, CELL), Image.Resampling.BICUBIC)).clip(0, 1)
        cell = Image.new("RGB", (CELL, CELL + CAPTION), "white")
        cell.paste(Image.fromarray((square * light[..., None]).astype(np.uint8)))
        words = make_printable(font_setting, caption)
        ImageDraw.Draw(cell).text((4, CELL + CAPTION / 2), words, "black", load_font(font_setting, 22, words), "lm")
        sheet.paste(cell, (GAP + number % columns * (CELL + GAP), GAP + number // columns * (CELL + CAPTION)))
    return sheet
