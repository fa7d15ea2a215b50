"""Where the nightly backups go, those that are there, and a check of the ledger."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.errors import Message
from kiosk.screens.application import Ending, end
from kiosk.screens.kit.buttons import Look
from kiosk.screens.staff.files import FOLDER, choose_file
from kiosk.screens.staff.page import Action, Chooser, Entry, ListPage, Question

if TYPE_CHECKING:
    from kiosk.office.backups import Overview
    from kiosk.screens.staff.screen import StaffScreen
    from kiosk.storage.alerts import Alert


def open_backups(shell: "StaffScreen") -> None:
    shell.work(shell.office.backups.overview, lambda overview: shell.open(BackupsPage(shell, overview)))


class BackupsPage(ListPage):
    def __init__(self, shell: "StaffScreen", overview: "Overview") -> None:
        super().__init__(shell)
        self._overview = overview

    def refresh(self) -> None:
        shell, desk, tr, overview = self.shell, self.office.backups, self.wording.tr, self._overview
        self.title = tr("Backups")
        self.note = tr("Each night a backup and the day's report go to this folder. Seven backups are kept.")
        choose = partial(choose_file, shell, FOLDER, lambda folder: self._do(partial(desk.choose, folder)))
        place = (
            Entry(str(overview.folder), "", choose, tr("Tap to choose another"), "folder")
            if not overview.is_on_own_disk
            else Entry(
                tr("The scale's own disk"),
                overview.folder.name if overview.folder else "",
                choose,
                tr("If it fails, all is lost. Tap to choose a USB stick."),
                "warning",
                is_warning=True,
            )
        )
        kept = [
            Entry(self.wording.moment(manifest.time), remark=file.name, icon="check")
            for file, manifest in overview.kept.items()
        ]
        entries = [place, *kept]
        if overview.is_copy:
            remark = tr("It uses neither the original's backup folder nor its hub.")
            copy = Entry(
                tr("This store is a copy"), tr("Take over"), self._ask_take_over, remark, "warning", is_warning=True
            )
            entries.insert(0, copy)
        self.show_list(entries)
        self.offer(
            Action(
                tr("Check the ledger"), partial(shell.work, self.office.check_ledger, self._show_check), icon="search"
            ),
            Action(tr("Back up now"), partial(self._do, partial(desk.back_up, again=True)), Look.MAIN),
        )

    def _do(self, back_up: Callable[[], Path]) -> None:
        def done(outcome: "tuple[Path, Overview, list[Alert]]") -> None:
            file, self._overview, self.shell.alerts = outcome
            self.shell.tell(self.wording.tr("Saved as {file}", file=file))

        self.shell.work(lambda: (back_up(), self.office.backups.overview(), self.office.alerts()), done)

    def _ask_take_over(self) -> None:
        tr = self.wording.tr
        question = tr("Does this store replace the original? The original must never sell again.")
        if count := self._overview.trial_edits:
            question += "\n" + tr("The edits made in this copy ({count}) will go to every scale.", count=count)
        answers = Action(tr("No"), lambda: None), Action(tr("Take over"), self._take_over, Look.MAIN)
        self.shell.open(Question(self.shell, tr("This store is a copy"), question, *answers))

    def _take_over(self) -> None:
        office = self.office

        def work() -> "tuple[Overview, list[Alert]]":
            office.backups.take_over(send_edits=self._overview.trial_edits > 0)
            return office.backups.overview(), office.alerts()

        def done(outcome: "tuple[Overview, list[Alert]]") -> None:
            self._overview, self.shell.alerts = outcome
            if not office.store.hub_url:
                self.shell.tell(self.wording.tr("This store now replaces the original."))
            elif office.counter:
                end(Ending.SELL)  # the kiosk starts again, this time with its hub
            else:
                self.shell.tell(self.wording.tr("Restart the kiosk and this window to connect to the hub."))

        self.shell.work(work, done)

    def _show_check(self, outcome: tuple[int, list[Message], list[Message]]) -> None:
        tr = self.wording.tr
        entries, problems, notes = outcome
        whole = tr("The ledger is whole: all {count} entries are as they were written.", count=entries)
        if not problems and not notes:
            self.shell.tell(whole)
            return
        found = [Entry(self.wording.said(problem), icon="warning", is_warning=True) for problem in problems]
        found += [Entry(self.wording.said(note)) for note in notes]
        title = tr("The ledger has been changed") if problems else tr("Check the ledger")
        self.shell.open(Chooser(self.shell, title, found if problems else [Entry(whole), *found]))
