"""The stored photos that hold the same things as one photo, grouped by thing."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect

from kiosk.screens.kit.boxes import centred
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.widgets import Picture
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage, Question, StaffPage
from kiosk.screens.staff.product_list import ProductPicker
from kiosk.selling.product import Product

if TYPE_CHECKING:
    from kiosk.learning.similar import Group, Match
    from kiosk.screens.staff.screen import StaffScreen


def show_similar(shell: "StaffScreen", photo: Path) -> None:
    tr = shell.wording.tr

    def show(groups: "list[Group]") -> None:
        def open_group(group: "Group") -> None:
            shell.open(MatchesPage(shell, group))

        if len(groups) == 1:
            return open_group(groups[0])
        entries = [
            Entry(g.thing or tr("All of it together"), str(len(g.matches)), partial(open_group, g), picture=photo)
            for g in groups
        ]
        return shell.open(
            Chooser(shell, tr("Similar photos"), entries, tr("The photo holds these things."), closes=False)
        )

    shell.work(partial(shell.office.photos.similar_to, photo, shell.counting), show)


class MatchesPage(ListPage):
    def __init__(self, shell: "StaffScreen", group: "Group") -> None:
        super().__init__(shell, 560, 120)
        self._group, self._mended = group, set[Path]()

    def refresh(self) -> None:
        tr, group = self.wording.tr, self._group
        self.title = group.thing or tr("Similar photos")
        self.note = tr("The most alike first. Amber ones were sold or taught as something else.") * bool(group.thing)
        self.show_list([m for m in group.matches if m.photo not in self._mended], self._entry, tr("None was found."))

    def _entry(self, match: "Match") -> Entry:
        tr, time = self.wording.tr, self.wording.moment(match.time)
        remark = tr("Sold {time}", time=time) if match.sale else tr("Taught {time}", time=time)

        def show() -> None:
            self.shell.open(MatchPage(self.shell, match, remark, partial(self._mended.add, match.photo)))

        value = tr("Flagged") * match.is_flagged
        return Entry(match.name, value, show, remark, picture=match.photo, is_warning=match.is_mismatch)


class MatchPage(StaffPage):
    def __init__(self, shell: "StaffScreen", match: "Match", remark: str, mended: "partial[None]") -> None:
        super().__init__(shell)
        self.photo = Picture(self, match.photo)
        self.title, self.note, self._example, self._mended = match.name, remark, match.example, mended

    def refresh(self) -> None:
        shell, desk, tr = self.shell, self.office.photos, self.wording.tr
        if not (example := self._example):
            return

        def relabel(product: Product) -> None:
            shell.work(partial(desk.accept, example, product.code), self._close)

        delete = Action(tr("Delete"), partial(shell.work, partial(desk.delete, [example]), self._close), Look.ALARM)
        question = tr("Forget {count} of its photos for good?", count=1), Action(tr("No"), lambda: None), delete
        self.offer(
            Action(tr("Delete"), lambda: shell.open(Question(shell, self.title, *question)), Look.DANGER, "close"),
            Action(tr("It is something else"), lambda: shell.open(ProductPicker(shell, tr("What is it?"), relabel))),
        )

    def lay_out(self, box: QRect) -> None:
        self.photo.setGeometry(centred(box, box.height() * 7 // 6, box.width() * 6 // 7))

    def _close(self, _: None) -> None:
        self._mended()
        self.shell.close_page()
