"""What every page of the shopper's screen works with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from PySide6.QtWidgets import QWidget

from kiosk.catalog.shopper_catalog import ShopperCatalog
from kiosk.i18n import Localizer
from kiosk.screens.widgets.display import Panel
from kiosk.selling.events import Event, Offer
from kiosk.selling.product import Product
from kiosk.selling.view import View


class CatalogSource(Protocol):
    @property
    def showcase(self) -> ShopperCatalog: ...

    def picture_of(self, product: Product) -> Path | None: ...


@dataclass(frozen=True)
class PageCallbacks:
    post: Callable[[Event], None]
    choose: Callable[[Offer], None]
    show_look_alikes: Callable[[str], None]
    speak: Callable[[str], None]  # a language
    go_back: Callable[[], None]
    redraw: Callable[[], None]  # after a tap that changed only the screen


@dataclass(frozen=True)
class PageContext:
    view: View
    localizer: Localizer
    showcase: ShopperCatalog
    picture_of: Callable[[Product], Path | None]


@dataclass(frozen=True)
class Prompt:
    heading: str = ""
    hint: str = ""


class ShopperPage(Panel):
    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent)
        self.act = actions
        self.hide()

    def open(self) -> None:
        """Starts afresh."""

    def present(self, context: PageContext) -> Prompt:
        raise NotImplementedError

    def type(self, character: str) -> bool:
        """False if the page has no use for it."""
        return False

    def enter(self) -> bool:
        return False
