"""The base class of the shopper's pages, and what the screen hands to each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget

from kiosk.catalog.search import ShopperCatalog
from kiosk.i18n import Localizer
from kiosk.screens.widgets.display import Panel
from kiosk.selling.events import Event, Offer
from kiosk.selling.product import Product
from kiosk.selling.view import Suggestion, View


@dataclass(frozen=True, kw_only=True)
class PageCallbacks:
    """What a page can ask the screen to do."""

    post: Callable[[Event], None]
    choose: Callable[[Offer], None]  # sells it, or first asks how many
    open_kind: Callable[[Suggestion], None]  # lists its products
    set_language: Callable[[str], None]
    redraw: Callable[[], None]  # after a tap that changed only the screen


@dataclass(frozen=True, kw_only=True)
class PageContext:
    """All that a page draws from. It is made afresh for each redraw, so a page keeps only codes between them."""

    view: View
    localizer: Localizer
    catalog: ShopperCatalog
    picture_of: Callable[[Product], Path | None]


@dataclass(frozen=True)
class Prompt:
    """The two lines that a page wants in the header."""

    heading: str = ""
    hint: str = ""


class ShopperPage(Panel):
    """What fills the middle of the screen. Each page is made once, and one is visible at a time."""

    def __init__(self, parent: QWidget, callbacks: PageCallbacks) -> None:
        super().__init__(parent)
        self.callbacks = callbacks
        self.hide()

    def reset(self) -> None:
        """Forget what the last shopper typed or scrolled to. The screen calls this when it opens the page."""

    def present(self, context: PageContext) -> Prompt:
        """Bring the page's widgets up to date, and return its lines for the header."""
        raise NotImplementedError

    def on_character(self, character: str) -> bool:
        """Handle a typed character, and return whether the page had a use for it."""
        return False

    def on_enter(self) -> bool:
        """Handle the Enter key, and return whether the page had a use for it."""
        return False


def is_upright(box: QRect) -> bool:
    """Return whether a page's area is about square or taller, so that its parts go one above the other."""
    return box.height() > 0.9 * box.width()
