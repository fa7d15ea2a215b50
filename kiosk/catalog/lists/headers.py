"""What the title of one column says.

Most titles are a known phrase and perhaps a remark, as in "Tare (g)". The title of a price is read word by word, since
any of its words may change what the figures mean. A word that is not known is kept, and makes the column doubtful.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from kiosk.catalog import cells
from kiosk.catalog.lists.units import Unit, unit_or_none
from kiosk.catalog.lists.words import key_of, list_names, meanings, words

MAX_TITLE = 200  # characters; a longer cell is text, not a title
MAX_PHRASE = 5  # words
_EAST_ASIAN = "\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[{_EAST_ASIAN}]+|[^\W\d_{_EAST_ASIAN}]+|\d+(?:[.,/]\d+)*|[/%¢$€£¥₹₽₺₩]")
_OTHER_CURRENCY = re.compile(r"[$€£¥₹₽₺₩]|eur|euros?|usd|dollars?|gbp|chf|cny|rmb|元|円|jpy|pln|zł|sek|nok|dkk|czk|kr")
_TWO_LETTER_PARTS = ("ek", "vk")  # other short words would split compounds by chance


@dataclass(frozen=True)
class Title:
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
    units: tuple[Unit, ...]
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
def read_title(title: str) -> tuple[Title, ...]:
    """Return the fields that the longest known beginning of the title names. "Article" may be a code or a name."""
    tokens = split_words(title)
    for length in range(min(len(tokens), MAX_PHRASE + 2), 0, -1):
        if found := _titles().get(key_of("".join(tokens[:length]))):
            remark = tuple(word for word, meaning in _phrases(tokens[length:], "remarks") if not meaning)
            return tuple(Title(field, rank, remark) for field, rank in found)
    return ()


@cache
def _titles() -> dict[str, list[tuple[str, int]]]:
    titles: dict[str, list[tuple[str, int]]] = {}
    for field in list_names("titles"):
        for rank, word in enumerate(words("titles", field)):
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
            if any(len(noun) > 3 and noun in key_of(word) for noun in words("price", "price")):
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
    known = meanings(section)
    at = 0
    while at < len(tokens):
        for end in range(min(len(tokens), at + MAX_PHRASE), at, -1):
            phrase = tokens[at:end]
            is_plain = end == at + 1 or all(token.isalpha() for token in phrase)
            if is_plain and (meaning := known.get(key_of("".join(phrase)))):
                yield " ".join(phrase), meaning
                at = end
                break
        else:
            yield from ((part, known.get(key_of(part))) for part in _parts(tokens[at], known))
            at += 1


def _parts(word: str, known: dict[str, str]) -> list[str]:
    """Split a compound, or Chinese text, into known words and units. Return it whole if that cannot be done."""
    units = meanings("units")
    if key_of(word) in units:
        return [word]
    is_east_asian = bool(re.match(f"[{_EAST_ASIAN}]", word))
    best: dict[int, list[str]] = {0: []}  # the fewest parts for each beginning
    for end in range(1, len(word) + 1):
        options = []
        for start, parts in best.items():
            part = word[start:end]
            is_long_enough = is_east_asian or len(part) > 2 or part in _TWO_LETTER_PARTS
            if is_long_enough and (key_of(part) in known or key_of(part) in units or part == "半"):
                options.append([*parts, part])
        if options:
            best[end] = min(options, key=len)
    if len(word) in best:
        return best[len(word)]
    # "一号店售价" is still a price, though not one that is understood.
    return [word[:-1], word[-1]] if is_east_asian and word[1:] and known.get(word[-1]) == "price" else [word]
