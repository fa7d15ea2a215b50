"""A product's photos, and the queue of doubtful sales."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, inset, place
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.images import draw_picture
from kiosk.screens.kit.scroller import Scroller
from kiosk.screens.kit.touch import Touchable
from kiosk.screens.kit.widgets import Picture, Text, draw_box
from kiosk.screens.staff.page import Action, Question, StaffPage
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.screens.staff.similar import show_similar
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from kiosk.screens.staff.screen import StaffScreen
    from kiosk.storage.examples import Example


class Thumbnail(Touchable):
    def __init__(self, parent: QWidget, page: "PhotosPage") -> None:
        super().__init__(parent, lambda: page.toggle(self.example) if self.example else None)
        self.example: Example | None = None
        self.file, self.is_chosen = Path(), False

    def paint(self, painter: QPainter, box: QRect) -> None:
        draw_box(painter, box, theme.px(self, 16), theme.GREEN if self.is_chosen else theme.LINE)
        draw_picture(
            painter, self, inset(box, theme.px(self, 12) if self.is_chosen else 2), self.file, theme.px(self, 14)
        )


class PhotosPage(StaffPage):
    def __init__(self, shell: "StaffScreen", product: Product) -> None:
        super().__init__(shell)
        self.grid = Scroller(self, lambda parent: Thumbnail(parent, self), 200, 150)
        self._code = product.code
        self._chosen: set[Example] = set()

    def refresh(self) -> None:
        desk, tr = self.office.photos, self.wording.tr
        examples = desk.of(self._code)
        self._chosen &= set(examples)
        self.title = self.office.snapshot.products[self._code].name
        self.note = (
            tr("{count} photos. Tap those that are wrong.", count=len(examples))
            if examples
            else tr("It has no photos yet.")
        )

        def bind(cell: Thumbnail, at: int) -> None:
            cell.example, cell.file, cell.is_chosen = (
                examples[at],
                desk.file(examples[at]),
                examples[at] in self._chosen,
            )
            cell.setAccessibleName(tr("Photo of {time}", time=self.wording.moment(examples[at].time)))
            cell.update()

        self.grid.present(self.wording, len(examples), bind)
        # A sale's photo is never shown to other shoppers.
        can_show = len(self._chosen) == 1 and all(map(desk.was_taught, self._chosen))
        self.offer(
            Action(tr("Use as its picture"), self._use_as_picture, enabled=can_show),
            Action(tr("Similar photos"), self._show_similar, icon="search", enabled=len(self._chosen) == 1),
            Action(tr("Delete"), self._confirm_delete, Look.DANGER, "close", bool(self._chosen)),
        )

    def lay_out(self, box: QRect) -> None:
        self.grid.setGeometry(box)

    def toggle(self, example: "Example") -> None:
        self._chosen ^= {example}
        self.shell.redraw()

    def _show_similar(self) -> None:
        show_similar(self.shell, self.office.photos.file(*self._chosen))

    def _use_as_picture(self) -> None:
        file, tr = self.office.photos.file(self._chosen.pop()), self.wording.tr
        self.shell.work(
            partial(self.office.products.set_picture, self._code, file), lambda _: self.shell.tell(tr("Saved."))
        )

    def _confirm_delete(self) -> None:
        tr, delete = self.wording.tr, partial(self.office.photos.delete, list(self._chosen))
        answers = Action(tr("No"), lambda: None), Action(tr("Delete"), partial(self.shell.work, delete), Look.ALARM)
        question = tr("Forget {count} of its photos for good?", count=len(self._chosen))
        self.shell.open(Question(self.shell, self.title, question, *answers))


class DoubtfulPage(StaffPage):
    def __init__(self, shell: "StaffScreen") -> None:
        super().__init__(shell)
        self.photo = Picture(self)
        self.question = Text(self, 40, bold=True)

    def refresh(self) -> None:
        shell, desk, tr, snapshot = self.shell, self.office.photos, self.wording.tr, self.office.snapshot
        self.title, waiting = tr("Doubtful sales"), snapshot.shelves.doubtful
        if not waiting:
            self.note = tr("A sale may take 15 minutes to show here.")
            self.photo.set(None)
            self.question.set(tr("Nothing needs seeing to."))
            self.offer()
            return
        example = waiting[0]

        def accept(code: str) -> None:
            shell.work(partial(desk.accept, example, code))

        def ask_product() -> None:
            shell.open(ProductPicker(shell, tr("What is it?"), lambda product: accept(product.code)))

        keyed = snapshot.products[example.product]
        self.note = tr(
            "{count} to go. This one is of {time}.", count=len(waiting), time=self.wording.moment(example.time)
        )
        self.photo.set(desk.file(example))
        self.question.set(tr("It was sold as {name}. Is it that?", name=keyed.name))
        self.offer(
            Action(tr("Discard the photo"), partial(shell.work, partial(desk.delete, [example])), Look.DANGER),
            Action(tr("Similar photos"), partial(show_similar, shell, desk.file(example))),
            Action(tr("It is something else"), ask_product),
            Action(tr("Yes"), partial(accept, example.product), Look.MAIN, "check"),
        )

    def lay_out(self, box: QRect) -> None:
        photo, words = (down if box.height() > box.width() else across)(box, 1.4, 1.0, gap=self.px(20))
        place((self.photo, self.question), (centred(photo, photo.height() * 7 // 6, photo.width() * 6 // 7), words))
