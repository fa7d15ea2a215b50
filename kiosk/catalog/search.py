"""List products in order, and find them by what is typed: in any language, in pinyin or its initials, and with typos.

`ProductSearch` indexes each product under keys of five types: its whole name, its later words, its pinyin, its pinyin
from a later character on, and related names such as its kind's or its category. A typed word matches the keys that it
begins, and the type of key gives the match its rank. `ShopperCatalog` adds the order and the look-alikes.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kiosk.catalog.appearances import group_by_appearance, kind_of
from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.lexicon import normalize_name
from kiosk.catalog.kinds.table import Kind, all_kinds
from kiosk.selling.product import Product
from kiosk.settings.schema import StoreSettings

ENOUGH_MATCHES = 8  # with this many, typos are not looked for
MIN_TYPO_LETTERS = 4
MAX_TYPO_LETTERS = 11  # only so many are compared
MIN_LETTERS_FOR_TWO_TYPOS = 7
MAX_READINGS = 6
MAX_PINYIN_CHARACTERS = 24
MAX_SYNONYMS = 6  # of a kind, in each language; later ones are regional or mere varieties
MAX_RESULTS = 300  # one more letter is quicker than thirty pages
MAX_SORTED_CHARACTERS = 8  # of a Chinese name
_PLURAL = re.compile("(?<=...)(?:e?[ns]|e|x)$")
_WORD = re.compile(f"[{HAN}]+|[^\\W_{HAN}]+")
_LAST_CHARACTER = "\U0010ffff"
_WORD_OR_CHARACTER = re.compile(f"[{HAN}]|[^\\W_{HAN}]+")
_DISPLAY_FIELDS = attrgetter(
    "code", "name", "second_name", "category", "kind", "looks_like", "on_sale", "picture", "recipe"
)


class Match(IntEnum):
    """How a typed word matches a product. A lower value ranks higher."""

    WHOLE_NAME = 0
    NAME_START = 1
    WORD_START = 2
    PINYIN_START = 3
    PINYIN_LATER = 4
    RELATED_NAME = 5
    INSIDE = 6
    TYPO = 7


_KEY_TYPES = (Match.NAME_START, Match.WORD_START, Match.PINYIN_START, Match.PINYIN_LATER, Match.RELATED_NAME)
# For a reader of Chinese, pinyin outranks Latin names.
_PINYIN_FIRST_RANKS = {Match.PINYIN_START: 1, Match.NAME_START: 2, Match.PINYIN_LATER: 3, Match.WORD_START: 4}


class _NameKeys(NamedTuple):
    """The search keys of one name."""

    whole_name: str
    later_words: set[str]
    pinyin: set[str]
    later_pinyin: set[str]


class ProductSearch:
    """An index that ranks products by how well they match typed text."""

    def __init__(self, products: Sequence[tuple[Product, Kind | None]], reads_chinese: bool) -> None:
        """Index products with their kinds. With `reads_chinese`, a kind's Chinese name is found by its pinyin too."""
        # Products are numbered so that, of two equal matches, the shorter name comes first.
        by_length = sorted(products, key=lambda pair: (len(pair[0].name), pair[0].name))
        self._codes = [product.code for product, _kind in by_length]
        self._numbers: dict[Match, dict[str, list[int]]] = {key_type: defaultdict(list) for key_type in _KEY_TYPES}
        for number, (product, kind) in enumerate(by_length):
            for key_type, keys in _product_keys(product, kind, reads_chinese):
                for key in keys:
                    self._numbers[key_type][key].append(number)
        self._sorted_keys = {key_type: sorted(keys) for key_type, keys in self._numbers.items()}

        # Typos are looked for among the prefixes of words, of which there are far fewer than words.
        max_length = MAX_TYPO_LETTERS + 1
        words: set[str] = set()
        for keys in self._sorted_keys.values():
            words.update(key[:max_length] for key in keys if key[:MIN_TYPO_LETTERS].isalpha())
        self._prefixes: dict[int, list[str]] = {}
        for length in range(MIN_TYPO_LETTERS, max_length + 1):
            self._prefixes[length] = list({word[:length] for word in words if len(word) >= length})

    def find(self, typed: str, pinyin_first: bool = False) -> list[str]:
        """Return the codes of the products that match, best first. Every word must match, or all of them as one."""
        words = [word.lstrip("0") or word for word in _WORD.findall(normalize_name(typed))]
        if not words:
            return []
        ranks = self._rank_products("".join(words), pinyin_first)
        if len(words) > 1:
            word_ranks = [self._rank_products(word, pinyin_first) for word in words]
            for number in set.intersection(*map(set, word_ranks)):
                worst = max(Match.WORD_START, *(word_rank[number] for word_rank in word_ranks))
                ranks[number] = min(worst, ranks.get(number, worst))
        return [self._codes[number] for number in sorted(sorted(ranks), key=ranks.__getitem__)]

    def _rank_products(self, word: str, pinyin_first: bool) -> dict[int, int]:
        """Return the best rank of each product that one word matches, by the product's number."""
        ranks: dict[int, int] = {}
        self._add_matches(ranks, self._exact_matches(word, pinyin_first))
        if len(ranks) < ENOUGH_MATCHES and len(word) >= MIN_TYPO_LETTERS and not word.isdecimal():
            self._add_matches(ranks, self._typo_matches(word))
        return ranks

    def _add_matches(self, ranks: dict[int, int], matches: Iterable[tuple[int, Match, Iterable[str]]]) -> None:
        for rank, key_type, keys in matches:
            numbers = self._numbers[key_type]
            for key in keys:
                for number in numbers.get(key, ()):
                    if number not in ranks or rank < ranks[number]:
                        ranks[number] = rank

    def _exact_matches(self, word: str, pinyin_first: bool) -> Iterator[tuple[int, Match, Iterable[str]]]:
        """Yield each rank that the word gives as it is typed, with the type of key and the keys that get it."""
        is_chinese = bool(HAS_HAN.search(word))
        yield Match.WHOLE_NAME, Match.NAME_START, [word]
        if pinyin_first:
            yield Match.WHOLE_NAME, Match.PINYIN_START, [word]
        for key_type in _KEY_TYPES:
            if key_type is not Match.RELATED_NAME or len(word) > 1 or is_chinese:
                rank = _PINYIN_FIRST_RANKS.get(key_type, key_type) if pinyin_first else key_type
                yield rank, key_type, self._keys_starting_with(word, key_type)
        if len(word) > 2 or is_chinese:
            names = [key for key in self._numbers[Match.NAME_START] if word in key]
            yield Match.INSIDE, Match.NAME_START, names
            # The end of a name ranks higher, as it is the head noun of a German compound.
            yield Match.PINYIN_LATER, Match.NAME_START, [name for name in names if name.endswith(word)]
        if singular := _PLURAL.sub("", word):
            yield Match.RELATED_NAME, Match.RELATED_NAME, [singular, f"{singular}e"]

    def _typo_matches(self, word: str) -> Iterator[tuple[int, Match, Iterable[str]]]:
        """Yield the same for the prefixes that the word may be a typo of. More typos rank lower."""
        word = word[:MAX_TYPO_LETTERS]
        max_typos = 2 if len(word) >= MIN_LETTERS_FOR_TWO_TYPOS else 1
        for length in range(max(MIN_TYPO_LETTERS, len(word) - 1), len(word) + 2):
            near = process.extract(
                word, self._prefixes[length], scorer=OSA.distance, score_cutoff=max_typos, limit=None
            )
            for prefix, typos, _position in near:
                for key_type in _KEY_TYPES:
                    rank = Match.TYPO * max(1, int(typos)) + key_type
                    yield rank, key_type, self._keys_starting_with(prefix, key_type)

    def _keys_starting_with(self, prefix: str, key_type: Match) -> list[str]:
        keys = self._sorted_keys[key_type]
        return keys[bisect_left(keys, prefix) : bisect_left(keys, prefix + _LAST_CHARACTER)]


