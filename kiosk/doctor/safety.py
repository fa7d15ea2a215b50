"""Checks that the store is kept somewhere else too: its backups, and its hub."""

from contextlib import closing
from datetime import timedelta

from kiosk.doctor.finding import Finding
from kiosk.errors import UserError
from kiosk.office.backups import BackupDesk
from kiosk.storage.store import Store

OVERDUE = timedelta(days=2)
TAKE_OVER = "If it replaces the original, run `greengrocer take-over`, or choose Take over under Backups."


def check_backup(store: Store) -> Finding:
    if store.is_demo:
        return Finding.skipped("A demo store needs none.")
    desk = BackupDesk(store)
    if store.is_copy and store.settings.backup.folder and not desk.chosen_folder:
        return Finding.warning(
            f"This store is a copy, so it backs up into {desk.folder} and not the original's.", TAKE_OVER
        )
    if desk.is_on_own_disk:
        return Finding.warning(
            "Backups stay on the scale's own disk.", "Choose a USB stick under Backups, or set backup.folder."
        )
    times = [manifest.time for manifest in desk.kept().values()]
    if not times or abs(store.now() - times[0]) > OVERDUE:
        return Finding.warning(
            f"{desk.folder} holds no recent backup.", "`greengrocer backup` makes one, or says why it cannot."
        )
    return Finding.ok(f"{desk.folder} holds {len(times)}, the last of {store.local(times[0]):%Y-%m-%d %H:%M}.")


def check_hub(store: Store) -> Finding:
    if store.is_copy and store.settings.hub.url:
        return Finding.warning("This store is a copy, so it does not use the original's hub.", TAKE_OVER)
    if not store.hub_url:
        return Finding.skipped("This store has none.")
    from kiosk.storage.hub.connection import Hub
    from kiosk.storage.hub.members import WRONG_CLOCK, visit

    with closing(Hub(store.hub_url)) as hub:
        try:
            hub.check_format()
            with hub.read() as connection:
                lag = abs(visit(connection, store).lag.total_seconds())
        except UserError as error:
            return Finding.warning(str(error), "Selling goes on, and the sales follow when it can be used again.")
    if lag > WRONG_CLOCK:
        return Finding.warning(
            f"This clock and the hub's differ by {lag // 60:,.0f} min.", "Set the one that is wrong."
        )
    return Finding.ok(f'{hub.place} knows this machine as "{store.scale_name}".')
