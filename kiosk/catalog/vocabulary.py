"""Say what the words of a price list mean: a cell's word, a unit, or the title of a column.

All words are in `words.toml`, which has sections of named lists. A word's meaning is the name of the list that it
stands in.

Most titles are a known phrase and perhaps a remark, as in "Tare (g)". The title of a price is read word by word, since
any of its words may change what the figures mean. A word that is not known is kept, and makes the column doubtful.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import StrEnum, auto
from functools import cache, lru_cache
from importlib.resources import files

from kiosk.catalog import cells
from kiosk.catalog.cells import HAN, HAS_HAN, fold
from kiosk.messages import _
from kiosk.selling.units import GRAMS_PER_UNIT, Per

MAX_TITLE_LENGTH = 200  # characters; a longer cell is text, not a title
MAX_PHRASE_WORDS = 5
_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_EAST_ASIAN}]+|[^\W\d_{_EAST_ASIAN}]+|\d+(?:[.,/]\d+)*|[/%¢$€£¥₹₽₺₩]")
_OTHER_CURRENCY = re.compile(r"[$€£¥₹₽₺₩]|eur|euros?|usd|dollars?|gbp|chf|cny|rmb|元|円|jpy|pln|zł|sek|nok|dkk|czk|kr")
_HALF = "半"
_MAX_ENDING_LENGTH = 40  # characters at the end of a text, in which a unit is looked for
_MAX_TITLE_WORDS = 7  # of a field's title, as in "à peser avec une balance"
_MIN_NOUN_LENGTH = 4  # a shorter word for price is part of other words by chance
_MIN_PART_LENGTH = 5  # a shorter word is part of other words by chance
_TWO_LETTER_PARTS = ("ek", "vk")  # other short words would split compounds by chance
_UNIT_GRAMS = GRAMS_PER_UNIT | {"100g": Decimal(100), "jin": Decimal(500), "liang": Decimal(50)}
_OTHER_JIN_CURRENCIES = ("HKD", "MOP", "TWD", "MYR", "SGD")  # there a 斤 is 600 g or more
# A unit with its count, if it has one: "250 g", "1/2 lb" or "半斤".
_UNIT = re.compile(r"(?:(?P<count>\d+(?:[.,]\d+)?|\d/\d|半) *)?(?P<word>\D+)")
_SIZE = re.compile(rf"(\d[\d.,/]*)[ -]?([^\W\d{HAN}]+|[{HAN}]+)")  # a figure within a text, and the word after it
# What may stand before a unit, such as "/" or "per".
_PER = re.compile(r"^[\s/(\[]*(?:(?:per|pro|je|le|la|les|au|al|el|par|por|a|à la|for)\b|l'|all'|每|一)?\s*")
# A unit that ends a text. "6 per bag" says how many there are, and not what the price is for.
_ENDING = re.compile(r"(?:(?<!\d )(?:\b(?:per|pro|je) |每|[元€$£]/)(?P<unit>\d* ?[^\W\d]+)|(?:^|[(,] ?)each)[)）]?\s*$")
_LAST_WORD = re.compile(r"(?:(?P<chinese>公斤|千克|斤)[价装]?|\b(?P<other>[A-Za-z]+))\W*$")


# Word lists


def word_key(text: str) -> str:
    """Return the key by which a word is looked up. A sign such as "/" has no letters, and is its own key."""
    return fold(text) or text.strip()


@cache
def _load_sections() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@cache
def word_list(section: str, name: str) -> tuple[str, ...]:
    """Return the keys of the words in one list."""
    return tuple(map(word_key, _load_sections()[section][name].split(",")))


@cache
def word_meanings(section: str) -> dict[str, str]:
    """Return the name of the list that each word of a section stands in."""
    return {word: name for name in _load_sections()[section] for word in word_list(section, name)}


@lru_cache(maxsize=1024)
def meaning_of(section: str, word: str) -> str | None:
    """Return the name of the list of a section that has this word, or None."""
    return word_meanings(section).get(word_key(word))


@cache
def tax_rates() -> list[Decimal]:
    """Return the usual rates of VAT, as fractions."""
    return [Decimal(percent) / 100 for percent in _load_sections()["tax"]["rates"].split()]


def _list_names(section: str) -> list[str]:
    return list(_load_sections()[section])


def has_off_sale_mark(text: str) -> bool:
    """Return whether a name, a remark or a heading says that goods are not sold, as "Figs (discontinued)" does."""
    return bool(_off_sale_pattern().search(text.lower()))


@cache
def _off_sale_pattern() -> re.Pattern[str]:
    """Return the pattern of a mark that stands alone, or is set apart by punctuation and has no question or date."""
    marks = (re.escape(mark.strip()) for mark in _load_sections()["notes"]["off_sale"].split(","))
    return re.compile(rf"(?:^|[^\w\s]) *(?:{'|'.join(marks)}) *(?:$|[^\w\s:：?])")


# Units


@dataclass(frozen=True)
class PriceUnit:
    """What a listed price is for, such as 250 g or a bunch, in terms of a unit that can be stored."""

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
        """A value that is equal for two units exactly if they are the same amount."""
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
    """Return the unit that a text such as "kg", "元/斤", "per 250 g" or "Bund" names, or raise ValueError."""
    text = _PER.sub("", cells.normalize_without_currency(cell, currency)).rstrip(" )].")
    found = _UNIT.fullmatch(text)
    name = meaning_of("units", found["word"]) if found else None
    has_other_currency = re.search(r"[$€£¥]", text)
    unknown = ValueError(_('the unit "{cell}" is not known', cell=cells.clean_text(cell)))
    if not found or not name or has_other_currency:
        raise unknown
    count = _parse_count(found["count"] or "1")
    if name in ("each", "piece", "by_weight"):
        if count != 1:
            raise unknown
        if name == "piece":
            return PriceUnit(Per.EACH, word=found["word"].strip()).spelled_as_in(cell)
        return BY_WEIGHT if name == "by_weight" else EACH
    # Beside a lone "g" the amount is mostly in another column, as for a packet.
    is_lone_gram = name == "g" and not found["count"] and not re.search(r"/|每|per|pro|je", cell.lower())
    if not count or is_lone_gram:
        raise unknown
    if name in ("jin", "liang") and currency in _OTHER_JIN_CURRENCIES:
        raise ValueError(_('"{cell}" is not 500 g or 50 g in this country', cell=cells.clean_text(cell)))
    grams = count * _UNIT_GRAMS[name]
    per = _stored_unit(name, grams)
    stored_grams = GRAMS_PER_UNIT[per.unit or "kg"] * per.size
    return PriceUnit(per, factor=grams / stored_grams)


def unit_or_none(cell: str, currency: str) -> PriceUnit | None:
    try:
        return parse_unit(cell, currency)
    except ValueError:
        return None


def find_trailing_unit(text: str, currency: str) -> PriceUnit | None:
    """Return the unit with which a name, a remark or a heading ends, as in "Dill, per bunch" or "Mango (each)"."""
    found = _ENDING.search(text[-_MAX_ENDING_LENGTH:].lower())
    unit = unit_or_none(found["unit"] or "each", currency) if found else None
    return unit.spelled_as_in(text) if unit and unit.per else None


@lru_cache(maxsize=1024)
def find_remarked_unit(text: str, currency: str) -> PriceUnit | None:
    """Return the unit that a remark or a heading names, as "Sold by the bunch" or "按个卖" does, or that ends it."""
    for clause in re.split(r"[,;，；。]", text[:MAX_TITLE_LENGTH]):
        if unit := _read_sold_by(clause, currency):
            return unit.spelled_as_in(text)
    return find_trailing_unit(text, currency)


def _read_sold_by(clause: str, currency: str) -> PriceUnit | None:
    """Return the one unit of a clause such as "by the bunch" or "Herbs sold by the bunch", or None.

    Unknown words may only come first, and only if the clause has a word for selling.
    """
    units = set()
    meanings = set()
    has_other_words = False
    for word, meaning in _split_phrases(split_words(clause), "sold_by"):
        if meaning:
            meanings.add(meaning)
        elif unit := unit_or_none(word, currency):
            units.add(unit)
        elif meanings or units:
            return None
        else:
            has_other_words = True
    if "each" in meanings:
        units.add(EACH)
    units.discard(BY_WEIGHT)
    is_about_unit = "sale" in meanings if has_other_words else bool(meanings)
    return units.pop() if is_about_unit and len(units) == 1 else None


def ends_in_pack_word(name: str) -> bool:
    """Return whether a name ends in a word for a piece, as "Radishes bunch" and "草莓(盒装)" do."""
    words = re.findall(r"\w+", name)
    return bool(words) and meaning_of("packs", words[-1]) is not None


def find_weight(text: str, currency: str) -> PriceUnit | None:
    """Return the first weight that a name or a size holds, as in "Potatoes 2.5 kg bag" or "土豆5斤装"."""
    for count, word in _find_figures_with_words(text):
        unit = unit_or_none(count + word, currency)
        if unit and unit.is_weight:
            return unit
    return None


def has_weight_in_words(text: str) -> bool:
    """Return whether a text has a weight without a figure, such as "half kilo", "Pfund" or "三斤"."""
    return bool(_weight_in_words_pattern().search(text.lower()))


@cache
def _weight_in_words_pattern() -> re.Pattern[str]:
    phrases = (re.escape(phrase.strip()) for phrase in _load_sections()["packs"]["weights"].split(","))
    return re.compile(rf"\b(?:{'|'.join(phrases)})\b|[半二两兩三四五六七八九十]公?斤")


def find_trailing_weight_unit(text: str, currency: str) -> PriceUnit | None:
    """Return the unit of weight that is the last word of a text, as in "Onions LB" or "苹果(公斤)"."""
    found = _LAST_WORD.search(text[-_MAX_ENDING_LENGTH:])
    word = (found["chinese"] or found["other"]) if found else ""
    return unit_or_none(word, currency) if meaning_of("units", word) in _UNIT_GRAMS else None


@lru_cache(maxsize=1024)
def has_amount_with_unit(text: str) -> bool:
    """Return whether a text has an amount such as "250 g" or "3根", and not one such as "10 kg left"."""
    has_unit = any(meaning_of("units", word) for _count, word in _find_figures_with_words(text[:MAX_TITLE_LENGTH]))
    return has_unit and read_amount_title(text) is not AmountKind.UNRELATED


def _find_figures_with_words(text: str) -> Iterator[tuple[str, str]]:
    """Yield each figure of a text with the word after it, which may be its unit."""
    for count, word in _SIZE.findall(text):
        if HAS_HAN.match(word):  # Chinese has no blank after the unit, which is one or two characters long
            yield count, word[:2]
            yield count, word[:1]
        else:
            yield count, word


def _parse_count(text: str) -> Decimal | None:
    """Return the figure before a unit, or None if it is ambiguous or has no exact decimal value."""
    if text == _HALF:
        return Decimal("0.5")
    if "/" in text:
        numerator, denominator = text.split("/")
        return Decimal(numerator) / int(denominator) if denominator in ("2", "4", "8") else None
    if re.fullmatch(r"[1-9]\d*[.,]\d{3}", text):
        return None  # 1.000 g may be one gram, or a thousand
    return Decimal(text.replace(",", "."))


def _stored_unit(name: str, grams: Decimal) -> Per:
    """Return the unit in which the price of such a weight is stored."""
    if name in ("lb", "oz"):
        return Per.LB
    if grams == 500 or (name in ("jin", "liang") and grams != 1000):
        return Per.JIN
    return Per.HECTOGRAM if grams <= 100 else Per.KG


# Titles


@dataclass(frozen=True)
class FieldTitle:
    """A column's title, read as a field other than the price."""

    field: str
    rank: int  # the lower, the better the title suits the field
    remark: tuple[str, ...]  # its further words, other than "(required)"

    @property
    def order(self) -> tuple[bool, int]:
        """The sort key of the titles for one field. The lowest is used."""
        return bool(self.remark), self.rank


