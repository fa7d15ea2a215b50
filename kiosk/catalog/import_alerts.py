"""The alert that lists the rows of a watched list which did not go live.

Its subject is the rows' codes, so a till that exports the same bad row every morning has one alert and not many.
Its detail is the file's path, and then a line for each row.
"""

from kiosk.catalog.lists.price_list import MAX_PROBLEMS_SHOWN, ImportChanges, PriceList, describe_row_problems
from kiosk.storage.alerts import AlertKind, close_alerts, raise_alert, read_open_alerts
from kiosk.storage.imports import path_key
from kiosk.storage.store import Store


def raise_held_rows(store: Store, price_list: PriceList, changes: ImportChanges) -> None:
    codes = sorted({int(problem.code) for problem in changes.problems if problem.code})
    subject = " ".join(map(str, codes[:MAX_PROBLEMS_SHOWN]))
    detail = "\n".join([str(price_list.path), *describe_row_problems(changes.problems, for_screen=True)])
    raise_alert(store, AlertKind.ROWS_HELD, detail, subject)


def close_settled_alerts(store: Store, price_list: PriceList, changes: ImportChanges, author: str) -> None:
    """Close the alerts that an import has made obsolete: its file's refusal, and held rows that it has anew."""
    for alert in read_open_alerts(store):
        if alert.kind is AlertKind.IMPORT_REFUSED:
            is_settled = (alert.subject or alert.detail) == path_key(price_list.file)
        elif alert.kind is AlertKind.ROWS_HELD:
            codes = set(map(int, alert.subject.split()))
            is_settled = codes <= changes.mentioned
        else:
            continue
        if is_settled:
            close_alerts(store, alert.kind, author, alert.subject)
