"""The shipped drawings, which are named by kind."""

from functools import cache
from pathlib import Path

from kiosk.catalog.kinds.table import Kind, all_entries

DRAWINGS = Path(__file__).with_name("drawings")

# A variety of another colour is better off with no drawing than with its parent's.
_DRAWN_COLOURS = {
    "apple": "red",
    "asparagus": "green",
    "mushroom": "white",
    "bell-pepper": "green",
    "chili-pepper": "red",
    "onion": "yellow",
    "grape": "black",
}


@cache
def find_drawing(kind: Kind | None) -> Path | None:
    if kind is None:
        return None
    colours = all_entries()[kind.id].colours
    names = [kind.id, kind.family] if not colours or _DRAWN_COLOURS.get(kind.family) in colours else [kind.id]
    return next((path for name in names if (path := DRAWINGS / f"{name}.svg").exists()), None)
