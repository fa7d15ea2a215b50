"""Loads `words.toml`, with every word folded."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, lru_cache
from importlib.resources import files

from kiosk.catalog import cells
from kiosk.catalog.cells import HAN, HAS_HAN, fold
from kiosk.messages import _
from kiosk.selling.units import GRAMS_PER_UNIT, Per


def word_key(text: str) -> str:
    """Fold a word. A sign such as "/" has no letters, and stays as it is."""
    return fold(text) or text.strip()


@cache
def _sections() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@cache
def word_list(section: str, name: str) -> tuple[str, ...]:
    return tuple(map(word_key, _sections()[section][name].split(",")))


@cache
def word_meanings(section: str) -> dict[str, str]:
    """Return the name of the list that each word of a section stands in."""
    return {word: name for name in _sections()[section] for word in word_list(section, name)}


@lru_cache(maxsize=1024)
def meaning_of(section: str, word: str) -> str | None:
    return word_meanings(section).get(word_key(word))


@cache
def tax_rates() -> list[Decimal]:
    """Return the usual rates of VAT, as fractions."""
    return [Decimal(percent) / 100 for percent in _sections()["tax"]["rates"].split()]


def list_names(section: str) -> list[str]:
    return list(_sections()[section])


# JOINED from kiosk/catalog/lists/units.py:
# Units as shops write them, and exact conversion of their prices to the units that are stored.


_GRAMS = GRAMS_PER_UNIT | {"100g": Decimal(100), "jin": Decimal(500), "liang": Decimal(50)}
_OTHER_JIN = ("HKD", "MOP", "TWD", "MYR", "SGD")  # there a 斤 is 600 g or more
_UNIT = re.compile(r"(?:(?P<count>\d+(?:[.,]\d+)?|\d/\d|半) *)?(?P<word>\D+)")
_SIZE = re.compile(rf"(\d[\d.,/]*)[ -]?([^\W\d{HAN}]+|[{HAN}]+)")
_PER = re.compile(r"^[\s/(\[]*(?:(?:per|pro|je|le|la|les|au|al|el|par|por|a|à la|for)\b|l'|每)?\s*")
# "6 per bag" says how many there are, and not what the price is for.
_ENDING = re.compile(r"(?:(?<!\d )(?:\b(?:per|pro|je) |每|[元€$£]/)(?P<unit>\d* ?[^\W\d]+)|(?:^|[(,] ?)each)[)）]?\s*$")


@dataclass(frozen=True)
class PriceUnit:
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

    def spelled_as_in(self, cell: str) -> "PriceUnit":
        """Give the word of a piece the cell's own capitals, unless those are all capitals."""
        found = self.word and re.search(re.escape(self.word), cell, re.IGNORECASE)
        return replace(self, word=found[0]) if found and not found[0].isupper() else self

    def __str__(self) -> str:
        if self.per is None or self.factor == 1:
            return self.word or self.per or _("weight")
        return f"{(self.per.size * self.factor).normalize():f} {self.per.unit}"


BY_WEIGHT = PriceUnit(None)
EACH = PriceUnit(Per.EACH)


@lru_cache(maxsize=256)
def parse_unit(cell: str, currency: str) -> PriceUnit:
    """Read a unit such as "kg", "元/斤", "per 250 g" or "Bund". Raise ValueError if it is not one."""
    text = _PER.sub("", cells.normalize_without_currency(cell, currency)).rstrip(" )].")
    found = _UNIT.fullmatch(text)
    # A sign that is left over is another currency's.
    name = found and not re.search(r"[$€£¥]", text) and meaning_of("units", found["word"])
    unknown = ValueError(_('the unit "{cell}" is not known', cell=cells.clean_text(cell)))
    if not (found and name):
        raise unknown
    count = _count(found["count"] or "1")
    if name in ("each", "piece", "by_weight"):
        if count != 1:
            raise unknown
        if name == "by_weight":
            return BY_WEIGHT
        return PriceUnit(Per.EACH, word=found["word"].strip()).spelled_as_in(cell) if name == "piece" else EACH
    # Beside a lone "g" the amount is mostly in another column, as for a packet.
    if not count or (name == "g" and not found["count"] and not re.search(r"/|每|per|pro|je", cell.lower())):
        raise unknown
    if name in ("jin", "liang") and currency in _OTHER_JIN:
        raise ValueError(_('"{cell}" is not 500 g or 50 g in this country', cell=cells.clean_text(cell)))
    grams = count * _GRAMS[name]
    per = _stored_unit(name, grams)
    return PriceUnit(per, grams / GRAMS_PER_UNIT[per.unit or "kg"] / per.size)


