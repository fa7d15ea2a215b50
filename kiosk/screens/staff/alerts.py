"""What staff should see to."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from kiosk.reports.health import title_of
from kiosk.screens.staff.clock import ClockPage
from kiosk.screens.staff.page import Chooser, Entry, ListPage
from kiosk.screens.staff.price_import import preview_import
from kiosk.selling.notices import Notice
from kiosk.wording import Wording

if TYPE_CHECKING:
    from kiosk.storage.alerts import Alert


def alert_title(wording: Wording, alert: "Alert") -> str:
    return ": ".join(filter(None, (alert.scale, wording.said(title_of(alert)))))


class AlertsPage(ListPage):
    def refresh(self) -> None:
        tr = self.wording.tr
        self.title, self.note = tr("Alerts"), "" if self.office.person else tr("Log in first.")
        self.show_list(self.shell.alerts, self._entry, tr("Nothing needs seeing to."))

    def _entry(self, alert: "Alert") -> Entry:
        wording, notice = self.wording, Notice.__members__.get(alert.detail)
        tapped = partial(self._show, alert) if self.office.person else None
        remark = wording.notice(notice) if notice else alert.detail.partition("\n")[0]
        return Entry(alert_title(wording, alert), wording.moment(alert.time), tapped, remark, "bell", is_warning=True)

    def _show(self, alert: "Alert") -> None:
        shell, tr = self.shell, self.wording.tr

        def close() -> "list[Alert]":
            self.office.close_alert(alert)
            return self.office.alerts()

        options = [
            Entry(
                tr("It is seen to"), tapped=partial(shell.work, close, partial(setattr, shell, "alerts")), icon="check"
            )
        ]
        file, *rows = alert.detail.split("\n")
        if alert.kind in ("import_refused", "rows_held") and not alert.scale:
            options.insert(0, Entry(tr("Show why"), tapped=partial(preview_import, shell, Path(file)), icon="file"))
        if alert.kind == "rows_held":  # the file may be gone
            options += [Entry(row, is_warning=True) for row in rows]
        if alert.kind == "wrong_clock" and not alert.scale:  # it is closed by setting the time
            options = [Entry(tr("Set the time"), tapped=lambda: shell.open(ClockPage(shell)), icon="clock")]
        shell.open(Chooser(shell, alert_title(self.wording, alert), options, self._entry(alert).remark))