def _product_keys(product: Product, kind: Kind | None, reads_chinese: bool) -> Iterator[tuple[Match, Iterable[str]]]:
    """Yield a product's keys, by their type."""
    yield Match.WORD_START, [product.code.lstrip("0")]
    for name in filter(None, (product.name, product.second_name)):
        keys = _name_keys(name, with_pinyin=True)
        yield Match.NAME_START, [keys.whole_name]
        yield Match.WORD_START, keys.later_words
        yield Match.PINYIN_START, keys.pinyin
        yield Match.PINYIN_LATER, keys.later_pinyin
    related: set[str] = set()
    for name in filter(None, (product.category, *product.ingredients)):
        keys = _name_keys(name, with_pinyin=True)
        related.update([keys.whole_name], keys.later_words, keys.pinyin)
    related.discard("")
    if kind:
        related |= _kind_keys(kind, reads_chinese)
    yield Match.RELATED_NAME, related


@cache
def _kind_keys(kind: Kind, with_pinyin: bool) -> frozenset[str]:
    """Return the keys of the usual names of a kind and its family, in every language."""
    found: set[str] = set()
    family = all_kinds()[kind.family]
    for names in (*kind.names.values(), *family.names.values()):
        for name in names[:MAX_SYNONYMS]:
            keys = _name_keys(name, with_pinyin=with_pinyin)
            found.update([keys.whole_name], keys.pinyin)
    return frozenset(found)


