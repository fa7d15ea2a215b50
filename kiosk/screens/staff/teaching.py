"""Teaching a product: from the platter, in under a minute, or from a folder."""

import time
from collections.abc import Callable
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, QTimer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QWidget

from kiosk.office.shots import Shots
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, place
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.images import draw_rounded, to_image
from kiosk.screens.kit.touch import Touchable
from kiosk.screens.kit.widgets import LiveView, Text, draw_box
from kiosk.screens.staff.files import FOLDER, choose_file
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage, StaffPage
from kiosk.screens.staff.photos import PhotosPage
from kiosk.screens.staff.product_form import ask_new_product
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.staff.tray import TrayPage
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from kiosk.learning.teaching import Lesson
    from kiosk.screens.staff.screen import StaffScreen

LOOSE_SHOTS, BAGGED_SHOTS = 4, 3


class TeachMenuPage(ListPage):
    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell, height=90)

    def refresh(self) -> None:
        shell, tr, needy = self.shell, self.wording.tr, set(self.office.snapshot.shelves.need_photos)
        self.title = tr("Teach")

        def pick(
            title: str, then: Callable[[Product], object], only: Callable[[str], bool] = bool
        ) -> Callable[[], None]:
            return lambda: shell.open(ProductPicker(shell, title, then, only=only))

        some, without, photos = tr("Teach a product"), tr("Products that need photos"), tr("See and delete photos")
        tray, products = tr("Check a tray against its recipe"), self.office.snapshot.products

        def has_recipe(code: str) -> bool:
            return bool(products[code].recipe)

        self.show_list(
            [
                Entry(some, "", pick(some, self._teach), icon="camera"),
                Entry(
                    tr("Add a new product, and teach it"), "", partial(ask_new_product, shell, self._teach), icon="plus"
                ),
                Entry(without, str(len(needy)), pick(without, self._teach, needy.__contains__), icon="warning"),
                Entry(
                    tr("Teach many from a folder"),
                    "",
                    partial(self._from_folder, None),
                    tr("One subfolder a product, named by its number or name"),
                    "folder",
                ),
                Entry(photos, "", pick(photos, lambda product: shell.open(PhotosPage(shell, product))), icon="grid"),
                Entry(
                    tray,
                    "",
                    pick(tray, lambda product: shell.open(TrayPage(shell, product.code)), has_recipe),
                    icon="leaf",
                ),
            ]
        )

    def _teach(self, product: Product) -> None:
        shell, counter, from_folder = self.shell, self.office.counter, partial(self._from_folder, product.code)
        if counter and counter.newest_frame:
            shell.open(TeachPage(shell, product.code, from_folder))
        else:
            from_folder()

    def _from_folder(self, code: str | None) -> None:
        def learn(folder: Path) -> None:
            self.shell.work(partial(self.office.photos.teach_folder, folder, code, self.shell.counting), self._report)

        choose_file(self.shell, FOLDER, learn)

    def _report(self, lesson: "Lesson") -> None:
        wording, tr = self.wording, self.wording.tr
        lines = [Entry(tr("Photos learned"), str(lesson.added)), Entry(tr("Known already"), str(lesson.duplicates))]
        lines += [
            Entry(tr("{name} looks like {other}", name=each.product.name, other=each.other.name), is_warning=True)
            for each in lesson.look_alikes
        ]
        lines += [Entry(path.name, remark=wording.said(cause), is_warning=True) for path, cause in lesson.skipped]
        self.shell.open(Chooser(self.shell, tr("Teach"), lines))


class Phase(Enum):
    LOOSE = auto()
    BAGGING = auto()
    BAGGED = auto()
    READY = auto()
    CHECKING = auto()


class Shot(Touchable):
    def __init__(self, parent: QWidget, drop: Callable[[], None]) -> None:
        super().__init__(parent, drop)
        self.image: QImage | None = None

    def paint(self, painter: QPainter, box: QRect) -> None:
        draw_box(painter, box, theme.px(self, 14), theme.CARD, theme.LINE)
        if self.image:
            draw_rounded(painter, box, self.image, theme.px(self, 14))


