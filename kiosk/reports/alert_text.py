"""Words for what is wrong with a scale: its alerts, and what the hub knows of it."""

from typing import TYPE_CHECKING

from kiosk.messages import _, join_messages

if TYPE_CHECKING:
    from kiosk.hub.members import Member
    from kiosk.storage.alerts import Alert

ALERTS = {
    "call": _("A shopper is calling"),
    "import_refused": _("A price list was refused"),
    "rows_held": _("Some prices were not imported"),
    "folder_lost": _("The watched folder is gone"),
    "backup_failed": _("The backup failed"),
    "disk_full": _("The disk is nearly full"),
    "hub_lost": _("The hub is out of reach"),
    "twin": _("Two scales have one name"),
    "withheld": _("Some products cannot be sold here"),
    "job_stopped": _("Something has stopped working"),
    "device_fault": _("A device has a fault"),
    "wrong_clock": _("The clock is wrong"),
    "markdown_unusable": _("A markdown no longer applies"),
    "store_is_copy": _("This store is a copy"),
    "change_refused": _("A change was refused"),
    "duplicate_code": _("Two products had one number"),
    "file_damaged": _("A file is damaged"),
}
STOPPED_JOBS = {
    "Selling": _("Selling has stopped"),
    "Checkout": _("Sales cannot be saved"),
    "Scale": _("Reading the scale has stopped"),
    "Camera": _("Reading the camera has stopped"),
    "Catalog": _("New prices do not reach the screen"),
    "Pictures": _("New photos do not reach the tiles"),
    "Calls": _("Shoppers cannot call staff"),
    "Recognition": _("Suggestions have stopped"),
    "Learning": _("Learning has stopped"),
    "File check": _("Files are not being checked for damage"),
    "Watched folder": _("Importing price lists has stopped"),
    "Sale photos": _("Photos of sales are not being saved"),
    "Photo expiry": _("Old photos are not being deleted"),
    "Hub": _("Syncing prices and sales has stopped"),
    "Hub photos": _("Syncing photos has stopped"),
    "Hub models": _("Syncing models has stopped"),
}
_FAULTS = {
    "SCALE_UNAVAILABLE": _("The scale does not answer"),
    "BELOW_ZERO": _("The scale needs zeroing"),
    "WRONG_UNIT": _("The scale is set to the wrong unit"),
    "PAPER_OUT": _("Out of labels"),
    "HEAD_OPEN": _("The printer is open"),
    "PRINTER_UNAVAILABLE": _("The printer does not answer"),
    "CAMERA": _("The camera gives no picture"),
}


def alert_title(alert: "Alert") -> str:
    by_subject = {"job_stopped": STOPPED_JOBS, "device_fault": _FAULTS}.get(alert.kind, {})
    return by_subject.get(alert.subject, ALERTS[alert.kind])


def describe_member(member: "Member", in_detail: bool = False) -> list[str]:
    troubles: list[str] = []
    if member.is_silent and not member.is_office:  # an office is closed most of the time
        troubles.append(_("Not in touch with the hub"))
    troubles += [
        join_messages(": ", [alert_title(each), each.detail if in_detail and each.kind != "call" else ""])
        for each in member.alerts
        if each.kind != "device_fault"  # `faults` has these
    ]
    troubles += [_FAULTS.get(each, each) for each in member.faults or ()]
    if member.has_wrong_clock:
        troubles.append(_("Its clock is off by {minutes} min", minutes=f"{abs(member.clock_ahead or 0) // 60:,}"))
    return troubles