def unit_or_none(cell: str, currency: str) -> PriceUnit | None:
    try:
        return parse_unit(cell, currency)
    except ValueError:
        return None


def find_trailing_unit(text: str, currency: str) -> PriceUnit | None:
    """Return the unit with which a name, a remark or a heading ends, as in "Dill, per bunch" or "Mango (each)"."""
    found = _ENDING.search(text[-40:].lower())
    unit = unit_or_none(found["unit"] or "each", currency) if found else None
    return unit.spelled_as_in(text) if unit and unit.per else None


def find_weight(text: str, currency: str) -> PriceUnit | None:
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


# JOINED from kiosk/catalog/lists/headers.py:
# What the title of one column says.
#
# Most titles are a known phrase and perhaps a remark, as in "Tare (g)". The title of a price is read word by word, since
# any of its words may change what the figures mean. A word that is not known is kept, and makes the column doubtful.


MAX_TITLE = 200  # characters; a longer cell is text, not a title
MAX_PHRASE = 5  # words
_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_EAST_ASIAN}]+|[^\W\d_{_EAST_ASIAN}]+|\d+(?:[.,/]\d+)*|[/%¢$€£¥₹₽₺₩]")
_OTHER_CURRENCY = re.compile(r"[$€£¥₹₽₺₩]|eur|euros?|usd|dollars?|gbp|chf|cny|rmb|元|円|jpy|pln|zł|sek|nok|dkk|czk|kr")
_TWO_LETTER_PARTS = ("ek", "vk")  # other short words would split compounds by chance


@dataclass(frozen=True)
class FieldTitle:
    """A column's title, read as a field other than the price."""

    field: str
    rank: int  # the lower, the better the title suits the field
    remark: tuple[str, ...]  # its further words, other than "(required)"

    @property
    def order(self) -> tuple[bool, int]:
        """Of several titles for one field, the lowest is used."""
        return bool(self.remark), self.rank


@dataclass(frozen=True)
class PriceTitle:
    """A title, read as that of a price."""

    tags: frozenset[str]  # the lists of `words.toml` that its words stand in
    units: tuple[PriceUnit, ...]
    other_currency: str
    unknown: tuple[str, ...]

    @property
    def names_price(self) -> bool:
        return bool(self.tags & {"price", "selling_price"}) or ("vague_price" in self.tags and not self.unknown)

    @property
    def is_selling(self) -> bool:
        return bool(self.tags & {"selling", "selling_price"})

    @property
    def names_cost(self) -> bool:
        return "cost_price" in self.tags or ("cost" in self.tags and self.names_price)


def is_currency_name(word: str) -> bool:
    return bool(_OTHER_CURRENCY.fullmatch(word.lower()))


def split_words(title: str) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", title[:MAX_TITLE]))
    return _TOKEN.findall(text.lower())


@lru_cache(maxsize=1024)
def read_title(title: str) -> tuple[FieldTitle, ...]:
    """Return the fields that the longest known beginning of the title names. "Article" may be a code or a name."""
    tokens = split_words(title)
    for length in range(min(len(tokens), MAX_PHRASE + 2), 0, -1):
        if found := _titles().get(word_key("".join(tokens[:length]))):
            remark = tuple(word for word, meaning in _phrases(tokens[length:], "remarks") if not meaning)
            return tuple(FieldTitle(field, rank, remark) for field, rank in found)
    return ()


