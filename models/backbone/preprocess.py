"""From a file or a frame to the network's input. Teaching and selling share it."""

import io
import warnings
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from models.errors import PhotoError

Pixels = NDArray[np.uint8]  # height, width, RGB

SIDE = 224
DESCRIPTION = f"RGB bytes, channels last; the whole picture squeezed to {SIDE}×{SIDE}; normalised in the graph"
KEPT_SIDE = 2 * SIDE  # of a stored photo; enough for closer views of it
MOST_BYTES = 100_000_000
MOST_PIXELS = 120_000_000
SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".avif", ".webp", ".bmp", ".gif", ".tif", ".tiff"}
_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF"]


def network_input(pixels: Pixels) -> Pixels:
    """The whole picture, squeezed square: goods at the platter's edge must not be cropped away."""
    return resize(pixels, SIDE, SIDE)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    # Bilinear steps of at most a half skip no pixel, and take a third of the time of INTER_AREA.
    while pixels.shape[1] > 2 * width or pixels.shape[0] > 2 * height:
        half = max(width, pixels.shape[1] // 2), max(height, pixels.shape[0] // 2)
        pixels = cast(Pixels, cv2.resize(pixels, half))
    return cast(Pixels, cv2.resize(pixels, (width, height)))


def read_photo_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise PhotoError(f"it is over {MOST_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise PhotoError(error.strerror) from None


def decode_photo(data: bytes) -> Pixels:
    """Upright and opaque, and no larger than is kept."""
    formats = _FORMATS
    if data[4:8] == b"ftyp":
        import pi_heif

        pi_heif.register_heif_opener()
        formats = [*formats, "HEIF"]
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=formats) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (KEPT_SIDE, KEPT_SIDE))  # a large JPEG decodes at a fraction of its size
            ImageOps.exif_transpose(image, in_place=True)
            return shrink(np.asarray(_opaque_rgb(image)))
    except Image.DecompressionBombError:
        raise PhotoError(f"it has over {MOST_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise PhotoError("it is not a picture") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise PhotoError(f"it is damaged ({error})") from None


def shrink(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    zoom = KEPT_SIDE / min(height, width)
    zoom = min(zoom, 4 * KEPT_SIDE / max(height, width))  # a panorama
    return resize(pixels, max(1, round(width * zoom)), max(1, round(height * zoom))) if zoom < 1 else pixels


def encode_photo(pixels: Pixels) -> bytes:
    """A JPEG without the source's metadata, which may say where it was taken."""
    file = io.BytesIO()
    Image.fromarray(shrink(pixels)).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _opaque_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
