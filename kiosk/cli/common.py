"""What all commands share: their common options, opening the store, and printing."""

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
    from kiosk.recognition.fitting import Fitter
    from kiosk.recognition.second_network import SecondNetworkFitter
    from kiosk.storage.store import Store

AUTHOR = "command line"  # who made an edit, in the change log
MIN_ITEMS_FOR_PROGRESS = 20


def _inherit(context: typer.Context, option: typer.CallbackParam, value: object) -> object:
    """Let an option stand before the command as well as after it."""
    name = str(option.name)
    context.meta[name] = value or context.meta.get(name, value)
    return context.meta[name]


StoreOption = Annotated[
    Path | None,
    typer.Option(
        "--store", callback=_inherit, help="The store's folder. Default: $GREENGROCER_STORE, else your data folder."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", callback=_inherit, help="Print JSON, one object a line.")]


def command_group(purpose: str) -> typer.Typer:
    """Return an empty group of commands that accepts the common options."""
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
    from kiosk.settings.file import store_folder
    from kiosk.storage.store import Store

    return closing(Store(store_folder(folder)))


@contextmanager
def open_store_to_edit(folder: Path | None) -> "Iterator[Store]":
    """Open the store for an edit. With a hub, sync before and after it, even if no kiosk runs here."""
    with open_store(folder) as store:
        if not store.hub_url:
            if store.settings.hub.url:
                note("This store is a copy, so the edit holds only here.")
            yield store
            return
        from kiosk.hub.sync import synced

        with synced(store, note):
            yield store


def open_fitter(store: "Store", threads: int = 1) -> "Fitter":
    """Load the store's live model, and say which device it runs on."""
    from kiosk.recognition.fitting import Fitter

    fitter = Fitter.for_live_model(store, threads)
    note(f"Recognition runs on {fitter.backbone.runs_on}")
    return fitter


def open_second_network(store: "Store", threads: int = 1, fetch: bool = False) -> "SecondNetworkFitter | None":
    """Return a fitter on the second network, or None if the first must serve alone. `fetch` installs a missing one."""
    from kiosk.recognition.second_network import SecondNetworkFitter
    from models.errors import ModelError
    from models.siglip.encoders import ImageEncoder
    from models.siglip.files import is_enabled

    try:
        encoder = ImageEncoder.load(threads)
        if encoder is None and fetch and is_enabled():
            from models.siglip.install import install

            install()
            encoder = ImageEncoder.load(threads)
    except ModelError as error:
        note(f"The first network serves alone. {error}")
        return None
    if encoder is None:
        return None
    if not encoder.is_fast_enough():
        note("This machine is too slow for the second network, so the first serves alone.")
        return None
    return SecondNetworkFitter(store, encoder)


def print_json(value: object) -> None:
    """Print one line of JSON. Amounts become strings, so that no reader rounds them."""

    def to_text(item: object) -> str:
        return f"{item:f}" if isinstance(item, Decimal) else str(item)

    print(json.dumps(value, ensure_ascii=False, default=to_text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int | None = None) -> None:
    """Print rows in aligned columns. Numbers go to the right, as do all columns after the first `names`.

    Rich would take seconds over 5,000 rows.
    """
    body = list(rows)
    first_row = body[0] if body else header
    columns = []
    for index, cells in enumerate(zip(header, *body, strict=True)):
        is_number = isinstance(first_row[index], int | Decimal)
        follows_names = text_columns is not None and index >= text_columns
        columns.append(_align(cells, to_right=is_number or follows_names))
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    print("\n".join(lines))


def _align(cells: Iterable[object], to_right: bool) -> list[str]:
    """Pad a column's cells to one width on the terminal."""
    texts = [str(cell) for cell in cells]
    widths = [_display_width(text) for text in texts]
    column_width = max(widths)
    aligned = []
    for text, width in zip(texts, widths, strict=True):
        padding = " " * (column_width - width)
        aligned.append(padding + text if to_right else text + padding)
    return aligned


def _display_width(text: str) -> int:
    """Return how many cells of a terminal the text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in text)


def note(message: str) -> None:
    """Print a message for the user on stderr, which leaves stdout to the results."""
    print(message, file=sys.stderr)


def format_count(number: int, noun: str) -> str:
    """Return a number with its English noun, such as "1 photo" or "1,200 photos"."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def show_progress(items: Iterator[Any], total: int) -> Iterator[Any]:
    """Pass a job's results through, with a progress bar if there are many and a terminal shows it."""
    if total < MIN_ITEMS_FOR_PROGRESS or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return iter(track(items, "Working", total, console=Console(stderr=True), transient=True))


def report_skipped(skipped: list[tuple[Path, str]]) -> list[dict[str, object]]:
    """Print each skipped file with its cause, and return them for the JSON output."""
    for path, cause in skipped:
        note(f"Skipped {path}: {cause}")
    return [{"path": path, "cause": cause} for path, cause in skipped]
