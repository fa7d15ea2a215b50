"""Words for what is wrong with a scale: its alerts, and what the hub knows of it."""

from typing import TYPE_CHECKING

from kiosk.errors import joined, say

if TYPE_CHECKING:
    from kiosk.storage.alerts import Alert
    from kiosk.storage.hub.members import Member

ALERTS = {
    "call": say("A shopper is calling"),
    "import_refused": say("A price list was refused"),
    "rows_held": say("Some prices were not imported"),
    "folder_lost": say("The watched folder is gone"),
    "backup_failed": say("The backup failed"),
    "disk_full": say("The disk is nearly full"),
    "hub_lost": say("The hub is out of reach"),
    "twin": say("Two scales have one name"),
    "withheld": say("Some products cannot be sold here"),
    "job_stopped": say("Something has stopped working"),
    "device_fault": say("A device has a fault"),
    "wrong_clock": say("The clock is wrong"),
    "markdown_unusable": say("A markdown no longer applies"),
    "store_is_copy": say("This store is a copy"),
    "change_refused": say("A change was refused"),
    "duplicate_code": say("Two products had one number"),
    "file_damaged": say("A file is damaged"),
}
STOPPED_JOBS = {
    "Selling": say("Selling has stopped"),
    "Checkout": say("Sales cannot be saved"),
    "Scale": say("Reading the scale has stopped"),
    "Camera": say("Reading the camera has stopped"),
    "Catalog": say("New prices do not reach the screen"),
    "Pictures": say("New photos do not reach the tiles"),
    "Calls": say("Shoppers cannot call staff"),
    "Recognition": say("Suggestions have stopped"),
    "Learning": say("Learning has stopped"),
    "File check": say("Files are not being checked for damage"),
    "Watched folder": say("Importing price lists has stopped"),
    "Sale photos": say("Photos of sales are not being saved"),
    "Photo expiry": say("Old photos are not being deleted"),
    "Hub": say("Syncing prices and sales has stopped"),
    "Hub photos": say("Syncing photos has stopped"),
    "Hub models": say("Syncing models has stopped"),
}
_FAULTS = {
    "SCALE_UNAVAILABLE": say("The scale does not answer"),
    "BELOW_ZERO": say("The scale needs zeroing"),
    "WRONG_UNIT": say("The scale is set to the wrong unit"),
    "PAPER_OUT": say("Out of labels"),
    "HEAD_OPEN": say("The printer is open"),
    "PRINTER_UNAVAILABLE": say("The printer does not answer"),
    "CAMERA": say("The camera gives no picture"),
}


def title_of(alert: "Alert") -> str:
    by_subject = {"job_stopped": STOPPED_JOBS, "device_fault": _FAULTS}.get(alert.kind, {})
    return by_subject.get(alert.subject, ALERTS[alert.kind])


def troubles_of(member: "Member", in_detail: bool = False) -> list[str]:
    troubles: list[str] = []
    if member.is_silent and not member.is_office:  # an office is closed most of the time
        troubles.append(say("Not in touch with the hub"))
    troubles += [
        joined(": ", [title_of(each), each.detail if in_detail and each.kind != "call" else ""])
        for each in member.alerts
        if each.kind != "device_fault"  # `faults` has these
    ]
    troubles += [_FAULTS.get(each, each) for each in member.faults or ()]
    if member.has_wrong_clock:
        troubles.append(say("Its clock is off by {minutes} min", minutes=f"{abs(member.clock_ahead or 0) // 60:,}"))
    return troubles
