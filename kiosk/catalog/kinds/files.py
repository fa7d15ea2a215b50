"""Reads the package's TOML files."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


def read_data(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def word_lists() -> dict[str, Any]:
    return read_data("words")


def split_list(text: str) -> tuple[str, ...]:
    """Lists are stored as one string with commas, which parses several times faster than an array."""
    return tuple(map(str.strip, text.split(","))) if text else ()
