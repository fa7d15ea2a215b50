"""Folds away the ways in which one word can be written: case, width, accents, script and plural."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum, auto
from functools import cache, cached_property

from kiosk.catalog.cells import HAN, HAS_HAN
from kiosk.catalog.kinds.table import KindEntry, all_entries, split_list, word_lists

_ACCENT = re.compile("[\u0300-\u036f]")
_POSSESSIVE = re.compile("['\u2019`]s\\b")
_SPELLED_OUT = (("œ", "o"), ("æ", "a"), ("ae", "a"), ("oe", "o"), ("ue", "u"))
_NOT_IN_A_KEY = re.compile(f"[^a-z{HAN},]+")

# -er is an ending in "roter" and "frischer", but not in "Kräuter" or "Schäler".
_GERMAN_ADJECTIVE_ENDS = "rot|run|elb|iss|arz|aun|lau|ell|sch|ild|uss|ein|oss|ung|att"
# Each pattern matches an ending after at least three letters. A stem need not be a word: it only has to be
# the same for singular and plural. The lookbehind stands last because a pattern that opens with a letter is
# searched much faster.
_ENDINGS = {
    "en": re.compile(r"(?:es?(?<=\w\wies)|es?(?<=[hxs]es)|e(?<=\w\w[hxi]e)|s(?<=\w\w[^s\W]s))\b"),
    "de": re.compile(
        rf"(?:e(?<=\w{{4}})n?|er(?<=(?:{_GERMAN_ADJECTIVE_ENDS})er)"
        r"|n(?<=\we[lr]n)(?<!kern)|s(?<=\w\w[aiouyn]s)|sse(?<=kurbisse))\b"
    ),
    "fr": re.compile(r"[sx](?<=\w{4})\b"),
    "es": re.compile(r"(?:e(?<=\w{4})s?|s(?<=\w{4}))\b"),
}
# berry and berries, nuez and nueces
_LAST_LETTERS = {"en": (re.compile(r"y\b"), "i"), "es": (re.compile(r"z\b"), "c")}
_PLURAL_ENDINGS = {"en": ("s",), "de": ("n", "s"), "fr": ("s", "x"), "es": ("s",)}
# Tills change these words inside a name, or leave them out: "Noix de Brésil", "Noix cajou".
LINK_WORDS = {"fr": ("de", "du", "des", "d", "la", "l"), "es": ("de", "del", "la")}


def normalize_name(text: str) -> str:
    """Gives Möhren, MOEHREN and Mohren one spelling, and 蘋果 and 苹果 another."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
        if HAS_HAN.search(text):
            text = text.translate(_simplified())
    text = _POSSESSIVE.sub("", text.lower())
    for spelled_out, letter in _SPELLED_OUT:
        text = text.replace(spelled_out, letter)
    return text


def stem(folded: str, language: str) -> str:
    """Takes the inflection off every word."""
    if language in _ENDINGS:
        folded = _ENDINGS[language].sub("", folded)
    if language in _LAST_LETTERS:
        letter, replacement = _LAST_LETTERS[language]
        folded = letter.sub(replacement, folded)
    return folded


def is_plural(word: str, language: str) -> bool:
    return word.endswith(_PLURAL_ENDINGS[language]) and not word.endswith(("ss", "us"))


def phrase_keys(phrases: Iterable[str], language: str) -> list[str]:
    """Stems run together, so that "lemon grass" and "lemongrass" have one key."""
    text = normalize_name(",".join(phrases))
    if language in LINK_WORDS:
        links = "|".join(LINK_WORDS[language])
        text = re.sub(rf" (?<=[^,]{{3}} )(?:(?:{links})[ '\u2019])+", " ", text)
    return _NOT_IN_A_KEY.sub("", stem(text, language)).split(",") if text else []


@cache
def _simplified() -> dict[int, str]:
    return {ord(pair[0]): pair[1] for pair in word_lists()["characters"]["simplified"].split()}


# JOINED from kiosk/catalog/kinds/lexicon.py:
# What each word and phrase of one language means, indexed by its key.


class WordRole(IntEnum):
    """Besides these first four, the roles are the word lists that data/words.toml explains."""

    NAME = auto()
    CULTIVAR = auto()
    BREAK = auto()
    UNKNOWN = auto()
    FILLER = auto()
    GOODS = auto()
    USE = auto()
    FLAVOUR = auto()
    LEAF = auto()
    SHOOT = auto()
    SPROUT = auto()
    STEM = auto()
    FLOWER = auto()
    SEED = auto()
    ROOT = auto()
    RIPE = auto()
    DRY = auto()
    AND = auto()
    OF = auto()
    PURPOSE = auto()


