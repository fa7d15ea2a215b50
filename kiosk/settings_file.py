"""Finds, reads and writes a store's settings.toml."""

import json
import os
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from importlib.resources import files
from pathlib import Path

from platformdirs import user_data_path

from kiosk.errors import UserError
from kiosk.files import PRIVATE, replacing
from kiosk.settings import Settings, validated

SETTINGS_FILE = "settings.toml"
# Not `restore`, which would also put the later sales aside.
_REMEDY = (
    "Copy settings.toml out of a backup, which is a zip file. Without a backup, make a store in another folder with "
    "`greengrocer init --store FOLDER`, and copy and edit its settings.toml."
)
REGIONS = {
    "cn": {"language": "zh", "second_language": "en", "locale": "zh_CN", "currency": "CNY", "code_page": "gb18030"},
    "eu": {"locale": "en_IE", "currency": "EUR"},
    "us": {"locale": "en_US", "currency": "USD", "unit": "lb", "barcode": "2IIIIIVPPPPC", "bag": "0.01 lb"},
}
_TEMPLATE_DEFAULTS = {
    "language": "en",
    "second_language": "",
    "code_page": "cp1252",
    "unit": "kg",
    "barcode": "23IIIIIPPPPPC",
    "bag": "2 g",
}


def first_settings(region: str, name: str) -> str:
    """The text of a new store's settings.toml."""
    from tzlocal import get_localzone_name

    values = _TEMPLATE_DEFAULTS | REGIONS[region] | {"name": name, "time_zone": get_localzone_name() or "UTC"}
    template = files("kiosk").joinpath("settings.template.toml").read_text("utf-8")
    return template.format_map({key: json.dumps(value, ensure_ascii=False) for key, value in values.items()})


def store_folder(chosen: Path | None, default: str = "store") -> Path:
    named = chosen or os.environ.get("GREENGROCER_STORE")
    return Path(named).expanduser().absolute() if named else user_data_path("greengrocer") / default


def load_settings(path: Path) -> Settings:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
    except FileNotFoundError:
        raise UserError(f"{path} is missing. {_REMEDY}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.\nIf it is damaged: {_REMEDY}") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}\nIf it is damaged: {_REMEDY}") from None
    try:
        return validated(Settings, values, f"{path} needs mending")
    except UserError as error:
        if values.get("label", {}) != {}:  # the last section that is required, so the file was not cut before it
            raise
        raise UserError(f"{error}\nIt may be empty or cut short. {_REMEDY}") from None


def changed_settings(path: Path, changes: Mapping[str, Mapping[str, object]]) -> tuple[Settings, str]:
    load_settings(path)
    return edited_settings(path.read_text("utf-8-sig"), changes)


def regional_settings(path: Path) -> dict[str, dict[str, object]]:
    """Those that are not about this machine."""
    values = tomllib.loads(path.read_text("utf-8-sig"))
    label = {name: value for name, value in values["label"].items() if name != "font"}
    return {
        "store": values["store"],
        "label": label,
        "scale": {name: values["scale"].get(name) for name in ("unit", "bag")},
    }


def edited_settings(text: str, changes: Mapping[str, Mapping[str, object]]) -> tuple[Settings, str]:
    """With their text, in which comments and order are kept. None removes a setting."""
    import tomlkit

    document = tomlkit.parse(text)
    for section, values in changes.items():
        table = document.setdefault(section, tomlkit.table())
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
    text = tomlkit.dumps(document)
    return validated(Settings, tomllib.loads(text, parse_float=Decimal), "That cannot be set"), text


def write_settings(path: Path, text: str) -> None:
    """For its owner alone, as it may hold a hub's password."""
    with replacing(path, PRIVATE) as draft:
        draft.write_text(text, "utf-8")
