"""The page that shows who changed what, and when."""

from collections.abc import Mapping
from decimal import Decimal
from functools import partial

from kiosk.catalog.fields import FIELD_NAMES, OPTIONAL_ATTRIBUTES
from kiosk.screens.staff.common_pages import ListItem, ListPage
from kiosk.screens.staff.navigator import Navigator
from kiosk.selling.units import Per
from kiosk.staff.permissions import Permission
from kiosk.storage import schema
from kiosk.storage.changes import LoggedEdit, read_recent_changes

MAX_CHANGES = 2000


def open_change_log(navigator: Navigator) -> None:
    read = partial(read_recent_changes, navigator.session.store, MAX_CHANGES)
    navigator.run(Permission.VIEW_CHANGE_LOG, read, lambda changes: navigator.open(ChangeLogPage(navigator, changes)))


class ChangeLogPage(ListPage):
    """Lists the latest changes of products, prices, markdowns and the live model."""

    def __init__(self, navigator: Navigator, changes: list[LoggedEdit]) -> None:
        super().__init__(navigator)
        self._changes = changes

    def refresh(self) -> None:
        self.title = self.localizer.tr("Change log")
        self.show_list(self._changes, self._change_item, self.localizer.tr("Nothing has been changed yet."))

    def _change_item(self, change: LoggedEdit) -> ListItem:
        if change.subject == schema.model_choices.name:
            title = self.localizer.tr("Switched to model {version}", version=change.key)
        else:
            title = f"{self._changed_thing(change)}: {self._describe(change)}"
        return ListItem(title, remark=f"{self.localizer.date_and_time(change.time)} · {change.author}")

    def _changed_thing(self, change: LoggedEdit) -> str:
        """Return the name of the product or the category, and the branch if the change is for one alone."""
        row = change.after or change.before or {}
        product = self.session.snapshot.products.get(str(row.get("product") or row.get("code")))
        name = product.name if product else str(row.get("category"))
        branch = row.get("store")
        return f"{name} ({branch})" if branch else name

    def _describe(self, change: LoggedEdit) -> str:
        tr = self.localizer.tr
        before = change.before
        after = change.after
        if change.subject == schema.markdowns.name:
            return tr("markdown set") if after else tr("markdown ended")
        if after is None:  # only prices are ever removed
            was_scheduled = before and before.get("starts")
            return tr("scheduled price cancelled") if was_scheduled else tr("back to the chain's price")
        if change.subject == schema.prices.name:
            price = self.localizer.price_per(Decimal(str(after["amount"])), Per(str(after["per"])))
            return tr("{price}, scheduled", price=price) if after.get("starts") else price
        if before is None:
            return tr("added")
        changed = [column for column in after if after[column] != before.get(column)]
        return ", ".join(self._describe_field(column, before, after) for column in changed)

    def _describe_field(self, column: str, before: Mapping[str, object], after: Mapping[str, object]) -> str:
        tr = self.localizer.tr
        if column == "sold_out":
            return tr("sold out") if after[column] else tr("in stock")
        if column == "on_sale":
            return tr("on sale") if after[column] else tr("off sale")
        if column == "picture":
            return tr("picture")
        names_by_column = {OPTIONAL_ATTRIBUTES.get(field, field): name for field, name in FIELD_NAMES.items()}
        name = self.localizer.translate(names_by_column.get(column, column))
        return f"{name} {before.get(column) or '–'} → {after[column] or '–'}"