NOUNS_OF_GOODS = (WordRole.GOODS, WordRole.USE, WordRole.FLAVOUR)
PARTS = {
    WordRole.LEAF: "leaf",
    WordRole.SHOOT: "shoot",
    WordRole.SPROUT: "sprout",
    WordRole.STEM: "stem",
    WordRole.FLOWER: "flower",
    WordRole.SEED: "seed",
    WordRole.ROOT: "root",
}
# Where a word is on two lists, the later one holds.
_ROLES_OF_LISTS = {
    "fillers": WordRole.FILLER,
    "offers": WordRole.FILLER,
    "goods": WordRole.GOODS,
    "flavours": WordRole.FLAVOUR,
    "uses": WordRole.USE,
    "leaves": WordRole.LEAF,
    "shoots": WordRole.SHOOT,
    "sprouts": WordRole.SPROUT,
    "stems": WordRole.STEM,
    "flowers": WordRole.FLOWER,
    "seeds": WordRole.SEED,
    "roots": WordRole.ROOT,
    "ripe": WordRole.RIPE,
    "dry": WordRole.DRY,
    "and": WordRole.AND,
    "of": WordRole.OF,
    "purposes": WordRole.PURPOSE,
}


class Lexicon:
    def __init__(self, language: str) -> None:
        self.language = language
        self.names = dict(self._index(lambda entry: entry.kind.names[language]))
        self.cultivars = dict(self._index(lambda entry: entry.cultivars))
        self.marks = {
            (key, family): entry
            for key, entry in self._index(lambda entry: entry.marks + entry.cultivars)
            for family in (entry.kind.family, *all_entries()[entry.kind.family].loosely)
        }
        self.mark_keys = frozenset(key for key, _ in self.marks)
        self.colours = {
            key: colour
            for colour, words in word_lists()[language]["colours"].items()
            for key in phrase_keys([words], language)
        }
        self.coloured = {
            (key, entry.kind.family): entry
            for entry in all_entries().values()
            if entry.colours
            for key, colour in self.colours.items()
            if colour in entry.colours
        }
        # Orange and Chile name a kind only when no other word does.
        self.descriptions = frozenset([*self.colours, *phrase_keys(listed_words(language, "fillers"), language)])
        own_words = (word_lists()[language][list_name] for list_name in ("fillers", "offers", "dry"))
        self.own_words = frozenset([*self.colours, *phrase_keys(own_words, language)])
        self.doubtful = frozenset(phrase_keys(listed_words(language, "doubtful"), language))
        self.borrowed = frozenset(phrase_keys(listed_words(language, "borrowed"), language))
        self.varieties = frozenset(phrase_keys(listed_words(language, "varieties"), language))
        self.claims = frozenset(map(normalize_name, listed_words(language, "claims")))
        self.abbreviations = dict(normalize_name(pair).split("=") for pair in listed_words(language, "abbreviations"))
        self.roles = self._roles()
        named = self.names.keys() | self.cultivars.keys()
        unfinished_names = _beginnings(named)
        self.name_beginnings = unfinished_names | named
        self.beginnings = unfinished_names | _beginnings(self.roles.keys() - named)

    @cached_property
    def goods_beginnings(self) -> set[str]:
        return _beginnings({key for key, role in self.roles.items() if role in NOUNS_OF_GOODS})

    @cached_property
    def linked_names(self) -> list[str]:
        """The keys of the names that have a link word: "pomme de terre", but not "pommette"."""
        links = set(LINK_WORDS.get(self.language, ()))
        names = (name for entry in all_entries().values() for name in entry.kind.names[self.language])
        return phrase_keys([name for name in names if not links.isdisjoint(name.split())], self.language)

    def _index(self, phrases_of: Callable[[KindEntry], tuple[str, ...]]) -> Iterator[tuple[str, KindEntry]]:
        pairs = [(phrase, entry) for entry in all_entries().values() for phrase in phrases_of(entry)]
        keys = phrase_keys([phrase for phrase, _ in pairs], self.language)
        return zip(keys, [entry for _, entry in pairs], strict=True)

    def _roles(self) -> dict[str, WordRole]:
        roles = dict.fromkeys([*self.colours, *self.mark_keys], WordRole.FILLER)
        for list_name, role in _ROLES_OF_LISTS.items():
            roles |= dict.fromkeys(phrase_keys(listed_words(self.language, list_name), self.language), role)
        return roles | dict.fromkeys(self.cultivars, WordRole.CULTIVAR) | dict.fromkeys(self.names, WordRole.NAME)


def _beginnings(keys: set[str]) -> set[str]:
    return {key[:end] for key in keys for end in range(1, len(key))}


@cache
def load_lexicon(language: str) -> Lexicon:
    return Lexicon(language)


def listed_words(language: str, list_name: str) -> tuple[str, ...]:
    shared = "" if language == "zh" else word_lists()["any"].get(list_name, "")
    return split_list(word_lists()[language].get(list_name, "")) + split_list(shared)
