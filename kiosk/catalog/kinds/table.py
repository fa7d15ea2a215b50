"""Load the table of kinds, and the word lists that go with it, from `data/`.

Each section of a file other than `words.toml` is one kind, named by its id, with these keys:

parent              the kind that this is a variety of; one level only
en, zh, de, fr, es  names, the usual one first
cultivars           names in every language, which count alone or beside the parent's ("Pink Lady")
marks               words that count only beside the parent's name ("Roma", "Hatch")
colour              colours that pick this variety
loosely             kinds whose name shops add to this one ("Zucchini Squash")
parts               the parts of the plant that the kind itself is ("Ginger Root"); see DEFAULT_PARTS
namesake            true if varieties of other kinds are named after it ("Lemon Cucumber")
dried               the kind that this one is when dried or roasted
wordnet             synset = class index, for the ImageNet-22k classes that show this kind
looks_like          the nearest classes, for a kind that has none of its own
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Any

from kiosk.catalog.kinds.disk_cache import load_or_compute

LANGUAGES = ("en", "zh", "de", "fr", "es")
SECTIONS = ("fruit", "vegetables", "greens", "herbs", "mushrooms", "nuts", "dried")
# A variety has its parent's parts. The names of the parts are those of lexicon.PARTS.
DEFAULT_PARTS = {"greens": "leaf, shoot, stem", "herbs": "leaf, shoot, stem", "nuts": "seed"}


@dataclass(frozen=True)
class Kind:
    """A kind of produce or a variety of one, with its names by language and the backbone's classes that show it."""

    id: str
    parent: str | None
    class_indices: tuple[int, ...]
    look_alike_class_indices: tuple[int, ...]
    names: Mapping[str, tuple[str, ...]] = field(hash=False)

    @property
    def family(self) -> str:
        """The id of its parent, or its own if it is no variety."""
        return self.parent or self.id


@dataclass(frozen=True)
class KindEntry:
    """A kind, with the keys of its section that only the matching of names needs."""

    kind: Kind
    cultivars: tuple[str, ...]
    marks: tuple[str, ...]
    colours: tuple[str, ...]
    loosely: tuple[str, ...]
    dried: str | None
    parts: tuple[str, ...]
    namesake: bool
    section: str


@cache
def all_kinds() -> Mapping[str, Kind]:
    """Return every kind by its id."""
    return MappingProxyType({kind_id: entry.kind for kind_id, entry in all_entries().items()})


@cache
def all_entries() -> Mapping[str, KindEntry]:
    """Return every kind's entry by its id."""
    sections = load_or_compute("the table", lambda: {section: read_data(section) for section in SECTIONS})
    entries = {}
    for section in SECTIONS:
        for kind_id, fields in sections[section].items():
            entries[kind_id] = _parse_entry(kind_id, fields, section)
    return entries


def read_data(name: str) -> dict[str, Any]:
    """Return the content of one TOML file in `data/`."""
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def word_lists() -> dict[str, Any]:
    """Return the lists of `words.toml`, by language and name."""
    return read_data("words")


def split_list(text: str) -> tuple[str, ...]:
    """Return the items of a list that is stored as one string, which parses several times faster than an array."""
    return tuple(map(str.strip, text.split(","))) if text else ()


def _parse_entry(kind_id: str, fields: dict[str, Any], section: str) -> KindEntry:
    kind = Kind(
        id=kind_id,
        parent=fields.get("parent"),
        class_indices=tuple(fields.get("wordnet", {}).values()),
        look_alike_class_indices=tuple(fields.get("looks_like", {}).values()),
        names=MappingProxyType({language: split_list(fields[language]) for language in LANGUAGES}),
    )
    return KindEntry(
        kind=kind,
        cultivars=split_list(fields.get("cultivars", "")),
        marks=split_list(fields.get("marks", "")),
        colours=split_list(fields.get("colour", "")),
        loosely=split_list(fields.get("loosely", "")),
        dried=fields.get("dried"),
        parts=split_list(fields.get("parts", DEFAULT_PARTS.get(section, ""))),
        namesake=fields.get("namesake", False),
        section=section,
    )
