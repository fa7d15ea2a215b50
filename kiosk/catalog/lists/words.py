"""Loads `words.toml`, with every word folded."""

import tomllib
from decimal import Decimal
from functools import cache, lru_cache
from importlib.resources import files

from kiosk.catalog.vocabulary import fold


def key_of(text: str) -> str:
    """Fold a word. A sign such as "/" has no letters, and stays as it is."""
    return fold(text) or text.strip()


@cache
def _sections() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@cache
def words(section: str, name: str) -> tuple[str, ...]:
    return tuple(map(key_of, _sections()[section][name].split(",")))


@cache
def meanings(section: str) -> dict[str, str]:
    """Return the name of the list that each word of a section stands in."""
    return {word: name for name in _sections()[section] for word in words(section, name)}


@lru_cache(maxsize=1024)
def meaning_of(section: str, word: str) -> str | None:
    return meanings(section).get(key_of(word))


@cache
def tax_rates() -> list[Decimal]:
    """Return the usual rates of VAT, as fractions."""
    return [Decimal(percent) / 100 for percent in _sections()["tax"]["rates"].split()]


def list_names(section: str) -> list[str]:
    return list(_sections()[section])
