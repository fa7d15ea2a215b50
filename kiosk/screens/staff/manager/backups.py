"""The page that shows the nightly backups and their folder, and checks the ledger."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from kiosk.backup.audit import AuditResult, describe_break
from kiosk.backup.nightly import BackupOverview, NightlyBackups
from kiosk.hub.audit import audit_ledger
from kiosk.messages import ngettext
from kiosk.screens.application import ExitAction, exit_event_loop
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage, confirm
from kiosk.screens.staff.file_picker import choose_folder
from kiosk.screens.staff.navigator import Action, Navigator, Result
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.staff.permissions import Permission
from kiosk.storage.alerts import Alert


def open_backups(navigator: Navigator) -> None:
    backups = NightlyBackups(navigator.session.store)

    def show(overview: BackupOverview) -> None:
        navigator.open(BackupsPage(navigator, backups, overview))

    navigator.run(Permission.MANAGE_BACKUPS, backups.overview, show)


class BackupsPage(ListPage):
    """Lists the backup folder and the backups in it. In a copy of a store, it also offers to take over."""

    def __init__(self, navigator: Navigator, backups: NightlyBackups, overview: BackupOverview) -> None:
        super().__init__(navigator)
        self._backups = backups
        self._overview = overview

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Backups")
        self.note = tr("Each night a backup and the day's report go to this folder. Seven backups are kept.")
        items = [self._copy_item()] if self._overview.is_copy else []
        items.append(self._folder_item())
        for file, manifest in self._overview.backups.items():
            items.append(ListItem(self.localizer.date_and_time(manifest.time), remark=file.name, icon="check"))
        self.show_list(items)
        self.set_actions(
            Action(tr("Check the ledger"), self._check_ledger, icon="search"),
            Action(tr("Back up now"), self._back_up_now, ButtonStyle.PRIMARY),
        )

    def _copy_item(self) -> ListItem:
        tr = self.localizer.tr
        return ListItem(
            tr("This store is a copy"),
            value=tr("Take over"),
            on_tap=self._confirm_take_over,
            remark=tr("It uses neither the original's backup folder nor its hub."),
            icon="warning",
            is_warning=True,
        )

    def _folder_item(self) -> ListItem:
        tr = self.localizer.tr
        folder = self._overview.folder
        choose = partial(choose_folder, self.navigator, self._use_folder)
        if not self._overview.is_on_own_disk:
            return ListItem(str(folder), on_tap=choose, remark=tr("Tap to choose another"), icon="folder")
        return ListItem(
            tr("The scale's own disk"),
            value=folder.name if folder else "",
            on_tap=choose,
            remark=tr("If this disk fails, the backups are lost too. Tap to choose a USB stick."),
            icon="warning",
            is_warning=True,
        )

    def _run_and_reload(self, job: Callable[[], Result], on_done: Callable[[Result], None]) -> None:
        """Run a job, and read the backups and the alerts again, as it may have changed both."""

        def run() -> tuple[Result, BackupOverview, list[Alert]]:
            return job(), self._backups.overview(), self.session.read_alerts()

        def show(outcome: tuple[Result, BackupOverview, list[Alert]]) -> None:
            result, self._overview, self.navigator.alerts = outcome
            on_done(result)

        self.navigator.run(Permission.MANAGE_BACKUPS, run, show)

    def _use_folder(self, folder: Path) -> None:
        self._run_and_reload(partial(self._backups.choose_folder, folder), self.navigator.show_saved)

    def _back_up_now(self) -> None:
        self._run_and_reload(partial(self._backups.back_up, force=True), self.navigator.show_saved)

    def _confirm_take_over(self) -> None:
        tr = self.localizer.tr
        question = tr("Does this store replace the original? The original must never sell again.")
        if count := self._overview.trial_edits:
            edits = ngettext(
                "The {count} edit made in this copy will go to every scale.",
                "The {count} edits made in this copy will go to every scale.",
                count,
            )
            question += "\n" + self.localizer.translate(edits)
        title = tr("This store is a copy")
        confirm(self.navigator, title, question, self._take_over, style=ButtonStyle.PRIMARY, caption=tr("Take over"))

    def _take_over(self) -> None:
        take_over = partial(self._backups.take_over, send_edits=self._overview.trial_edits > 0)
        self._run_and_reload(take_over, lambda _result: self._on_taken_over())

    def _on_taken_over(self) -> None:
        tr = self.localizer.tr
        if not self.session.store.hub_url:
            self.navigator.show_message(tr("This store now replaces the original."))
        elif self.session.kiosk:
            exit_event_loop(ExitAction.SELL)  # the kiosk starts again, this time with its hub
        else:
            self.navigator.show_message(tr("Restart the kiosk and this window to connect to the hub."))

    def _check_ledger(self) -> None:
        monitor = self.session.hub_monitor
        check = partial(audit_ledger, self.session.store, monitor.hub if monitor else None)
        self.navigator.run(Permission.MANAGE_BACKUPS, check, self._show_audit)

    def _show_audit(self, result: AuditResult) -> None:
        localizer = self.localizer
        tr = localizer.tr
        message = ngettext(
            "The ledger is intact: its {count} entry is as it was written.",
            "The ledger is intact: all {count} entries are as they were written.",
            result.entries,
        )
        intact = localizer.translate(message)
        notes = [ListItem(localizer.translate(note)) for note in result.notes]
        problems = [
            ListItem(localizer.translate(describe_break(found)), icon="warning", is_warning=True)
            for found in result.breaks
        ]
        if problems:
            self.navigator.open(ChoicePage(self.navigator, tr("The ledger has been changed"), [*problems, *notes]))
        elif notes:
            self.navigator.open(ChoicePage(self.navigator, tr("Check the ledger"), [ListItem(intact), *notes]))
        else:
            self.navigator.show_message(intact)
