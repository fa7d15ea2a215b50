import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from models.backbone.preprocess import KEPT_SIDE, decode_photo, encode_photo, network_input
from models.classifier.views import VIEWS, views_of
from models.errors import PhotoError
from tests.helpers import ROOT, scene

UPRIGHT = Image.fromarray(scene("carrot"))


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def difference(data, expected=UPRIGHT):
    return np.abs(network_input(decode_photo(data)).astype(int) - network_input(np.asarray(expected))).mean()


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("RGB", "JPEG"), ("CMYK", "JPEG"), ("RGBA", "PNG"), ("RGB", "WEBP"), ("RGB", "BMP"), ("RGB", "AVIF")],
)
def test_formats(mode, kind):
    assert difference(saved(UPRIGHT.convert(mode), kind)) < 2


def test_heic():
    assert difference((ROOT / "tests/models/carrot.heic").read_bytes()) < 3


def test_sixteen_bit_grey():
    grey = UPRIGHT.convert("L")
    assert difference(saved(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), "PNG"), grey.convert("RGB")) < 1


def test_a_phone_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "PhoneMaker"
    data = saved(UPRIGHT.resize((8000, 6000), Image.Resampling.NEAREST).rotate(90, expand=True), "JPEG", exif=exif)
    assert difference(data) < 2
    assert decode_photo(data).shape == (KEPT_SIDE, 597, 3)
    assert b"PhoneMaker" not in encode_photo(decode_photo(data))


def test_what_is_transparent_is_white():
    assert decode_photo(saved(Image.new("RGBA", (9, 9), (255, 0, 0, 0)), "PNG")).min() == 255


def claiming_size(side):
    png = bytearray(saved(Image.new("L", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    return bytes(png)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "not a picture"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not a picture"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "not a picture|damaged"),
        (saved(UPRIGHT, "JPEG")[:3000], "damaged"),
        (claiming_size(12_000), "megapixels"),
        (claiming_size(90_000), "megapixels"),
    ],
    ids=range(6),
)
def test_bad_files(data, cause):
    with pytest.raises(PhotoError, match=cause):
        decode_photo(data)


@pytest.mark.parametrize("size", [(1, 1), (3, 5000), (900, 2), (560, 480)])
def test_any_shape_has_the_same_views_every_time(size):
    photo = decode_photo(saved(UPRIGHT.resize(size), "PNG"))
    assert np.array(views_of(photo)).shape == (VIEWS, 224, 224, 3)
    assert np.array_equal(views_of(photo), views_of(photo.copy()))
