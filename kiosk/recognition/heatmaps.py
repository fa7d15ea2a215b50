"""Shows where the heads looked, as one picture with a captioned copy of the photo for each heatmap."""

import math

import numpy as np
from PIL import Image, ImageDraw

from kiosk.labels.fonts import load_font, make_printable
from models.backbone import Floats
from models.heads.grid import GRID_SIZE
from models.heads.ingredients import TrayPrediction
from models.images import Pixels, resize

CaptionedHeatmaps = list[tuple[str, Floats]]

MAX_HEATMAPS = 8
MAX_COLUMNS = 4
MIN_BRIGHTNESS = 0.2

# In pixels
PHOTO_SIZE = 260
CAPTION_HEIGHT = 40
CAPTION_INDENT = 4
FONT_SIZE = 22
GAP = 8


def tray_heatmaps(tray: TrayPrediction, attention_caption: str) -> CaptionedHeatmaps:
    """Return the heatmap of the head's attention, and one for each ingredient that it detected."""
    ingredients = [(name, tray.heatmaps[name]) for name in tray.detected_ingredients]
    return [(attention_caption, tray.attention), *ingredients]


def draw_heatmaps(photo: Pixels, heatmaps: CaptionedHeatmaps, font_setting: str) -> Image.Image:
    """Draw the photo once for each heatmap, dimmed where that heatmap is weak."""
    heatmaps = heatmaps[:MAX_HEATMAPS]
    square = resize(photo, PHOTO_SIZE, PHOTO_SIZE)
    rows = math.ceil(len(heatmaps) / MAX_COLUMNS)
    columns = math.ceil(len(heatmaps) / rows)
    column_width = PHOTO_SIZE + GAP
    row_height = PHOTO_SIZE + CAPTION_HEIGHT
    sheet = Image.new("RGB", (GAP + columns * column_width, GAP + rows * row_height), "white")
    for number, (caption, heatmap) in enumerate(heatmaps):
        row, column = divmod(number, columns)
        cell = _draw_cell(square, heatmap, caption, font_setting)
        sheet.paste(cell, (GAP + column * column_width, GAP + row * row_height))
    return sheet


def _draw_cell(square: Pixels, heatmap: Floats, caption: str, font_setting: str) -> Image.Image:
    relative = (heatmap / max(heatmap.max(), 1e-6)).reshape(GRID_SIZE, GRID_SIZE).astype(np.float32)
    enlarged = Image.fromarray(np.sqrt(relative)).resize((PHOTO_SIZE, PHOTO_SIZE), Image.Resampling.BICUBIC)
    brightness = MIN_BRIGHTNESS + (1 - MIN_BRIGHTNESS) * np.asarray(enlarged).clip(0, 1)
    cell = Image.new("RGB", (PHOTO_SIZE, PHOTO_SIZE + CAPTION_HEIGHT), "white")
    cell.paste(Image.fromarray((square * brightness[..., None]).astype(np.uint8)))

    text = make_printable(font_setting, caption)
    font = load_font(font_setting, FONT_SIZE, text)
    left_middle = (CAPTION_INDENT, PHOTO_SIZE + CAPTION_HEIGHT / 2)
    ImageDraw.Draw(cell).text(left_middle, text, fill="black", font=font, anchor="lm")
    return cell
