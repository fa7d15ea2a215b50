"""Finds products by what a shopper types: in any language, in pinyin or its initials, and with slips."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.lexicon import normalize_name
from kiosk.catalog.kinds.table import Kind, all_kinds
from kiosk.selling.product import Product

# How well a word fits; less is better.
WHOLE_NAME, START, WORD_START, PINYIN_START, PINYIN_LATER, OTHER_NAME, INSIDE, SLIP = range(8)
_PINYIN_FIRST = {PINYIN_START: START, START: WORD_START, PINYIN_LATER: PINYIN_START, WORD_START: PINYIN_LATER}
FEW = 8  # with more true matches than this, slips are not looked for
SLIP_LETTERS = 11
MOST_READINGS = 6
SYNONYMS = 6  # of a kind, in each language; later ones are regional or mere varieties
_PLURAL = re.compile("(?<=...)(?:e?[ns]|e|x)$")
_WORD = re.compile(f"[{HAN}]+|[^\\W_{HAN}]+")


class ProductSearch:
    def __init__(self, products: Sequence[tuple[Product, Kind | None]], reads_chinese: bool) -> None:
        """With `reads_chinese`, a kind's Chinese name is found by its pinyin too."""
        by_length = sorted(products, key=lambda each: (len(each[0].name), each[0].name))
        self._codes = [product.code for product, _ in by_length]
        self._keys: dict[int, dict[str, list[int]]] = {fit: defaultdict(list) for fit in range(START, INSIDE)}
        for number, (product, kind) in enumerate(by_length):
            self._keys[WORD_START][product.code.lstrip("0")].append(number)
            for name in filter(None, (product.name, product.second_name)):
                for fit, keys in zip(range(START, OTHER_NAME), _keys_of(name, True), strict=True):
                    for key in keys:
                        self._keys[fit][key].append(number)
            parts = (keys for each in (product.category, *product.ingredients) for keys in _keys_of(each, True)[:3])
            for key in set[str]().union(*parts) - {""} | (_kind_keys(kind, reads_chinese) if kind else set()):
                self._keys[OTHER_NAME][key].append(number)

        self._sorted = {fit: sorted(keys) for fit, keys in self._keys.items()}
        # Slips are looked for among the ways in which words begin, of which there are far fewer than words.
        words = {key[: SLIP_LETTERS + 1] for keys in self._keys.values() for key in keys if key[:4].isalpha()}
        self._beginnings = {
            length: list({word[:length] for word in words if len(word) >= length})
            for length in range(4, SLIP_LETTERS + 2)
        }

    def find(self, typed: str, pinyin_first: bool = False) -> list[str]:
        """Codes, best first. Every word must fit, or all of them as one."""
        words = [word.lstrip("0") or word for word in _WORD.findall(normalize_name(typed))]
        if not words:
            return []
        order = _PINYIN_FIRST if pinyin_first else {}
        fits = self._fits("".join(words), order)
        if len(words) > 1:
            first, *others = (self._fits(word, order) for word in words)
            for number in set(first).intersection(*others):
                worst = max(WORD_START, first[number], *(each[number] for each in others))
                fits[number] = min(worst, fits.get(number, worst))
        return [self._codes[number] for number in sorted(sorted(fits), key=fits.__getitem__)]

    def _fits(self, word: str, order: dict[int, int]) -> dict[int, int]:
        fits: dict[int, int] = {}

        def note(fit: int, among: int, keys: Iterable[str]) -> None:
            for key in keys:
                for number in self._keys[among][key]:
                    if fit < fits.get(number, fit + 1):
                        fits[number] = fit

        note(WHOLE_NAME, START, self._keys[START].keys() & {word})
        if order:
            note(WHOLE_NAME, PINYIN_START, self._keys[PINYIN_START].keys() & {word})
        for fit in self._keys:
            if fit != OTHER_NAME or len(word) > 1 or HAS_HAN.search(word):
                note(order.get(fit, fit), fit, self._starting(fit, word))
        if len(word) > 2 or HAS_HAN.search(word):
            inside = [key for key in self._keys[START] if word in key]
            note(INSIDE, START, inside)
            note(PINYIN_LATER, START, [key for key in inside if key.endswith(word)])  # as in German compounds
        if singular := _PLURAL.sub("", word):
            note(OTHER_NAME, OTHER_NAME, self._keys[OTHER_NAME].keys() & {singular, f"{singular}e"})
        if len(fits) < FEW and len(word) > 3 and not word.isdecimal():
            for slips, beginning in self._nearly(word[:SLIP_LETTERS]):
                for among in self._keys:
                    note(SLIP * max(1, slips) + among, among, self._starting(among, beginning))
        return fits

    def _starting(self, among: int, word: str) -> list[str]:
        keys = self._sorted[among]
        return keys[bisect_left(keys, word) : bisect_left(keys, word + "\U0010ffff")]

    def _nearly(self, word: str) -> list[tuple[int, str]]:
        """The beginnings that it may be a slip for, with the number of slips; the fewest first."""
        most, lengths = 1 + (len(word) > 6), range(max(4, len(word) - 1), len(word) + 2)
        return sorted(
            (int(slips), beginning)
            for length in lengths
            for beginning, slips, _ in process.extract(
                word, self._beginnings[length], scorer=OSA.distance, score_cutoff=most, limit=None
            )
        )


@lru_cache(maxsize=100_000)
def _keys_of(name: str, with_pinyin: bool) -> tuple[set[str], ...]:
    """The whole name and its later words; then its pinyin, whole and from a later character on."""
    words = _WORD.findall(normalize_name(name))
    whole: set[str] = set()
    later: set[str] = set()
    for place, word in enumerate(words):
        for syllables in _readings(word) if with_pinyin and HAS_HAN.match(word) else ():
            for parts in syllables, [each[0] for each in syllables]:
                (later if place else whole).add(normalize_name("".join(parts)))
                later |= {
                    normalize_name("".join(parts[start:])) for start in range(1, len(parts) - (parts is not syllables))
                }
    return {"".join(words)}, set(words[1:]), whole, later


@cache
def _kind_keys(kind: Kind, with_pinyin: bool) -> frozenset[str]:
    kinds = kind, all_kinds()[kind.family]
    names = [name for each in kinds for names in each.names.values() for name in names[:SYNONYMS]]
    return frozenset(key for name in names for keys in _keys_of(name, with_pinyin)[::2] for key in keys)


def _readings(word: str) -> list[list[str]]:
    """The likeliest, then those that differ in one character: 长 is chang or zhang, and 绿 is typed lv or lu."""
    from pypinyin import Style, pinyin

    choices = pinyin(word[:24], Style.NORMAL, heteronym=True)
    usual = [each[0] for each in choices]
    readings = [usual, [each.replace("v", "u") for each in usual]]
    for rank in 1, 2:
        readings += [[*usual[:at], each[rank], *usual[at + 1 :]] for at, each in enumerate(choices) if len(each) > rank]
    return readings[:MOST_READINGS]
