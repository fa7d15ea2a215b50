"""Finds the label's fonts, and knows which characters they have.

Each function takes the `label.font` setting: a font file, or an empty text for the system's Chinese font. DejaVu Sans
serves beside either.
"""

import logging
import unicodedata
from contextlib import suppress
from functools import cache, lru_cache

from PIL import ImageFont
from PIL.ImageFont import FreeTypeFont

from kiosk.errors import UserError
from kiosk.messages import _

log = logging.getLogger(__name__)

# A file, which Pillow looks for in the system's font folders, and the index of a face in it.
_FontFile = tuple[str, int]
# All are bold, since thin strokes do not survive a thermal printer.
_CHINESE_FONTS = [("NotoSansCJK-Bold.ttc", 2), ("msyhbd.ttc", 0), ("Hiragino Sans GB.ttc", 2)]
_EUROPEAN_FONTS = [("DejaVuSans-Bold.ttf", 0)]  # it has the Polish and Turkish letters that those lack

_EMOJI_CATEGORIES = ("So", "Mn")  # Unicode's other symbols, and the marks that modify them
_IN_NO_FONT = "\U0010fffd"


def load_font(setting: str, size: int, text: str = "") -> FreeTypeFont:
    """Return the first font that has the most of the text's characters. Raise UserError if there is no font."""
    faces = _load_faces(setting)
    if text.isascii():
        return _at_size(faces[0], size)
    best = min(faces, key=lambda face: _count_missing(face, text))
    return _at_size(best, size)


def find_missing_letters(setting: str, text: str) -> str:
    """Return the text's letters that no font has."""
    return "".join(character for character in text if character.isalpha() and _is_missing(setting, character))


def make_printable(setting: str, text: str) -> str:
    """Return the text on one line, and without the emoji that would print as empty boxes."""
    if not text.isascii():
        text = "".join(character for character in text if not _is_missing_emoji(setting, character))
    return " ".join(text.split())


def _is_missing_emoji(setting: str, character: str) -> bool:
    return unicodedata.category(character) in _EMOJI_CATEGORIES and _is_missing(setting, character)


def _is_missing(setting: str, character: str) -> bool:
    return not any(_has_glyph(face, character) for face in _load_faces(setting))


def _count_missing(face: FreeTypeFont, text: str) -> int:
    return sum(not _has_glyph(face, character) for character in text)


@lru_cache(maxsize=20_000)
def _has_glyph(face: FreeTypeFont, character: str) -> bool:
    # A font draws the same box for every character that it lacks.
    return character.isascii() or bytes(face.getmask(character)) != bytes(face.getmask(_IN_NO_FONT))


@cache
def _at_size(face: FreeTypeFont, size: int) -> FreeTypeFont:
    return face.font_variant(size=size)


@cache
def _load_faces(setting: str) -> list[FreeTypeFont]:
    """Return the main font and the European one, as far as they exist."""
    main = _load_first([(setting, 0)] if setting else _CHINESE_FONTS)
    if setting and not main:
        raise UserError(_('The font "{font}" cannot be read.', font=setting))
    faces = [face for face in (main, _load_first(_EUROPEAN_FONTS)) if face]
    if not faces:
        raise UserError(
            _("No font was found. Install fonts-noto-cjk, or name a font file as label.font in settings.toml.")
        )
    if not main:
        log.warning(
            "No font for Chinese was found. Install fonts-noto-cjk, or name a font file as label.font in settings.toml."
        )
    return faces


def _load_first(candidates: list[_FontFile]) -> FreeTypeFont | None:
    for file, index in candidates:
        with suppress(OSError):
            return ImageFont.truetype(file, index=index, layout_engine=ImageFont.Layout.BASIC)
    return None