@lru_cache(maxsize=100_000)
def _name_keys(name: str, with_pinyin: bool) -> _NameKeys:
    words = _WORD.findall(normalize_name(name))
    keys = _NameKeys("".join(words), later_words=set(words[1:]), pinyin=set(), later_pinyin=set())
    for position, word in enumerate(words):
        if not (with_pinyin and HAS_HAN.match(word)):
            continue
        from_word_start = keys.later_pinyin if position else keys.pinyin
        for syllables in _pinyin_readings(word):
            initials = [syllable[0] for syllable in syllables]
            from_word_start.add(_spell(syllables))
            from_word_start.add(_spell(initials))
            keys.later_pinyin.update(_spell(syllables[start:]) for start in range(1, len(syllables)))
            # The last initial alone would match too much.
            keys.later_pinyin.update(_spell(initials[start:]) for start in range(1, len(initials) - 1))
    return keys


def _spell(syllables: list[str]) -> str:
    return normalize_name("".join(syllables))


def _pinyin_readings(word: str) -> list[list[str]]:
    """Return the likeliest reading, then those that differ in one character: 长 is chang or zhang, 绿 is lv or lu."""
    from pypinyin import Style, pinyin

    choices = pinyin(word[:MAX_PINYIN_CHARACTERS], Style.NORMAL, heteronym=True)
    usual = [syllables[0] for syllables in choices]
    readings = [usual, [syllable.replace("v", "u") for syllable in usual]]
    for rank in 1, 2:
        for position, syllables in enumerate(choices):
            if len(syllables) > rank:
                readings.append([*usual[:position], syllables[rank], *usual[position + 1 :]])
    return readings[:MAX_READINGS]


class ShopperCatalog:
    """The products on sale, as shoppers browse and search them.

    It gives out codes and no prices, so it is built again only when `display_fingerprint` changes.
    """

    def __init__(self, products: Sequence[Product], store: StoreSettings) -> None:
        self.kinds = {product.code: kind_of(product, store.language) for product in products}
        self.families = {code: kind.family for code, kind in self.kinds.items() if kind}
        self.categories = list(dict.fromkeys(product.category for product in products if product.category))

        groups = group_by_appearance(products, store.language)
        self.look_alikes: dict[str, tuple[str, ...]] = {}  # by code, all codes of its appearance if it has several
        for group in groups:
            group.sort(key=lambda product: len(product.name))  # the plain one leads
            if len(group) > 1:
                codes = tuple(product.code for product in group)
                self.look_alikes |= dict.fromkeys(codes, codes)
        self._by_name = _sort_groups(groups, by_second_name=False)
        self._by_second_name = _sort_groups(groups, by_second_name=True)

        reads_chinese = "zh" in (store.language, store.second_language)
        self.search = ProductSearch([(product, self.kinds[product.code]) for product in products], reads_chinese)

    def list_codes(self, by_second_name: bool, category: str | None) -> list[str]:
        """Return the codes of one category or of all, in alphabetical order with look-alikes together."""
        products = self._by_second_name if by_second_name else self._by_name
        return [product.code for product in products if category in (None, product.category)]

    def find_codes(self, typed: str, pinyin_first: bool) -> list[str]:
        """Return the codes that match, best first. Each is followed by those of its look-alikes that match too."""
        by_appearance: dict[tuple[str, ...], list[str]] = {}
        for code in self.search.find(typed, pinyin_first)[:MAX_RESULTS]:
            appearance = self.look_alikes.get(code, (code,))
            by_appearance.setdefault(appearance, []).append(code)
        return [code for codes in by_appearance.values() for code in codes]


def display_fingerprint(products: Iterable[Product]) -> int:
    """Return a hash that changes with the products' names, kinds and pictures, but not with prices or stock."""
    return hash(tuple(map(_DISPLAY_FIELDS, products)))


def distinguishing_words(name: str, others: Sequence[str]) -> str:
    """Return the words of a name that not all of its look-alikes have, such as "Organic"."""
    other_stems = [set(map(_stem, _WORD_OR_CHARACTER.findall(other))) for other in others]
    own_words = []
    for word in _WORD_OR_CHARACTER.finditer(name):
        if not all(_stem(word[0]) in stems for stems in other_stems):
            own_words.append(word)
    return name[own_words[0].start() : own_words[-1].end()] if own_words else ""


def alphabetical_key(name: str) -> str:
    """Return the key that sorts a name, which for Chinese is its pinyin."""
    if not HAS_HAN.search(name):
        return normalize_name(name)
    from pypinyin import lazy_pinyin

    return normalize_name(" ".join(lazy_pinyin(name[:MAX_SORTED_CHARACTERS])))


def _sort_groups(groups: list[list[Product]], by_second_name: bool) -> list[Product]:
    """Return the products of all groups, in the order of each group's first name."""

    def sort_key(group: list[Product]) -> str:
        first = group[0]
        return alphabetical_key(first.second_name if by_second_name and first.second_name else first.name)

    return [product for group in sorted(groups, key=sort_key) for product in group]


def _stem(word: str) -> str:
    return normalize_name(word).removesuffix("s")
