"""The titles under which staff see alerts and device faults."""

from kiosk.messages import _
from kiosk.storage.alerts import UNCONFIRMED_GAP, Alert, AlertKind

ALERT_TITLES = {
    AlertKind.CALL: _("A shopper is calling"),
    AlertKind.IMPORT_REFUSED: _("A price list was refused"),
    AlertKind.ROWS_HELD: _("Some prices were not imported"),
    AlertKind.FOLDER_LOST: _("The watched folder is gone"),
    AlertKind.BACKUP_FAILED: _("The backup failed"),
    AlertKind.DISK_FULL: _("The disk is nearly full"),
    AlertKind.HUB_LOST: _("The hub cannot be reached"),
    AlertKind.DUPLICATE_ID: _("Two scales have the same ID"),
    AlertKind.WITHHELD: _("Some products cannot be sold here"),
    AlertKind.JOB_STOPPED: _("Something has stopped working"),
    AlertKind.DEVICE_FAULT: _("A device has a fault"),
    AlertKind.WRONG_CLOCK: _("The clock is wrong"),
    AlertKind.MARKDOWN_UNUSABLE: _("A markdown no longer applies"),
    AlertKind.STORE_IS_COPY: _("This store is a copy"),
    AlertKind.CHANGE_REFUSED: _("A change could not be synced"),
    AlertKind.DUPLICATE_CODE: _("Two products had the same code"),
    AlertKind.FILE_DAMAGED: _("A file is damaged"),
}

# By the name of the supervisor's job.
STOPPED_JOBS = {
    "Selling": _("Selling has stopped"),
    "Checkout": _("Sales cannot be saved"),
    "Scale": _("The scale cannot be read"),
    "Camera": _("The camera cannot be read"),
    "Catalog": _("New prices do not reach the screen"),
    "Pictures": _("New photos do not reach the tiles"),
    "Calls": _("Shoppers cannot call staff"),
    "Recognition": _("Suggestions have stopped"),
    "Learning": _("Learning has stopped"),
    "Second network": _("The second network is missing, so suggestions are less accurate"),
    "File check": _("Files are not being checked for damage"),
    "Watched folder": _("Importing price lists has stopped"),
    "Sale photos": _("Photos of sales are not being saved"),
    "Photo expiry": _("Old photos are not being deleted"),
    "Hub": _("Syncing prices and sales has stopped"),
    "Hub photos": _("Syncing photos has stopped"),
    "Hub models": _("Syncing models has stopped"),
}

# By the name that a fault has as an alert's subject and in a member's heartbeat.
_FAULT_TITLES = {
    "SCALE_UNAVAILABLE": _("The scale does not answer"),
    "BELOW_ZERO": _("The scale needs zeroing"),
    "WRONG_UNIT": _("The scale is set to the wrong unit"),
    "PAPER_OUT": _("Out of labels"),
    "HEAD_OPEN": _("The printer is open"),
    "PRINTER_UNAVAILABLE": _("The printer does not answer"),
    "CAMERA": _("The camera gives no picture"),
}


def alert_title(alert: Alert) -> str:
    """Return an alert's title: that of its job or fault if there is one, or else that of its kind."""
    general_title = ALERT_TITLES[alert.kind]
    if alert.kind is AlertKind.JOB_STOPPED:
        return STOPPED_JOBS.get(alert.subject, general_title)
    if alert.kind is AlertKind.DEVICE_FAULT:
        return _FAULT_TITLES.get(alert.subject, general_title)
    if alert.kind is AlertKind.WRONG_CLOCK and alert.subject == UNCONFIRMED_GAP:
        return _("Please confirm the date")
    return general_title


def fault_title(fault: str) -> str:
    """Return the title of a device's fault, or its bare name if this version does not know it."""
    return _FAULT_TITLES.get(fault, fault)
