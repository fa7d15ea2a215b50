"""Alerts for staff."""

from kiosk.backup.nightly import NightlyBackups
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from testkit.products import with_settings


def test_a_detail_is_stored_in_the_language_of_staff(make_store):
    store = make_store(edit=with_settings(store={"language": "zh"}, backup={"folder": "../stick"}))
    store.mark_copy()
    raise_alert(store, AlertKind.STORE_IS_COPY, NightlyBackups(store).copy_notice())
    (alert,) = read_open_alerts(store)
    assert "副本" in alert.detail