class Tag(StrEnum):
    """What a word in the title of a price says. Each is a list in the section `price` of `words.toml`."""

    PRICE = auto()
    VAGUE_PRICE = auto()  # "rate"
    SELLING_PRICE = auto()  # "retail", which needs no word for price beside it
    SELLING = auto()
    RIVAL = auto()  # "regular" or "new": another column may be the one that holds today
    WEAK = auto()  # "list": it gives way to a selling or current price
    CURRENT = auto()
    OTHER = auto()  # an old, member's or offer price
    COST = auto()
    COST_PRICE = auto()  # "cost" itself, which needs no word for price beside it
    MARGIN = auto()
    GROSS = auto()
    NET = auto()
    CENTS = auto()
    FILLER = auto()


@dataclass(frozen=True)
class PriceTitle:
    """A title, read as that of a price."""

    tags: frozenset[Tag]
    units: tuple[PriceUnit, ...]
    other_currency: str  # the sign or name of one that is not the store's
    unknown: tuple[str, ...]  # the words that are in no list

    @property
    def names_price(self) -> bool:
        """Whether the title is that of any kind of price."""
        return bool(self.tags & {Tag.PRICE, Tag.SELLING_PRICE}) or (Tag.VAGUE_PRICE in self.tags and not self.unknown)

    @property
    def is_selling(self) -> bool:
        return bool(self.tags & {Tag.SELLING, Tag.SELLING_PRICE})

    @property
    def names_cost(self) -> bool:
        return Tag.COST_PRICE in self.tags or (Tag.COST in self.tags and self.names_price)


