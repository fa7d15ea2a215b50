"""Finds the label's fonts."""

import logging
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

from PIL import ImageFont

from kiosk.errors import UserError

log = logging.getLogger(__name__)

# File and face. Bold survives a thermal printer. Pillow looks in the system's font folders.
_WITH_CHINESE = (("NotoSansCJK-Bold.ttc", 2), ("msyhbd.ttc", 0), ("Hiragino Sans GB.ttc", 2))
_EUROPEAN = (("DejaVuSans-Bold.ttf", 0),)  # it has the Polish and Turkish letters that those lack
_ADVICE = "Install fonts-noto-cjk, or name a font file as label.font in settings.toml."


def font(setting: str, size: int, text: str = "") -> ImageFont.FreeTypeFont:
    """The first that has most of the text's letters."""
    faces = _faces(setting)
    return _sized(faces[0] if text.isascii() else min(faces, key=lambda face: _lacking(face, text)), size)


def unprintable(setting: str, text: str) -> str:
    """The letters that no font has."""
    return "".join(each for each in text if each.isalpha() and _no_font_has(setting, each))


def printable(setting: str, text: str) -> str:
    """On one line, and without the emoji that would be empty boxes."""
    if not text.isascii():
        text = "".join(
            each for each in text if unicodedata.category(each) not in ("So", "Mn") or not _no_font_has(setting, each)
        )
    return " ".join(text.split())


def _no_font_has(setting: str, character: str) -> bool:
    return not any(_has(face, character) for face in _faces(setting))


def _lacking(face: ImageFont.FreeTypeFont, text: str) -> int:
    return sum(not _has(face, character) for character in text)


@lru_cache(maxsize=20_000)
def _has(face: ImageFont.FreeTypeFont, character: str) -> bool:
    """A font draws the same box for every character that it lacks."""
    return character.isascii() or bytes(face.getmask(character)) != bytes(face.getmask("\U0010fffd"))


@cache
def _sized(face: ImageFont.FreeTypeFont, size: int) -> ImageFont.FreeTypeFont:
    return face.font_variant(size=size)


@cache
def _faces(setting: str) -> list[ImageFont.FreeTypeFont]:
    main = _first_of(((setting, 0),) if setting else _WITH_CHINESE)
    faces = main + _first_of(_EUROPEAN)
    if not faces or (setting and not main):
        raise UserError(f'The font "{setting}" cannot be read.' if setting else f"No font was found. {_ADVICE}")
    if not main:
        log.warning("No font for Chinese was found. %s", _ADVICE)
    return faces


def _first_of(candidates: tuple[tuple[str, int], ...]) -> list[ImageFont.FreeTypeFont]:
    for file, index in candidates:
        with suppress(OSError):
            return [ImageFont.truetype(file, index=index, layout_engine=ImageFont.Layout.BASIC)]
    return []