class TeachPage(StaffPage):
    def __init__(self, shell: "StaffScreen", code: str, from_folder: Callable[[], None]) -> None:
        super().__init__(shell)
        assert self.office.counter and self.office.counter.newest_frame
        self.phase, self.shots = Phase.LOOSE, Shots()
        self._view, self._newest_frame = self.office.counter.view, self.office.counter.newest_frame
        self._code = code
        self._from_folder = from_folder
        self._verdict: tuple[str | None] | None = None
        self.camera = LiveView(self, self._newest_frame)
        self.instruction = Text(self, 40, bold=True)
        self.thumbnails = [Shot(self, partial(self._drop, slot)) for slot in range(LOOSE_SHOTS + BAGGED_SHOTS)]
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._watch)
        self._timer.start()

    def refresh(self) -> None:
        tr, taken = self.wording.tr, self.shots.taken
        self.title = self.office.snapshot.products[self._code].name
        self.note = tr("Tap a shot to take it again.") if taken else ""
        self.unsaved = tr("These shots have not been learned yet.") * bool(taken)
        for slot, thumbnail in enumerate(self.thumbnails):
            thumbnail.image = to_image(taken[slot][::3, ::3]) if slot < len(taken) else None
            thumbnail.setAccessibleName(tr("Shot {number}", number=slot + 1))
            thumbnail.setEnabled(slot < len(taken))
            thumbnail.setVisible(self.phase is not Phase.CHECKING)
            thumbnail.update()
        learn = Action(tr("Learn now"), self._learn, enabled=bool(taken))
        again = tr("Turn it, move it or add more. Then take your hand away.")
        if self.phase is Phase.LOOSE:
            self.instruction.set(again if taken else tr("Put it on the scale, without a bag."), theme.INK)
            self.offer(
                Action(tr("From a folder"), partial(self.shell.close_then, self._from_folder), icon="folder"), learn
            )
        elif self.phase is Phase.BAGGING:
            self.instruction.set(tr("Now put it in a bag, as shoppers do."))
            in_bag = Action(tr("It is in a bag"), partial(self._enter, Phase.BAGGED), Look.MAIN, "bag")
            self.offer(Action(tr("It is never bagged"), self._learn), in_bag)
        elif self.phase is not Phase.CHECKING:
            self.instruction.set(again if self.phase is Phase.BAGGED else tr("That is enough."))
            self.offer(Action(learn.caption, self._learn, Look.MAIN))
        else:
            self._show_verdict()

    def lay_out(self, box: QRect) -> None:
        gap = self.px(10)
        main, strip = down(box, 1.0, max(theme.FINGER, min(self.px(120), box.width() // 8)), gap=gap)
        place(
            (self.camera, self.instruction),
            (down if box.height() > box.width() else across)(main, 1.0, 1.0, gap=2 * gap),
        )
        row = centred(strip, len(self.thumbnails) * (strip.height() * 7 // 6 + gap), strip.height())
        place(self.thumbnails, across(row, *[1.0] * len(self.thumbnails), gap=gap))

    def leave(self) -> None:
        self._timer.stop()

    def _show_verdict(self) -> None:
        tr, products = self.wording.tr, self.office.snapshot.products
        if self._verdict is None:
            self.instruction.set(tr("Learned. To try it, put it down another way."), theme.INK)
        elif (code := self._verdict[0]) == self._code:
            self.instruction.set(tr("Recognised: {name}", name=products[self._code].name), theme.GREEN)
        elif code in products:
            self.instruction.set(
                tr("It is taken for {name}. Take more shots of both.", name=products[code].name), theme.RED
            )
        else:
            self.instruction.set(tr("It is not recognised yet. Take more shots."), theme.RED)
        self.offer(
            Action(tr("More shots"), partial(self._enter, Phase.LOOSE)),
            Action(tr("Done"), self.shell.go_back, Look.MAIN, "check"),
        )

    def _enter(self, phase: Phase) -> None:
        self.phase, self._verdict = phase, None
        self.shell.redraw()

    def _watch(self) -> None:
        view, frame, taken = self._view(), self._newest_frame(), self.shots.taken
        if not (view and frame) or self.shell.is_busy or self.isHidden() or self.phase in (Phase.BAGGING, Phase.READY):
            return
        if not self.shots.consider(frame.pixels, view.is_loaded and view.steady, time.monotonic()):
            return
        self.shell.keep_awake()
        if self.phase is Phase.CHECKING:
            check = partial(self.office.photos.taken_for, self._code, taken.pop())
            self.shell.work(check, lambda code: setattr(self, "_verdict", (code,)))
        elif self.phase is Phase.LOOSE:
            self._enter(Phase.BAGGING if len(taken) >= LOOSE_SHOTS else Phase.LOOSE)
        else:
            self._enter(Phase.READY if len(taken) == len(self.thumbnails) else Phase.BAGGED)

    def _drop(self, slot: int) -> None:
        self.shots.drop(slot)
        self._enter({Phase.BAGGING: Phase.LOOSE, Phase.READY: Phase.BAGGED}.get(self.phase, self.phase))

    def _learn(self) -> None:
        def learned(lesson: "Lesson") -> None:
            self.shots.taken.clear()
            self._enter(Phase.CHECKING)
            for each in lesson.look_alikes[:1]:
                self.shell.tell(
                    self.wording.tr("{name} looks like {other}", name=each.product.name, other=each.other.name), True
                )

        self.shell.work(partial(self.office.photos.teach_shots, self._code, list(self.shots.taken)), learned)
