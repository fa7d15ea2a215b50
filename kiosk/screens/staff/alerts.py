"""The list of open alerts, and what staff can do about each."""

from functools import partial
from pathlib import Path

from kiosk.reports.health import title_of
from kiosk.screens.staff.clock import ClockPage
from kiosk.screens.staff.page import Chooser, Entry, ListPage
from kiosk.screens.staff.price_import import preview_import
from kiosk.selling.notices import Notice
from kiosk.staff.permissions import Permission
from kiosk.storage.alerts import Alert, AlertKind
from kiosk.wording import Wording


def alert_title(wording: Wording, alert: Alert) -> str:
    """Return what an alert is about, after its scale's name if it is another scale's."""
    title = wording.said(title_of(alert))
    return f"{alert.scale}: {title}" if alert.scale else title


class AlertsPage(ListPage):
    """Lists the open alerts. Anyone can read them, but only someone who is logged in can tap one."""

    def refresh(self) -> None:
        tr = self.wording.tr
        self.title = tr("Alerts")
        self.note = "" if self.session.person else tr("Log in first.")
        self.show_list(self.navigator.alerts, self._alert_item, tr("There are no alerts."))

    def _alert_item(self, alert: Alert) -> Entry:
        may_resolve = self.session.is_allowed(Permission.RESOLVE_ALERTS)
        return Entry(
            alert_title(self.wording, alert),
            value=self.wording.moment(alert.time),
            tapped=partial(self._show_options, alert) if may_resolve else None,
            remark=self._summary(alert),
            icon="bell",
            is_warning=True,
        )

    def _summary(self, alert: Alert) -> str:
        """Return the first line of an alert's detail. A shopper's call has the name of a notice there."""
        notice = Notice.__members__.get(alert.detail)
        return self.wording.notice(notice) if notice else alert.detail.partition("\n")[0]

    def _show_options(self, alert: Alert) -> None:
        title = alert_title(self.wording, alert)
        self.navigator.open(Chooser(self.navigator, title, self._options(alert), note=self._summary(alert)))

    def _options(self, alert: Alert) -> list[Entry]:
        navigator = self.navigator
        tr = self.wording.tr
        is_own = not alert.scale
        if is_own and alert.kind == AlertKind.WRONG_CLOCK:  # only setting the time closes it
            return [Entry(tr("Set the time"), tapped=lambda: navigator.open(ClockPage(navigator)), icon="clock")]
        options = []
        file, *held_rows = alert.detail.split("\n")
        if is_own and alert.kind in (AlertKind.IMPORT_REFUSED, AlertKind.ROWS_HELD):
            options.append(Entry(tr("Show why"), tapped=partial(preview_import, navigator, Path(file)), icon="file"))
        options.append(Entry(tr("Resolved"), tapped=partial(self._resolve, alert), icon="check"))
        if alert.kind == AlertKind.ROWS_HELD:  # they are listed here too, as the file may be gone
            options += [Entry(row, is_warning=True) for row in held_rows]
        return options

    def _resolve(self, alert: Alert) -> None:
        def close() -> list[Alert]:
            self.session.close_alert(alert)
            return self.session.read_alerts()

        def show(alerts: list[Alert]) -> None:
            self.navigator.alerts = alerts

        self.navigator.run(Permission.RESOLVE_ALERTS, close, show)
