"""Reads and writes photos, and resizes a photo or a camera frame to the network's input.

Photos come from anywhere, so their size is checked before they are decoded. The JPEGs that we write carry a checksum.
"""

import io
import struct
import threading
import warnings
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from models.errors import PhotoError, PhotoProblem

Pixels = NDArray[np.uint8]  # height, width, RGB

INPUT_SIZE = 224
PREPROCESSING = (
    f"RGB bytes, channels last; the whole picture squeezed to {INPUT_SIZE}×{INPUT_SIZE}; normalised in the graph"
)
STORED_SIZE = 2 * INPUT_SIZE  # the shorter side of a stored photo; enough for closer views of it
MAX_STORED_LENGTH = 4 * STORED_SIZE  # the longer side, which matters for a panorama
PHOTO_SUFFIXES = (".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
_FORMATS = ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF"]

MAX_BYTES = 100_000_000
MAX_SIDE = 65_535
MAX_MEGAPIXELS = 65
MAX_MEGAPIXELS_BY_FORMAT = {"AVIF": 52, "WEBP": 32}  # their decoders keep twice as many copies
MAX_JPEG_MEGAPIXELS = 250  # of an ordinary JPEG, which is decoded at a fraction of its size
MAX_PARALLEL_PIXELS = 4_000_000  # larger pictures are decoded one at a time
_BAND_PIXELS = 1_000_000  # converted to RGB at a time

# The JPEGs that we write have a segment of their own after the JFIF header, with the length and CRC-32 of the rest.
_JFIF_START = b"\xff\xd8\xff\xe0\x00\x10"
_CHECKSUM_OFFSET = 20
_CHECKSUM_MARKER = b"\xff\xef\x00\x16Greengrocer\x00"
_CHECKSUM = struct.Struct(">II")

# JPEG markers
_MARKER_PREFIX = 0xFF
_START_OF_SCAN = 0xDA
_START_OF_SEQUENTIAL_FRAME = (0xC0, 0xC1)

_large_decode_lock = threading.Lock()

# Pillow refuses twice this number. Our own limits, which depend on the format, take the place of its warning.
Image.MAX_IMAGE_PIXELS = MAX_JPEG_MEGAPIXELS * 10**6 // 2
# It also warns of odd metadata. The filter is set once, as `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", module=r"PIL\.")


def network_input(pixels: Pixels) -> Pixels:
    """Squeeze the whole picture square. A crop would lose goods at the platter's edge."""
    return resize(pixels, INPUT_SIZE, INPUT_SIZE)


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    # Bilinear steps of at most a half skip no pixel, and take a third of the time of INTER_AREA.
    while pixels.shape[1] > 2 * width or pixels.shape[0] > 2 * height:
        half_width = max(width, pixels.shape[1] // 2)
        half_height = max(height, pixels.shape[0] // 2)
        pixels = cast(Pixels, cv2.resize(pixels, (half_width, half_height)))
    return cast(Pixels, cv2.resize(pixels, (width, height)))


def load_photo(path: Path) -> Pixels:
    """Read and decode a photo. Raise PhotoError if it cannot be used."""
    return decode_photo(read_photo_file(path))


def read_photo_file(path: Path) -> bytes:
    """Return a photo's bytes. Raise PhotoError if the file cannot be read, or is too large."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PhotoError(error.strerror or str(error)) from None
    if len(data) > MAX_BYTES:
        raise PhotoError(PhotoProblem.FILE_TOO_LARGE, limit=MAX_BYTES // 10**6)
    return data


def decode_photo(data: bytes) -> Pixels:
    """Decode a photo: upright, opaque, and no larger than it is stored. One that is too large is refused unread."""
    if has_checksum(data):
        verify_checksum(data)
    formats = _FORMATS
    if data.startswith(b"ftyp", 4):  # the container of HEIF and AVIF
        import pi_heif

        pi_heif.register_heif_opener()
        formats = [*formats, "HEIF"]
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
        is_large = _limit_size(image, data) > MAX_PARALLEL_PIXELS
        with _large_decode_lock if is_large else nullcontext():
            try:
                ImageOps.exif_transpose(image, in_place=True)
                return _shrink_to_stored_size(_to_pixels(image))
            finally:
                image.close()
                del image  # some decoders keep their buffers until then
    except PhotoError:
        raise
    except Image.DecompressionBombError:
        raise PhotoError(PhotoProblem.TOO_MANY_PIXELS, limit=MAX_JPEG_MEGAPIXELS) from None
    except UnidentifiedImageError:
        raise PhotoError(PhotoProblem.NOT_A_PICTURE) from None
    except MemoryError:
        raise PhotoError(PhotoProblem.OUT_OF_MEMORY) from None
    except Exception as error:  # Pillow's decoders raise errors of many types
        raise PhotoError(PhotoProblem.DAMAGED, cause=str(error)) from None


def _shrink_to_stored_size(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    zoom = min(STORED_SIZE / min(height, width), MAX_STORED_LENGTH / max(height, width))
    if zoom >= 1:
        return pixels
    return resize(pixels, max(1, round(width * zoom)), max(1, round(height * zoom)))


def encode_photo(pixels: Pixels) -> bytes:
    """Make a JPEG with a checksum, and without the source's metadata, which may say where it was taken."""
    file = io.BytesIO()
    Image.fromarray(_shrink_to_stored_size(pixels)).save(file, "JPEG", quality=95, subsampling=0)
    header = file.getvalue()[:_CHECKSUM_OFFSET]
    rest = file.getvalue()[_CHECKSUM_OFFSET:]
    return header + _CHECKSUM_MARKER + _CHECKSUM.pack(len(rest), zlib.crc32(rest)) + rest


def has_checksum(data: bytes) -> bool:
    """Return whether the data begins like a JPEG from `encode_photo`."""
    return data.startswith(_JFIF_START) and data.startswith(_CHECKSUM_MARKER, _CHECKSUM_OFFSET)


def verify_checksum(jpeg: bytes) -> None:
    """Raise PhotoError if a JPEG from `encode_photo` has changed. Most damage would decode without an error."""
    start = _CHECKSUM_OFFSET + len(_CHECKSUM_MARKER)
    end = start + _CHECKSUM.size
    if len(jpeg) >= end:
        length, crc = _CHECKSUM.unpack(jpeg[start:end])
        if length and zlib.crc32(jpeg[end : end + length]) == crc:
            return
    raise PhotoError(PhotoProblem.WRONG_CHECKSUM)


def _limit_size(image: Image.Image, data: bytes) -> int:
    """Have a JPEG decoded at a reduced size, and refuse what is still too large. Return how many pixels are held."""
    if max(image.size) > MAX_SIDE:
        raise PhotoError(PhotoProblem.SIDE_TOO_LONG, limit=f"{MAX_SIDE:,}")
    pixel_count = image.width * image.height
    image.draft("RGB", (STORED_SIZE, STORED_SIZE))
    format_name = str(image.format)
    if format_name in ("JPEG", "MPO"):
        if _has_one_scan(data, len(image.getbands())):
            pixel_count = image.width * image.height
        else:
            format_name = "progressive JPEG"
    elif format_name == "TIFF":  # a tile is decoded whole, even if it is larger than the picture
        tags = image.getexif()
        pixel_count = max(pixel_count, tags.get(ExifTags.Base.TileWidth, 0) * tags.get(ExifTags.Base.TileLength, 0))
    limit = MAX_MEGAPIXELS_BY_FORMAT.get(format_name, MAX_MEGAPIXELS)
    if pixel_count > limit * 10**6:
        raise PhotoError(PhotoProblem.TOO_MANY_PIXELS_FOR_FORMAT, limit=limit, format=format_name)
    return pixel_count


def _has_one_scan(jpeg: bytes, channels: int) -> bool:
    """Return whether a JPEG is sequential, with all channels in one scan. Any other is held at its full size."""
    is_sequential = False
    offset = 2
    while offset + 4 < len(jpeg) and jpeg[offset] == _MARKER_PREFIX:
        marker = jpeg[offset + 1]
        if marker == _START_OF_SCAN:
            channels_in_scan = jpeg[offset + 4]
            return is_sequential and channels_in_scan == channels
        if marker in _START_OF_SEQUENTIAL_FRAME:
            is_sequential = True
        if marker == _MARKER_PREFIX:  # padding
            offset += 1
        else:
            segment_length = int.from_bytes(jpeg[offset + 2 : offset + 4])
            offset += 2 + segment_length
    return False


def _to_pixels(image: Image.Image) -> Pixels:
    """Convert an image to opaque RGB. It goes band by band, as each step makes a copy."""
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = _BAND_PIXELS // image.width
    for top in range(0, image.height, rows):
        band = image.crop((0, top, image.width, min(top + rows, image.height)))
        pixels[top : top + rows] = np.asarray(_to_opaque_rgb(band))
    return pixels


def _to_opaque_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
