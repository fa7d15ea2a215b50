"""Define the faults in a row that an answer can settle, or that need handling of their own. Each is a ValueError."""

from kiosk.catalog.cells import error_with_remedy
from kiosk.catalog.fields import COLUMN_LABELS
from kiosk.messages import _, join_messages


class RowError(ValueError):
    """A fault whose advice differs between the command line, which is in its text, and the staff screens."""

    def __init__(self, cause: str, option_advice: str, screen_advice: str = "") -> None:
        super().__init__(join_messages("; ", [cause, option_advice]))
        self.screen_message = join_messages("; ", [cause, screen_advice])


class ColumnError(RowError):
    """A cell stops being a fault once its column is ignored."""

    def __init__(self, cause: str, title: str) -> None:
        super().__init__(
            cause,
            _('to do without that column, add --column "{title}=ignore"', title=title),
            _('to do without that column, ignore "{title}" under Columns', title=title),
        )


class PossiblePack(RowError):
    """A row's price may be for the amount in another column. Staff can say that the prices are for one unit."""

    def __init__(self, cause: str, title: str) -> None:
        if_for_one = _('if every price is for one piece or unit, add --column "{title}=ignore"', title=title)
        if_for_pack = _('if this one is for a pack, give the row the unit "pack"')
        super().__init__(cause, join_messages("; ", [if_for_one, if_for_pack]), if_for_pack)
        self.title = title


class UnknownUnit(RowError):
    """A row's unit is a word that is not known. Staff can say what it means."""

    def __init__(self, cause: str, word: str) -> None:
        super().__init__(cause, _('say what it is with --unit "{word}=UNIT", or on the staff screen', word=word))
        self.word = word


class MissingUnit(RowError):
    """Nothing says what a row's price is for. Staff can give one unit for the whole file."""

    def __init__(self) -> None:
        advice = _("give one for the whole file with --per, or on the staff screen")
        super().__init__(_("the unit is missing"), advice)


class CrossedOutRow(ValueError):
    """A row is hidden or struck out. That is no fault if another row gives the price of its code."""


def missing_cell_error(field_name: str) -> ValueError:
    cause = _("the {name} is missing", name=COLUMN_LABELS[field_name])
    return error_with_remedy(cause, _("fill it in, or delete the row"))


def missing_column_error(field_name: str) -> RowError:
    return RowError(
        _("this is a new product, and the file has no {name} column", name=COLUMN_LABELS[field_name]),
        _('add one, or name it with --column "HEADER={field}"', field=field_name),
        _("add one, or name it under Columns"),
    )
