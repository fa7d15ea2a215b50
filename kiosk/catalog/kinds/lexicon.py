"""What each word and phrase of one language means, indexed by its key."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from functools import cache

from kiosk.catalog.kinds.files import split_list, word_lists
from kiosk.catalog.kinds.spelling import fold, keys_of
from kiosk.catalog.kinds.table import Entry, all_entries


class Role(Enum):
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
    DRY = auto()
    AND = auto()
    OF = auto()
    PURPOSE = auto()


# Where a word is on two lists, the later one holds.
_ROLES_OF_LISTS = {
    "fillers": Role.FILLER,
    "offers": Role.FILLER,
    "goods": Role.GOODS,
    "flavours": Role.FLAVOUR,
    "uses": Role.USE,
    "leaves": Role.LEAF,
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
        self.claims = frozenset(map(fold, listed(language, "claims")))
        self.abbreviations = dict(fold(pair).split("=") for pair in listed(language, "abbreviations"))
        self.roles = self._roles()
        self.beginnings = {key[:end] for key in self.roles for end in range(1, len(key))}

    def _index(self, phrases_of: Callable[[Entry], tuple[str, ...]]) -> Iterator[tuple[str, Entry]]:
        pairs = [(phrase, entry) for entry in all_entries().values() for phrase in phrases_of(entry)]
        keys = keys_of([phrase for phrase, _ in pairs], self.language)
        return zip(keys, [entry for _, entry in pairs], strict=True)

    def _roles(self) -> dict[str, Role]:
        roles = dict.fromkeys([*self.colours, *(key for key, _ in self.marks)], Role.FILLER)
        for list_name, role in _ROLES_OF_LISTS.items():
            roles |= dict.fromkeys(keys_of(listed(self.language, list_name), self.language), role)
        return roles | dict.fromkeys(self.cultivars, Role.CULTIVAR) | dict.fromkeys(self.names, Role.NAME)


@cache
def lexicon_of(language: str) -> Lexicon:
    return Lexicon(language)


def listed(language: str, list_name: str) -> tuple[str, ...]:
    shared = "" if language == "zh" else word_lists()["any"].get(list_name, "")
    return split_list(word_lists()[language].get(list_name, "")) + split_list(shared)
