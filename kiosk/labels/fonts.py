"""Finds the label's font."""

import logging
from functools import cache

from PIL import ImageFont

from kiosk.errors import UserError

log = logging.getLogger(__name__)

# File and face. Bold survives a thermal printer. Pillow looks in the system's font folders.
_WITH_CHINESE = (("NotoSansCJK-Bold.ttc", 2), ("msyhbd.ttc", 0), ("Hiragino Sans GB.ttc", 2))
_LATIN_ONLY = ("DejaVuSans-Bold.ttf", 0)
_ADVICE = "Install fonts-noto-cjk, or name a font file as label.font in settings.toml."


@cache
def font(setting: str, size: int) -> ImageFont.FreeTypeFont:
    return _face(setting).font_variant(size=size)


def has_chinese(face: ImageFont.FreeTypeFont) -> bool:
    """A font draws the same box for every character that it lacks."""
    return bytes(face.getmask("秤")) != bytes(face.getmask("菜"))


@cache
def _face(setting: str) -> ImageFont.FreeTypeFont:
    for candidate in [(setting, 0)] if setting else [*_WITH_CHINESE, _LATIN_ONLY]:
        try:
            face = ImageFont.truetype(candidate[0], index=candidate[1], layout_engine=ImageFont.Layout.BASIC)
        except OSError:
            continue
        if candidate == _LATIN_ONLY:
            log.warning("No font for Chinese was found. %s", _ADVICE)
        return face
    raise UserError(f'The font "{setting}" cannot be read.' if setting else f"No font was found. {_ADVICE}")