class AmountKind(StrEnum):
    """What the figures under a title may be. The section `amounts` of `words.toml` has the words."""

    UNRELATED = auto()  # not what a price is for, as in "Qty on hand"
    WEIGHT = auto()  # of a pack, or of one piece
    PACK = auto()  # how many pieces or kilograms a pack holds
    SIZE = auto()  # the pieces in a pack, or a grade
    COUNT = auto()  # the pieces in a pack, or the stock
    UNKNOWN = auto()  # no list has the title, and the cells look like the pieces in a pack


def read_amount_title(title: str) -> AmountKind | None:
    """Return the first kind of amount that a word of the title names, or None."""
    if names_cost(title):
        return AmountKind.UNRELATED
    words = split_words(title)
    meanings = {meaning_of("amounts", word) for word in words}
    kind = next((kind for kind in AmountKind if kind in meanings), None)
    has_weight_unit = any(meaning_of("units", word) in _UNIT_GRAMS for word in words)
    return AmountKind.WEIGHT if has_weight_unit and kind in (AmountKind.PACK, AmountKind.SIZE) else kind


def has_word_of(section: str, text: str) -> bool:
    """Return whether a text has a word of a section, alone or within a compound."""
    return _has_any_word(text, word_meanings(section))


def _has_any_word(text: str, keys: Iterable[str]) -> bool:
    words = set(map(word_key, split_words(text) + split_words(text.lower())))  # "MwSt" is one word
    folded = fold(text)
    for key in keys:
        may_be_part = len(key) >= _MIN_PART_LENGTH or HAS_HAN.match(key)
        if key in words or (may_be_part and key in folded):
            return True
    return False


