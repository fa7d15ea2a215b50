"""Read price lists for tests, as an import that is all or nothing does."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from kiosk.catalog.lists.layout import Answers
from kiosk.catalog.lists.price_list import ImportOptions, PriceList
from kiosk.settings.file import edit_settings_file, new_settings_text


@cache
def settings_of(region, barcode=None):
    """Return a new store's settings for a region, perhaps with another barcode layout."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "settings.toml")
        file.write_text(new_settings_text(region, "Shop"))
        return edit_settings_file(file, {"label": {"barcode": barcode}} if barcode else {})[0]


def read_list(content, region="eu", present=(), withdraw=False, barcode=None, **answers):
    """Return what a list in text or bytes changes among the `present` products. Raise UserError if any row is bad."""
    data = content if isinstance(content, bytes) else content.encode()
    price_list = PriceList(
        Path("list.csv"), settings_of(region, barcode), Answers(**answers), overrides_units=True, data=data
    )
    changes = price_list.compare(list(present), ImportOptions(replace_all=withdraw))
    if changes.problems:
        raise price_list.build_refusal(changes)
    return changes


def brief(products):
    """Return each product as a line such as "4011 Bananas 1.99/kg"."""
    return [f"{new.code} {new.name} {new.price}/{new.piece or new.per}" for new in products]
