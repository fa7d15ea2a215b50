"""Sets the store's time, when the PC's clock is wrong."""

import logging
from datetime import datetime, timedelta

from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.storage.alerts import AlertKind, close_alerts
from kiosk.storage.clock import TOLERANCE, system_time
from kiosk.storage.ledger import last_entry_time
from kiosk.storage.store import Store

log = logging.getLogger(__name__)

MIN_YEAR = 2025  # a clock without a battery starts in 1970, or when its board was made
MAX_YEAR = 2099
FAR_AHEAD = timedelta(days=1)


def pc_time(store: Store) -> datetime:
    """Return what the PC's own clock says, in the store's time zone."""
    return store.local(system_time())


def check_year(time: datetime) -> None:
    """Raise UserError if the year is one that the kiosk cannot be running in."""
    if not MIN_YEAR <= time.year <= MAX_YEAR:
        raise UserError(_("The year {year} cannot be right.", year=time.year))


def is_far_ahead(store: Store, time: datetime) -> bool:
    """Return whether `time` is so far past both the store's time and the PC's that it may be mistyped."""
    return time > max(store.now(), system_time()) + FAR_AHEAD


def find_later_sale(store: Store, time: datetime) -> datetime | None:
    """Return the time of the last sale, if that is after `time`. One of the two is then wrong."""
    last = last_entry_time(store)
    return last if last and last - TOLERANCE > time else None


def set_time(store: Store, time: datetime | None, author: str) -> None:
    """Set the store's time; with None, to that of the PC. The PC's own clock is left as it is."""
    wanted = time or pc_time(store)
    check_year(wanted)
    if store.clock.is_synced() and abs(wanted - system_time()) > TOLERANCE:
        raise UserError(_("A time server keeps this PC's clock right. If the hour is wrong, check the time zone."))
    before = store.now()
    store.clock.set(time)
    close_alerts(store, AlertKind.WRONG_CLOCK, author)
    log.info("%s set the store's time from %s to %s", author, f"{before:%F %R} UTC", f"{store.now():%F %R} UTC")
