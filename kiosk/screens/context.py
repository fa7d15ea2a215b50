"""What every page of the shopper's screen works with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kiosk.selling.events import Offer
from kiosk.selling.product import Product
from kiosk.selling.view import View
from kiosk.wording import Wording


@dataclass(frozen=True)
class Context:
    view: View
    wording: Wording
    picture_of: Callable[[Product], Path | None]


Choose = Callable[[Offer], None]
