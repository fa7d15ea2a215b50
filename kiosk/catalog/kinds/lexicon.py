"""What each word and phrase of one language means, indexed by its key."""

from collections.abc import Callable, Iterator
from enum import IntEnum, auto
from functools import cache, cached_property

from kiosk.catalog.kinds.files import split_list, word_lists
from kiosk.catalog.kinds.spelling import LINK_WORDS, fold, keys_of
from kiosk.catalog.kinds.table import Entry, all_entries


class Role(IntEnum):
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


NOUNS_OF_GOODS = (Role.GOODS, Role.USE, Role.FLAVOUR)
PARTS = {
    Role.LEAF: "leaf",
    Role.SHOOT: "shoot",
    Role.SPROUT: "sprout",
    Role.STEM: "stem",
    Role.FLOWER: "flower",
    Role.SEED: "seed",
    Role.ROOT: "root",
}
# Where a word is on two lists, the later one holds.
_ROLES_OF_LISTS = {
    "fillers": Role.FILLER,
    "offers": Role.FILLER,
    "goods": Role.GOODS,
    "flavours": Role.FLAVOUR,
    "uses": Role.USE,
    "leaves": Role.LEAF,
    "shoots": Role.SHOOT,
    "sprouts": Role.SPROUT,
    "stems": Role.STEM,
    "flowers": Role.FLOWER,
    "seeds": Role.SEED,
    "roots": Role.ROOT,
    "ripe": Role.RIPE,
    "dry": Role.DRY,
    "and": Role.AND,
    "of": Role.OF,
    "purposes": Role.PURPOSE,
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
            for key in keys_of([words], language)
        }
        self.coloured = {
            (key, entry.kind.family): entry
            for entry in all_entries().values()
            if entry.colours
            for key, colour in self.colours.items()
            if colour in entry.colours
        }
        # Orange and Chile name a kind only when no other word does.
        self.descriptions = frozenset([*self.colours, *keys_of(listed(language, "fillers"), language)])
        own_words = (word_lists()[language][list_name] for list_name in ("fillers", "offers", "dry"))
        self.own_words = frozenset([*self.colours, *keys_of(own_words, language)])
        self.doubtful = frozenset(keys_of(listed(language, "doubtful"), language))
        self.borrowed = frozenset(keys_of(listed(language, "borrowed"), language))
        self.varieties = frozenset(keys_of(listed(language, "varieties"), language))
        self.claims = frozenset(map(fold, listed(language, "claims")))
        self.abbreviations = dict(fold(pair).split("=") for pair in listed(language, "abbreviations"))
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
        return keys_of([name for name in names if not links.isdisjoint(name.split())], self.language)

    def _index(self, phrases_of: Callable[[Entry], tuple[str, ...]]) -> Iterator[tuple[str, Entry]]:
        pairs = [(phrase, entry) for entry in all_entries().values() for phrase in phrases_of(entry)]
        keys = keys_of([phrase for phrase, _ in pairs], self.language)
        return zip(keys, [entry for _, entry in pairs], strict=True)

    def _roles(self) -> dict[str, Role]:
        roles = dict.fromkeys([*self.colours, *self.mark_keys], Role.FILLER)
        for list_name, role in _ROLES_OF_LISTS.items():
            roles |= dict.fromkeys(keys_of(listed(self.language, list_name), self.language), role)
        return roles | dict.fromkeys(self.cultivars, Role.CULTIVAR) | dict.fromkeys(self.names, Role.NAME)


def _beginnings(keys: set[str]) -> set[str]:
    return {key[:end] for key in keys for end in range(1, len(key))}


@cache
def lexicon_of(language: str) -> Lexicon:
    return Lexicon(language)


def listed(language: str, list_name: str) -> tuple[str, ...]:
    shared = "" if language == "zh" else word_lists()["any"].get(list_name, "")
    return split_list(word_lists()[language].get(list_name, "")) + split_list(shared)
