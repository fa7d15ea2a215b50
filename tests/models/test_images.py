"""Decoding photos of every format and size, and refusing those that are damaged or too large."""

import io
import struct
import subprocess
import sys
import warnings
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image
from PySide6.QtCore import QSize

from kiosk.screens.widgets.images import load_image
from models.backbone import parallel_map
from models.classifier.descriptors import VIEWS_PER_PHOTO, make_views
from models.errors import PhotoError
from models.images import STORED_SIZE, decode_photo, encode_photo, network_input
from testkit.damage import DAMAGE
from testkit.paths import ROOT
from testkit.photos import scene

UPRIGHT = Image.fromarray(scene("carrot"))


def encode(image, image_format, **options):
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def difference(data, expected=UPRIGHT):
    """Return by how much a decoded photo's pixels differ, on average, from those of an image."""
    return np.abs(network_input(decode_photo(data)).astype(int) - network_input(np.asarray(expected))).mean()


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [("RGB", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("RGB", "WEBP"), ("RGB", "BMP"), ("RGB", "AVIF")],
)
def test_common_formats_are_decoded(mode, image_format):
    assert difference(encode(UPRIGHT.convert(mode), image_format)) < 2


def test_heic_is_decoded():
    assert difference((ROOT / "tests/models/carrot.heic").read_bytes()) < 3


def test_sixteen_bit_grey_is_decoded():
    grey = UPRIGHT.convert("L")
    sixteen_bit = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert difference(encode(sixteen_bit, "PNG"), grey.convert("RGB")) < 1


def test_a_phone_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be turned a quarter clockwise
    exif[ExifTags.Base.Make] = "PhoneMaker"
    data = encode(UPRIGHT.resize((8000, 6000), Image.Resampling.NEAREST).rotate(90, expand=True), "JPEG", exif=exif)
    assert difference(data) < 2
    assert decode_photo(data).shape == (STORED_SIZE, 597, 3)
    assert b"PhoneMaker" not in encode_photo(decode_photo(data))


def test_what_is_transparent_is_white():
    assert decode_photo(encode(Image.new("RGBA", (9, 9), (255, 0, 0, 0)), "PNG")).min() == 255


def png_claiming_size(side):
    """Return a PNG of one pixel whose header claims this width and height."""
    png = bytearray(encode(Image.new("L", (1, 1)), "PNG"))
    start = png.index(b"IHDR")
    end = start + 17  # the chunk's type and data, which its CRC follows
    struct.pack_into(">II", png, start + 4, side, side)
    struct.pack_into(">I", png, end, zlib.crc32(png[start:end]))
    return bytes(png)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not a picture"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "not a picture|damaged"),
        (encode(UPRIGHT, "JPEG")[:3000], "damaged"),
        (png_claiming_size(10_900), "over 65 megapixels"),
        (png_claiming_size(12_000), "megapixels"),
        (png_claiming_size(90_000), "megapixels"),
    ],
    ids=["empty", "PostScript", "HEIC header", "cut JPEG", "119 MP", "144 MP", "8100 MP"],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_bad_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(PhotoError, match=cause):
        decode_photo(data)


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (900, 2), (560, 480)])
def test_any_shape_has_the_same_views_every_time(size):
    photo = decode_photo(encode(UPRIGHT.resize(size), "PNG"))
    assert np.array(make_views(photo)).shape == (VIEWS_PER_PHOTO, 224, 224, 3)
    assert np.array_equal(make_views(photo), make_views(photo.copy()))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_200_megapixel_phone_photo_is_read_unless_it_is_progressive():
    def claiming_200_megapixels(**options):
        jpeg = bytearray(encode(Image.new("RGB", (16, 16), "red"), "JPEG", **options))
        frame = jpeg.index(b"\xff\xc2" if options else b"\xff\xc0")
        struct.pack_into(">HH", jpeg, frame + 5, 12_240, 16_320)  # its height and width
        return bytes(jpeg)

    assert decode_photo(claiming_200_megapixels()).shape == (STORED_SIZE, 597, 3)
    with pytest.raises(PhotoError, match="over 65 megapixels, the limit for progressive JPEG"):
        decode_photo(claiming_200_megapixels(progressive=True))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_large_pictures_in_the_pool_take_the_memory_of_one(tmp_path):
    picture = Image.new("P", (6000, 5000))
    picture.save(tmp_path / "large.png", transparency=0)
    script = """
import pathlib, re, sys
from models.backbone import parallel_map
from models.images import decode_photo
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before = peak()
list(parallel_map(decode_photo, [pathlib.Path(sys.argv[1]).read_bytes()] * 2))
print((peak() - before) // 1000)
"""
    megabytes = subprocess.check_output([sys.executable, "-c", script, tmp_path / "large.png"], cwd=ROOT)
    assert int(megabytes) < 230


def test_decoding_in_threads_leaves_warnings_on():
    before = list(warnings.filters)
    during = []

    def decode(data):
        decode_photo(data)
        during.append(warnings.filters == before)

    list(parallel_map(decode, [encode(UPRIGHT, "PNG")] * 40))
    assert all(during)
    assert warnings.filters == before


@pytest.mark.parametrize("damage", sorted(DAMAGE.keys() - {"deleted"}))
def test_any_damage_to_a_stored_photo_is_noticed(damage, tmp_path):
    file = tmp_path / "photo.jpg"
    file.write_bytes(encode_photo(scene("carrot")))
    DAMAGE[damage](file)
    with pytest.raises(PhotoError):
        decode_photo(file.read_bytes())


def test_the_screens_refuse_a_huge_picture_and_reduce_a_large_one(tmp_path):
    Image.new("1", (10_900, 10_900)).save(tmp_path / "huge.png")
    Image.new("RGB", (4000, 3000), "red").save(tmp_path / "large.jpg")
    Image.new("L", (1, 9500)).save(tmp_path / "strip.png")  # it is huge once it fills the box
    assert load_image(tmp_path / "huge.png", QSize(84, 84)).isNull()
    assert load_image(tmp_path / "strip.png", QSize(84, 84)).isNull()
    shown = load_image(tmp_path / "large.jpg", QSize(84, 84))
    assert shown.size() == QSize(84, 84)
    assert shown.pixelColor(40, 40).red() > 250