@cache
def _titles() -> dict[str, list[tuple[str, int]]]:
    titles: dict[str, list[tuple[str, int]]] = {}
    for field in list_names("titles"):
        for rank, word in enumerate(word_list("titles", field)):
            titles.setdefault(word, []).append((field, rank))
    return titles


@lru_cache(maxsize=1024)
def read_price_title(title: str, currency: str) -> PriceTitle:
    tags: set[str] = set()
    units = []
    unknown = []
    other_currency = ""
    count = ""  # a figure that waits for its unit, as in "250 g"
    tokens = split_words(cells.strip_currency(_spaced(title), currency))
    for word, meaning in _phrases(tokens, "price"):
        if word[0].isdecimal() or word == "半":
            unknown += [count] if count else []
            count = word
            continue
        unit = None if meaning else unit_or_none(f"/{count}{word}", currency)
        if unit and unit.per:
            units.append(unit)
        elif meaning:
            tags |= {meaning, "cost"} if meaning == "cost_price" else {meaning}
        elif is_currency_name(word):
            other_currency = word
        else:
            unknown.append(word)
            if any(len(noun) > 3 and noun in word_key(word) for noun in word_list("price", "price")):
                tags.add("price")  # a compound with a part that is not known
        if count and not unit:
            unknown.append(count)
        count = ""
    unknown += [count] if count else []
    return PriceTitle(frozenset(tags), tuple(dict.fromkeys(units)), other_currency, tuple(unknown))


def names_cost(title: str) -> bool:
    """Whether a title has a word for what the shop pays, as "Cost" and "Einkaufspreis" do."""
    return any(meaning in ("cost", "cost_price") for _, meaning in _phrases(split_words(_spaced(title)), "price"))


def _spaced(title: str) -> str:
    """Part the words of "unitPrice" and "price_eur", before the title loses its capitals."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", title[:MAX_TITLE]).replace("+", " plus ")


def _phrases(tokens: list[str], section: str) -> Iterator[tuple[str, str | None]]:
    """Yield each phrase, word or part of a compound with its meaning, the longest first."""
    known = word_meanings(section)
    at = 0
    while at < len(tokens):
        for end in range(min(len(tokens), at + MAX_PHRASE), at, -1):
            phrase = tokens[at:end]
            is_plain = end == at + 1 or all(token.isalpha() for token in phrase)
            if is_plain and (meaning := known.get(word_key("".join(phrase)))):
                yield " ".join(phrase), meaning
                at = end
                break
        else:
            yield from ((part, known.get(word_key(part))) for part in _parts(tokens[at], known))
            at += 1


def _parts(word: str, known: dict[str, str]) -> list[str]:
    """Split a compound, or Chinese text, into known words and units. Return it whole if that cannot be done."""
    units = word_meanings("units")
    if word_key(word) in units:
        return [word]
    is_east_asian = bool(re.match(f"[{_EAST_ASIAN}]", word))
    best: dict[int, list[str]] = {0: []}  # the fewest parts for each beginning
    for end in range(1, len(word) + 1):
        options = []
        for start, parts in best.items():
            part = word[start:end]
            is_long_enough = is_east_asian or len(part) > 2 or part in _TWO_LETTER_PARTS
            if is_long_enough and (word_key(part) in known or word_key(part) in units or part == "半"):
                options.append([*parts, part])
        if options:
            best[end] = min(options, key=len)
    if len(word) in best:
        return best[len(word)]
    # "一号店售价" is still a price, though not one that is understood.
    return [word[:-1], word[-1]] if is_east_asian and word[1:] and known.get(word[-1]) == "price" else [word]
