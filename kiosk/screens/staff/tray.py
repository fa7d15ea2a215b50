"""Holds a tray of prepared food against its recipe."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect

from hardware.cameras.camera import Frame
from hardware.cameras.source import Pixels
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import down, place
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.images import to_image
from kiosk.screens.kit.widgets import Picture, Text
from kiosk.screens.staff.files import PHOTOS, choose_file
from kiosk.screens.staff.page import Action, StaffPage

if TYPE_CHECKING:
    from kiosk.office.photos import TrayCheck
    from kiosk.screens.staff.screen import StaffScreen


class TrayPage(StaffPage):
    def __init__(self, shell: "StaffScreen", code: str) -> None:
        super().__init__(shell)
        self.maps, self.verdict = Picture(self), Text(self, 28, fill=theme.CARD)
        self._code = code
        self._check: TrayCheck | None = None

    def refresh(self) -> None:
        tr, check, counter = self.wording.tr, self._check, self.office.counter
        product = self.office.snapshot.products[self._code]
        self.title = product.name
        self.note = tr("The camera cannot vouch for allergens, and nothing here is printed.")
        lines = [tr("Its recipe: {names}", names=", ".join(product.ingredients))]
        missing = check.missing(product) if check else []
        extra = check.extra(product) if check else []
        if missing:
            lines.append(tr("Not seen: {names}", names=", ".join(missing)))
        if extra:
            lines.append(tr("Seen, but not in the recipe: {names}", names=", ".join(extra)))
        if check and not missing and not extra:
            lines.append(tr("The tray agrees with it."))
        self.verdict.set("\n".join(lines), theme.RED if missing or extra else theme.INK)
        actions = [Action(tr("From a file"), partial(choose_file, self.shell, PHOTOS, self._look_at), icon="file")]
        if counter and (newest := counter.newest_frame):
            look = partial(self._look_at_frame, newest)
            actions.append(Action(tr("Look at the scale"), look, Look.MAIN, "camera"))
        self.offer(*actions)

    def lay_out(self, box: QRect) -> None:
        place((self.maps, self.verdict), down(box, 2.6, 1.0, gap=self.px(10)))

    def _look_at_frame(self, newest: Callable[[], Frame | None]) -> None:
        if frame := newest():
            self._look_at(frame.pixels)
        else:
            self.shell.tell(self.wording.tr("The camera gives no picture."), True)

    def _look_at(self, photo: Path | Pixels) -> None:
        def show(check: "TrayCheck") -> None:
            self._check = check
            self.maps.set(to_image(check.maps))

        self.shell.work(partial(self.office.photos.check_tray, photo, self.wording.tr("Attention")), show)
