"""Applies what `tills.toml` says about particular tills."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from itertools import accumulate, pairwise

from kiosk.catalog.lists.sheets import Row, Sheet
from kiosk.catalog.vocabulary import fold


@dataclass(frozen=True)
class Till:
    """One till's layout. `tills.toml` explains the fields."""

    name: str = ""
    signature: list[str] = field(default_factory=list)
    widths: dict[str, int] = field(default_factory=dict)
    line: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    branches: list[str] = field(default_factory=list)
    group: str = ""
    inherited: list[str] = field(default_factory=list)
    cells: dict[str, dict[str, str]] = field(default_factory=dict)
    replace: dict[str, list[str]] = field(default_factory=dict)

    def branch_of(self, title: str) -> tuple[str, str]:
        """Part "Price [North]" into the title proper and the branch. Other titles have no branch."""
        for general in self.branches:
            if title.casefold().startswith(f"{general.casefold()} "):
                return general, title[len(general) :].strip(" []")
        return title, ""

    def tidy(self, header: list[str], rows: list[Row], weight_unit: str) -> None:
        """Rewrite the till's own notations in place, so that the general rules can read them."""
        places = {fold(title): at for at, title in enumerate(header)}
        for title, (pattern, replacement) in self.replace.items():
            if (at := places.get(fold(title))) is not None:
                for _, row in rows:
                    row[at] = re.sub(pattern, replacement.replace("WEIGHT", weight_unit), row[at])
        for title, meanings in self.cells.items():
            if (at := places.get(fold(title))) is not None:
                for _, row in rows:
                    row[at] = meanings.get(row[at].strip().lower(), row[at]).replace("WEIGHT", weight_unit)
        if self.group and (group := places.get(fold(self.group))) is not None:
            inherited = [places[fold(title)] for title in self.inherited if fold(title) in places]
            for (_, above), (_, row) in pairwise(rows):
                if row[group] == above[group]:
                    for at in inherited:
                        row[at] = row[at] or above[at]


@cache
def tills() -> list[Till]:
    text = files(__package__).joinpath("tills.toml").read_text("utf-8")
    return [Till(**values) for values in tomllib.loads(text)["till"]]


def till_of(header: list[str]) -> Till:
    """Return the till that wrote this header, or one with no peculiarities."""
    titles = set(map(fold, header))
    return next((till for till in tills() if titles >= set(map(fold, till.signature or till.widths))), Till())


def read_fixed_width(text: str) -> Sheet | None:
    """Read a file of a till that writes fixed-width lines, and give it a header."""
    for till in tills():
        if not (till.line and re.match(till.line, text)):
            continue
        lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip("\x1a ")]
        if all(re.match(till.line, line) for _, line in lines):
            spans = list(pairwise(accumulate(till.widths.values(), initial=0)))
            rows = [(number, [line[start:end] for start, end in spans]) for number, line in lines]
            return Sheet([(0, list(till.widths)), *rows])
    return None