@lru_cache(maxsize=1024)
def may_bear_on_price(comment: str) -> bool:
    """Return whether a text has a figure, a currency, or a word about a price, a unit or a status."""
    if len(comment) > MAX_TITLE_LENGTH or any(map(str.isnumeric, comment)):
        return True
    if any(map(is_currency_name, split_words(comment))):
        return True
    return any(_has_any_word(comment, word_list(section, name)) for section, name in _price_word_lists())


@cache
def _price_word_lists() -> list[tuple[str, str]]:
    """Return the section and name of each list whose words may change what a price is for, or whether it holds."""
    lists = [(section, name) for section in ("price", "units", "packs") for name in _list_names(section)]
    lists.remove(("price", Tag.FILLER))
    lists += [("notes", name) for name in ("cost", "net", "other", "off_sale")]
    return [*lists, ("cells", "off_sale"), ("amounts", "pack"), ("sold_by", "each"), ("tax", "titles")]


def is_currency_name(word: str) -> bool:
    return bool(_OTHER_CURRENCY.fullmatch(word.lower()))


def split_words(title: str) -> list[str]:
    """Return a title's words, figures and signs in lower case. A capital within a word starts a new one."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", title[:MAX_TITLE_LENGTH]))
    return _TOKEN.findall(text.lower())


@lru_cache(maxsize=1024)
def read_title(title: str) -> tuple[FieldTitle, ...]:
    """Return the fields that the longest known beginning of the title names. "Article" may be a code or a name."""
    tokens = split_words(title)
    for length in range(min(len(tokens), _MAX_TITLE_WORDS), 0, -1):
        if found := _index_titles().get(word_key("".join(tokens[:length]))):
            remark = tuple(word for word, meaning in _split_phrases(tokens[length:], "remarks") if not meaning)
            return tuple(FieldTitle(field, rank, remark) for field, rank in found)
    return ()


@cache
def _index_titles() -> dict[str, list[tuple[str, int]]]:
    """Return, by the key of each known title, the fields that it may name and its rank for each."""
    titles: dict[str, list[tuple[str, int]]] = {}
    for field in _list_names("titles"):
        for rank, word in enumerate(word_list("titles", field)):
            titles.setdefault(word, []).append((field, rank))
    return titles


@lru_cache(maxsize=1024)
def read_price_title(title: str, currency: str) -> PriceTitle:
    """Sort every word of a title, or of a note, by what it says about a price."""
    tags: set[Tag] = set()
    units = []
    unknown = []
    other_currency = ""
    count = ""  # a figure that waits for its unit, as in "250 g"
    tokens = split_words(cells.strip_currency(_separate_words(title), currency))
    for word, meaning in _split_phrases(tokens, "price"):
        if word[0].isdecimal() or word == _HALF:
            if count:
                unknown.append(count)
            count = word
            continue
        unit = None if meaning else unit_or_none(f"/{count}{word}", currency)
        if unit and unit.per:
            units.append(unit)
        elif meaning:
            tags.add(Tag(meaning))
            if meaning == Tag.COST_PRICE:
                tags.add(Tag.COST)
        elif is_currency_name(word):
            other_currency = word
        else:
            unknown.append(word)
            if _is_compound_of_price(word):
                tags.add(Tag.PRICE)
        if count and not unit:
            unknown.append(count)
        count = ""
    if count:
        unknown.append(count)
    return PriceTitle(
        tags=frozenset(tags), units=tuple(dict.fromkeys(units)), other_currency=other_currency, unknown=tuple(unknown)
    )


def _is_compound_of_price(word: str) -> bool:
    """Return whether an unknown word, such as "Gastropreis", has a word for price in it."""
    return any(len(noun) >= _MIN_NOUN_LENGTH and noun in word_key(word) for noun in word_list("price", "price"))


def names_cost(title: str) -> bool:
    """Return whether a title has a word for what the shop pays, as "Cost" and "Einkaufspreis" do."""
    phrases = _split_phrases(split_words(_separate_words(title)), "price")
    return any(meaning in (Tag.COST, Tag.COST_PRICE) for _phrase, meaning in phrases)


def _separate_words(title: str) -> str:
    """Part the words of "unitPrice" and "price_eur", before the title loses its capitals."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", title[:MAX_TITLE_LENGTH]).replace("+", " plus ")


