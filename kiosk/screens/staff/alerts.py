"""The list of open alerts, and what staff can do about each."""

from functools import partial
from pathlib import Path

from kiosk.i18n import Localizer
from kiosk.reports.alert_text import alert_title
from kiosk.screens.staff.clock import ClockPage
from kiosk.screens.staff.common_pages import ChoicePage, ListItem, ListPage
from kiosk.screens.staff.price_import import open_import_preview
from kiosk.selling.notices import Notice
from kiosk.staff.permissions import Permission
from kiosk.storage.alerts import Alert, AlertKind


def alert_heading(localizer: Localizer, alert: Alert) -> str:
    """Return what an alert is about, after its scale's name if it is another scale's."""
    title = localizer.translate(alert_title(alert))
    return f"{alert.scale}: {title}" if alert.scale else title


class AlertsPage(ListPage):
    """Lists the open alerts. Anyone can read them, but only someone who is logged in can tap one."""

    def refresh(self) -> None:
        tr = self.localizer.tr
        self.title = tr("Alerts")
        self.note = "" if self.session.person else tr("Log in first.")
        self.show_list(self.navigator.alerts, self._alert_item, tr("There are no alerts."))

    def _alert_item(self, alert: Alert) -> ListItem:
        may_resolve = self.session.is_allowed(Permission.RESOLVE_ALERTS)
        return ListItem(
            alert_heading(self.localizer, alert),
            value=self.localizer.date_and_time(alert.time),
            on_tap=partial(self._show_options, alert) if may_resolve else None,
            remark=self._summary(alert),
            icon="bell",
            is_warning=True,
        )

    def _summary(self, alert: Alert) -> str:
        """Return the first line of an alert's detail. A shopper's call has the name of a notice there."""
        notice = Notice.__members__.get(alert.detail)
        return self.localizer.notice(notice) if notice else alert.detail.partition("\n")[0]

    def _show_options(self, alert: Alert) -> None:
        title = alert_heading(self.localizer, alert)
        self.navigator.open(ChoicePage(self.navigator, title, self._options(alert), note=self._summary(alert)))

    def _options(self, alert: Alert) -> list[ListItem]:
        navigator = self.navigator
        tr = self.localizer.tr
        is_own = not alert.scale
        if is_own and alert.kind == AlertKind.WRONG_CLOCK:  # only setting the time closes it
            return [ListItem(tr("Set the time"), on_tap=lambda: navigator.open(ClockPage(navigator)), icon="clock")]
        options = []
        file, *held_rows = alert.detail.split("\n")
        if is_own and alert.kind in (AlertKind.IMPORT_REFUSED, AlertKind.ROWS_HELD):
            options.append(
                ListItem(tr("Show why"), on_tap=partial(open_import_preview, navigator, Path(file)), icon="file")
            )
        options.append(ListItem(tr("Resolved"), on_tap=partial(self._resolve, alert), icon="check"))
        if alert.kind == AlertKind.ROWS_HELD:  # they are listed here too, as the file may be gone
            options += [ListItem(row, is_warning=True) for row in held_rows]
        return options

    def _resolve(self, alert: Alert) -> None:
        def close() -> list[Alert]:
            self.session.close_alert(alert)
            return self.session.read_alerts()

        def show(alerts: list[Alert]) -> None:
            self.navigator.alerts = alerts

        self.navigator.run(Permission.RESOLVE_ALERTS, close, show)
