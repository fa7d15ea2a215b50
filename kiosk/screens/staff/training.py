"""Starts a training, follows it, and shows which model is in use."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import down
from kiosk.screens.kit.buttons import Look
from kiosk.screens.kit.widgets import Text
from kiosk.screens.staff.files import FOLDER, choose_file
from kiosk.screens.staff.page import Action, Entry, ListPage
from kiosk.screens.staff.training_report import ReportPage, confirm_use, model_title

if TYPE_CHECKING:
    from kiosk.office.training import Overview
    from kiosk.retraining.versions import Listed
    from kiosk.screens.staff.screen import StaffScreen


def open_training(shell: "StaffScreen") -> None:
    shell.work(shell.office.training.overview, lambda overview: shell.open(TrainingPage(shell, overview)))


class TrainingPage(ListPage):
    def __init__(self, shell: "StaffScreen", overview: "Overview") -> None:
        super().__init__(shell, height=90)
        self.overview, self._desk = overview, self.office.training
        self.news = Text(self, 30, bold=True, fill=theme.CARD)

    def refresh(self) -> None:
        shell, tr, overview = self.shell, self.wording.tr, self.overview
        self.title, news = tr("Training"), self.wording.said(overview.news)
        self.note = tr("In use: {model}", model=next(model_title(shell, v) for v in overview.versions if v.is_live))
        if overview.is_running:
            self.news.set(
                f"{news or tr('One moment…')}\n{tr('The scale keeps selling. You can log out.')}", theme.GREEN
            )
            main = Action(tr("Stop training"), self._stop, Look.DANGER)
        elif overview.can_train:
            invitation = tr("Training learns from all of this shop's photos. Its model is used only if it is no worse.")
            self.news.set(news or invitation, theme.RED if news else theme.INK)
            caption = tr("Go on training") if overview.is_unfinished else tr("Start training")
            main = Action(caption, partial(shell.work, self._then_look(self._desk.start)), Look.MAIN)
        else:
            self.news.set(
                tr("This scale cannot train. Take its photos to another PC, and import the model."), theme.INK
            )
            main = Action(tr("Export the photos"), partial(choose_file, shell, FOLDER, self._export), Look.MAIN)
        self.offer(Action(tr("Import a model"), partial(choose_file, shell, FOLDER, self._import), icon="folder"), main)
        self.show_list(overview.versions, self._entry)

    def lay_out(self, box: QRect) -> None:
        news, rows = down(box, self.px(150), 1.0, gap=self.px(10))
        self.news.setGeometry(news)
        super().lay_out(rows)

    def _entry(self, listed: "Listed") -> Entry:
        shell, tr, record = self.shell, self.wording.tr, listed.record
        standings = {"refused": tr("Refused"), "damaged": tr("Damaged")}
        value, title = (
            tr("In use") if listed.is_live else standings.get(listed.standing, ""),
            model_title(shell, listed),
        )
        if not record:
            tapped = partial(confirm_use, shell, listed) if self._desk.may_use(listed) else None
            return Entry(title, value, tapped, is_warning=listed.standing == "damaged")
        figures = {"new": f"{record.verdict.trained.top1:.1%}", "old": f"{record.verdict.live.top1:.1%}"}

        def show() -> None:
            shell.work(partial(self._desk.findings, record), lambda found: shell.open(ReportPage(shell, listed, found)))

        return Entry(title, value, show, tr("First tile right: {new}, against {old} before", **figures))

    def has_news(self) -> bool:
        before, self.overview = self.overview, self._desk.overview()
        return self.overview != before

    def _then_look(self, job: Callable[[], object]) -> Callable[[], object]:
        return lambda: (job(), self.has_news())[0]

    def _stop(self) -> None:
        self.shell.work(self._desk.stop, lambda _: self.shell.tell(self.wording.tr("It will stop in a moment.")))

    def _export(self, parent: Path) -> None:
        def tell(folder: Path) -> None:
            self.shell.tell(self.wording.tr("Saved as {file}. Its README says what to do next.", file=folder))

        self.shell.work(partial(self._desk.export_photos, parent, self.shell.counting), tell)

    def _import(self, source: Path) -> None:
        self.shell.work(self._then_look(partial(self._desk.import_model, source, self.shell.counting)), self.shell.tell)
