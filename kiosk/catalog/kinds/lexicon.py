"""Say what each word and phrase of a language means in a product name.

Words are looked up by key. A key has lost all the ways in which one word can be written: case, width, accents,
traditional characters, inflection and blanks.
"""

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
    """Return text in one spelling, which is the same for Möhren, MOEHREN and Mohren, or for 蘋果 and 苹果."""
    if not text.isascii():
        text = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
        if HAS_HAN.search(text):
            text = text.translate(_simplified_characters())
    text = _POSSESSIVE.sub("", text.lower())
    for spelled_out, letter in _SPELLED_OUT:
        text = text.replace(spelled_out, letter)
    return text


def stem(normalized: str, language: str) -> str:
    """Return normalised text without the inflection of its words."""
    if language in _ENDINGS:
        normalized = _ENDINGS[language].sub("", normalized)
    if language in _LAST_LETTERS:
        letter, replacement = _LAST_LETTERS[language]
        normalized = letter.sub(replacement, normalized)
    return normalized


def is_plural(word: str, language: str) -> bool:
    return word.endswith(_PLURAL_ENDINGS[language]) and not word.endswith(("ss", "us"))


def phrase_keys(phrases: Iterable[str], language: str) -> list[str]:
    """Return the key of each phrase. Its stems run together, so "lemon grass" and "lemongrass" have one key."""
    text = normalize_name(",".join(phrases))
    if language in LINK_WORDS:
        links = "|".join(LINK_WORDS[language])
        text = re.sub(rf" (?<=[^,]{{3}} )(?:(?:{links})[ '\u2019])+", " ", text)
    return _NOT_IN_A_KEY.sub("", stem(text, language)).split(",") if text else []


@cache
def _simplified_characters() -> dict[int, str]:
    """Return the table that translates traditional Chinese characters."""
    return {ord(traditional): simple for traditional, simple in word_lists()["characters"]["simplified"].split()}


class WordRole(IntEnum):
    """What a word does in a name. After the first four, each role is a list that `data/words.toml` explains."""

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
    """The names of kinds and the words around them in one language, indexed by key."""

    def __init__(self, language: str) -> None:
        self.language = language
        self.names = dict(self._index_entries(lambda entry: entry.kind.names[language]))
        self.cultivars = dict(self._index_entries(lambda entry: entry.cultivars))
        self.marks = self._index_marks()
        self.mark_keys = frozenset(key for key, _family in self.marks)
        self.colours: dict[str, str] = {}  # by key, the colour's English name
        for colour, words in word_lists()[language]["colours"].items():
            self.colours |= dict.fromkeys(phrase_keys([words], language), colour)
        self.coloured = self._index_coloured_varieties()

        # Orange and Chile name a kind only when no other word does.
        self.descriptions = self._listed_keys("fillers").union(self.colours)
        # These show that a name is in this language, as they are not shared with the others.
        own_words = (word_lists()[language][list_name] for list_name in ("fillers", "offers", "dry"))
        self.own_words = frozenset([*self.colours, *phrase_keys(own_words, language)])
        self.doubtful = self._listed_keys("doubtful")
        self.borrowed = self._listed_keys("borrowed")
        self.varieties = self._listed_keys("varieties")
        self.claimed_words = frozenset(map(normalize_name, listed_words(language, "claims")))
        self.abbreviations = dict(normalize_name(pair).split("=") for pair in listed_words(language, "abbreviations"))
        self.roles = self._index_roles()

        name_keys = self.names.keys() | self.cultivars.keys()
        unfinished_names = _prefixes(name_keys)
        self.name_prefixes = unfinished_names | name_keys
        self.prefixes = unfinished_names | _prefixes(self.roles.keys() - name_keys)  # keys that a next word may extend

    @cached_property
    def goods_prefixes(self) -> set[str]:
        """The prefixes of the words for processed goods, to which a till may cut them short."""
        return _prefixes({key for key, role in self.roles.items() if role in NOUNS_OF_GOODS})

    @cached_property
    def linked_names(self) -> list[str]:
        """The keys of the names that have a link word: "pomme de terre", but not "pommette"."""
        links = set(LINK_WORDS.get(self.language, ()))
        names = (name for entry in all_entries().values() for name in entry.kind.names[self.language])
        return phrase_keys([name for name in names if not links.isdisjoint(name.split())], self.language)

    def _index_entries(self, phrases_of: Callable[[KindEntry], tuple[str, ...]]) -> Iterator[tuple[str, KindEntry]]:
        """Yield the key of each phrase that `phrases_of` picks from an entry, with that entry."""
        pairs = [(phrase, entry) for entry in all_entries().values() for phrase in phrases_of(entry)]
        keys = phrase_keys([phrase for phrase, _entry in pairs], self.language)
        return zip(keys, [entry for _phrase, entry in pairs], strict=True)

    def _listed_keys(self, list_name: str) -> frozenset[str]:
        return frozenset(phrase_keys(listed_words(self.language, list_name), self.language))

    def _index_marks(self) -> dict[tuple[str, str], KindEntry]:
        """Return the variety that a word picks beside the name of a family, by the word's key and that family."""
        marks = {}
        for key, entry in self._index_entries(lambda entry: entry.marks + entry.cultivars):
            for family in (entry.kind.family, *all_entries()[entry.kind.family].loosely):
                marks[key, family] = entry
        return marks

    def _index_coloured_varieties(self) -> dict[tuple[str, str], KindEntry]:
        """Return the variety that a colour picks, by the colour's key and the family."""
        varieties = {}
        for entry in all_entries().values():
            if not entry.colours:
                continue
            for key, colour in self.colours.items():
                if colour in entry.colours:
                    varieties[key, entry.kind.family] = entry
        return varieties

    def _index_roles(self) -> dict[str, WordRole]:
        roles = dict.fromkeys([*self.colours, *self.mark_keys], WordRole.FILLER)
        for list_name, role in _ROLES_OF_LISTS.items():
            roles |= dict.fromkeys(phrase_keys(listed_words(self.language, list_name), self.language), role)
        return roles | dict.fromkeys(self.cultivars, WordRole.CULTIVAR) | dict.fromkeys(self.names, WordRole.NAME)


def _prefixes(keys: set[str]) -> set[str]:
    """Return every proper prefix of the keys."""
    return {key[:end] for key in keys for end in range(1, len(key))}


@cache
def load_lexicon(language: str) -> Lexicon:
    return Lexicon(language)


def listed_words(language: str, list_name: str) -> tuple[str, ...]:
    """Return one list of `data/words.toml` for a language, with the words that all Latin scripts share."""
    shared = "" if language == "zh" else word_lists()["any"].get(list_name, "")
    return split_list(word_lists()[language].get(list_name, "")) + split_list(shared)
