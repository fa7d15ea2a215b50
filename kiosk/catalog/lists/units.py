"""Units as shops write them, and exact conversion of their prices to the units that are stored."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from kiosk.catalog import cells
from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.lists.words import meaning_of
from kiosk.errors import say
from kiosk.selling.units import GRAMS, Per

_GRAMS = GRAMS | {"100g": Decimal(100), "jin": Decimal(500), "liang": Decimal(50)}
_OTHER_JIN = ("HKD", "MOP", "TWD", "MYR", "SGD")  # there a 斤 is 600 g or more
_UNIT = re.compile(r"(?:(?P<count>\d+(?:[.,]\d+)?|\d/\d|半) *)?(?P<word>\D+)")
_SIZE = re.compile(rf"(\d[\d.,/]*)[ -]?([^\W\d{HAN}]+|[{HAN}]+)")
_PER = re.compile(r"^[\s/(\[]*(?:(?:per|pro|je|le|la|les|au|al|el|par|por|a|à la|for)\b|l'|每)?\s*")
# "6 per bag" says how many there are, and not what the price is for.
_ENDING = re.compile(r"(?:(?<!\d )(?:\b(?:per|pro|je) |每|[元€$£]/)(?P<unit>\d* ?[^\W\d]+)|(?:^|[(,] ?)each)[)）]?\s*$")


@dataclass(frozen=True)
class Unit:
    """What a listed price is for."""

    per: Per | None  # None for "by weight", with no unit named
    factor: Decimal = Decimal(1)  # how many of `per` the price is for
    word: str = ""  # of a piece, unless it only means "each"

    @property
    def is_piece(self) -> bool:
        return self.per is Per.EACH

    @property
    def is_weight(self) -> bool:
        return self.per is not None and not self.is_piece

    @property
    def amount(self) -> tuple[str | None, Decimal | None]:
        """The same for two units exactly if they are the same amount."""
        return (self.per.unit, self.per.size * self.factor) if self.per else (None, None)

    def spelled_as_in(self, cell: str) -> "Unit":
        """Give the word of a piece the cell's own capitals, unless those are all capitals."""
        found = self.word and re.search(re.escape(self.word), cell, re.IGNORECASE)
        return replace(self, word=found[0]) if found and not found[0].isupper() else self

    def __str__(self) -> str:
        if self.per is None or self.factor == 1:
            return self.word or self.per or say("weight")
        return f"{(self.per.size * self.factor).normalize():f} {self.per.unit}"


BY_WEIGHT = Unit(None)
EACH = Unit(Per.EACH)


@lru_cache(maxsize=256)
def read_unit(cell: str, currency: str) -> Unit:
    """Read a unit such as "kg", "元/斤", "per 250 g" or "Bund". Raise ValueError if it is not one."""
    text = _PER.sub("", cells.without_currency(cell, currency)).rstrip(" )].")
    found = _UNIT.fullmatch(text)
    # A sign that is left over is another currency's.
    name = found and not re.search(r"[$€£¥]", text) and meaning_of("units", found["word"])
    unknown = ValueError(say('the unit "{cell}" is not known', cell=cells.text(cell)))
    if not (found and name):
        raise unknown
    count = _count(found["count"] or "1")
    if name in ("each", "piece", "by_weight"):
        if count != 1:
            raise unknown
        if name == "by_weight":
            return BY_WEIGHT
        return Unit(Per.EACH, word=found["word"].strip()).spelled_as_in(cell) if name == "piece" else EACH
    # Beside a lone "g" the amount is mostly in another column, as for a packet.
    if not count or (name == "g" and not found["count"] and not re.search(r"/|每|per|pro|je", cell.lower())):
        raise unknown
    if name in ("jin", "liang") and currency in _OTHER_JIN:
        raise ValueError(say('"{cell}" is not 500 g or 50 g in this country', cell=cells.text(cell)))
    grams = count * _GRAMS[name]
    per = _stored_unit(name, grams)
    return Unit(per, grams / GRAMS[per.unit or "kg"] / per.size)


def unit_or_none(cell: str, currency: str) -> Unit | None:
    try:
        return read_unit(cell, currency)
    except ValueError:
        return None


def unit_at_end(text: str, currency: str) -> Unit | None:
    """Return the unit with which a name, a remark or a heading ends, as in "Dill, per bunch" or "Mango (each)"."""
    found = _ENDING.search(text[-40:].lower())
    unit = unit_or_none(found["unit"] or "each", currency) if found else None
    return unit.spelled_as_in(text) if unit and unit.per else None


def weight_in(text: str, currency: str) -> Unit | None:
    """Return the first weight that a name or a size holds, as in "Potatoes 2.5 kg bag" or "土豆5斤装"."""
    for count, word in _SIZE.findall(text):
        # Chinese has no blank after the unit, which is one or two characters long.
        unit_words = [word[:2], word[:1]] if HAS_HAN.match(word) else [word]
        for unit_word in unit_words:
            unit = unit_or_none(count + unit_word, currency)
            if unit and unit.is_weight:
                return unit
    return None


def _count(text: str) -> Decimal | None:
    if text == "半":
        return Decimal("0.5")
    if "/" in text:
        return Decimal(text[0]) / int(text[2]) if text[2] in "248" else None
    if re.fullmatch(r"[1-9]\d*[.,]\d{3}", text):
        return None  # 1.000 g may be one gram, or a thousand
    return Decimal(text.replace(",", "."))


def _stored_unit(name: str, grams: Decimal) -> Per:
    if name in ("lb", "oz"):
        return Per.LB
    if grams == 500 or (name in ("jin", "liang") and grams != 1000):
        return Per.JIN
    return Per.HECTOGRAM if grams <= 100 else Per.KG