def _split_phrases(tokens: list[str], section: str) -> Iterator[tuple[str, str | None]]:
    """Yield each phrase, word or part of a compound with its meaning, the longest first."""
    known = word_meanings(section)
    index = 0
    while index < len(tokens):
        for end in range(min(len(tokens), index + MAX_PHRASE_WORDS), index, -1):
            phrase = tokens[index:end]
            can_be_phrase = len(phrase) == 1 or all(token.isalpha() for token in phrase)  # a key would lose a sign
            meaning = known.get(word_key("".join(phrase))) if can_be_phrase else None
            if meaning:
                yield " ".join(phrase), meaning
                index = end
                break
        else:
            yield from ((part, known.get(word_key(part))) for part in _split_compound(tokens[index], known))
            index += 1


def _split_compound(word: str, known: dict[str, str]) -> list[str]:
    """Split a compound, or Chinese text, into known words and units. Return it whole if that cannot be done."""
    units = word_meanings("units")
    if word_key(word) in units:
        return [word]
    is_east_asian = bool(re.match(f"[{_EAST_ASIAN}]", word))
    best: dict[int, list[str]] = {0: []}  # by its length, the fewest parts into which a beginning of the word splits
    for end in range(1, len(word) + 1):
        options = []
        for start, parts in best.items():
            part = word[start:end]
            is_long_enough = is_east_asian or len(part) > 2 or part in _TWO_LETTER_PARTS
            if is_long_enough and (word_key(part) in known or word_key(part) in units or part == _HALF):
                options.append([*parts, part])
        if options:
            best[end] = min(options, key=len)
    if len(word) in best:
        return best[len(word)]
    # "一号店售价" is still a price, though not one that is understood.
    if is_east_asian and len(word) > 1 and known.get(word[-1]) == Tag.PRICE:
        return [word[:-1], word[-1]]
    return [word]
