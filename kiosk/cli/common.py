"""The options that every command has, and the ways that commands speak."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from unicodedata import east_asian_width

import typer

if TYPE_CHECKING:
    from kiosk.learning.fitting import Fitter
    from kiosk.storage.store import Store

AUTHOR = "command line"


def _inherit(context: typer.Context, option: typer.CallbackParam, value: object) -> object:
    """Lets the option stand before the command as well as after it."""
    context.meta[str(option.name)] = value or context.meta.get(str(option.name), value)
    return context.meta[str(option.name)]


StoreOption = Annotated[
    Path | None,
    typer.Option(
        "--store", callback=_inherit, help="The store's folder. Default: $GREENGROCER_STORE, else your data folder."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", callback=_inherit, help="Print JSON, one object a line.")]


def command_group(purpose: str) -> typer.Typer:
    group = typer.Typer(
        help=purpose,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )

    @group.callback()
    def options(folder: StoreOption = None, as_json: JsonOption = False) -> None:
        pass

    return group


def open_store(folder: Path | None) -> "closing[Store]":
    from kiosk.settings_file import store_folder
    from kiosk.storage.store import Store

    return closing(Store(store_folder(folder)))


@contextmanager
def open_store_to_edit(folder: Path | None) -> "Iterator[Store]":
    """With a hub, the edit starts from the chain's catalog and is sent at once, even if no kiosk runs here."""
    with open_store(folder) as store:
        if not store.hub_url:
            if store.settings.hub.url:
                note("This store is a copy, so the edit holds only here.")
            yield store
            return
        from kiosk.chain.catching_up import in_step

        with in_step(store, note):
            yield store


def open_fitter(store: "Store", one_photo: bool = False) -> "Fitter":
    from kiosk.learning.fitting import Fitter

    fitter = Fitter.live(store) if one_photo else Fitter.live(store, threads=1)
    note(f"Recognition runs on {fitter.backbone.runs_on}")
    return fitter


def print_json(value: object) -> None:
    def text(each: object) -> str:
        return f"{each:f}" if isinstance(each, Decimal) else str(each)

    print(json.dumps(value, ensure_ascii=False, default=text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], names: int | None = None) -> None:
    """Numbers to the right, and so all after the first `names` columns. Rich would take seconds over 5,000 rows."""

    def width(text: str) -> int:
        return len(text) if text.isascii() else len(text) + sum(east_asian_width(each) in "WF" for each in text)

    body = list(rows)
    first = enumerate((body or [header])[0])
    numeric = [isinstance(cell, int | Decimal) or (names is not None and at >= names) for at, cell in first]
    columns = []
    for cells, is_right in zip(zip(header, *body, strict=True), numeric, strict=True):
        texts, pad = list(map(str, cells)), str.rjust if is_right else str.ljust
        room = max(widths := list(map(width, texts)))
        columns.append([pad(text, room + len(text) - own) for text, own in zip(texts, widths, strict=True)])
    print("\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True)))


def note(message: str) -> None:
    print(message, file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def show_progress(items: Iterator[Any], total: int) -> Iterator[Any]:
    if total < 20 or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return iter(track(items, "Looking at photos", total, console=Console(stderr=True), transient=True))


def name_skipped(skipped: list[tuple[Path, str]]) -> list[dict[str, object]]:
    for path, cause in skipped:
        note(f"Skipped {path}: {cause}")
    return [{"path": path, "cause": cause} for path, cause in skipped]
