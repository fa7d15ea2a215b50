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
from kiosk.messages import _, join_messages
from kiosk.settings.regions import INIT_REGIONS
from kiosk.settings.schema import Settings, validate_section
from models.files import PRIVATE, atomic_write

# Not `restore`, which would also put the later sales aside.
_REMEDY = _(
    "Copy settings.toml out of a backup, which is a zip file. Without a backup, make a store in another folder with "
    "`greengrocer init --store FOLDER`, and copy and edit its settings.toml."
)
_IF_DAMAGED = _("If it is damaged: {remedy}", remedy=_REMEDY)


def new_settings_text(region: str, name: str) -> str:
    """Return the text of a new store's settings.toml."""
    from tzlocal import get_localzone_name

    defaults = INIT_REGIONS[region]
    values = defaults.store_settings | defaults.scale_settings
    values |= {"barcode": defaults.barcode, "name": name, "time_zone": get_localzone_name() or "UTC"}
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in values.items()}  # valid in TOML too
    template = files("kiosk.settings").joinpath("template.toml").read_text("utf-8")
    return template.format_map(quoted)


def store_folder(chosen: Path | None, default: str = "store") -> Path:
    """Return the folder that the user chose, else $GREENGROCER_STORE, else `default` in the user's data folder."""
    named = chosen or os.environ.get("GREENGROCER_STORE")
    return Path(named).expanduser().absolute() if named else user_data_path("greengrocer") / default


def load_settings(path: Path) -> Settings:
    """Read and validate a settings file. Any fault raises a UserError with the remedy."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"), parse_float=Decimal)
    except FileNotFoundError:
        raise UserError(_("{path} is missing. {remedy}", path=path, remedy=_REMEDY)) from None
    except IsADirectoryError:
        cause = _("{path} is a folder, and should be a file. Move the folder away.", path=path)
        raise UserError(join_messages(" ", [cause, _REMEDY])) from None
    except UnicodeDecodeError:
        cause = _("{path} is not UTF-8 text. Save it again as UTF-8.", path=path)
        raise UserError(join_messages("\n", [cause, _IF_DAMAGED])) from None
    except tomllib.TOMLDecodeError as error:
        cause = _("{path} is not valid TOML: {cause}", path=path, cause=str(error))
        raise UserError(join_messages("\n", [cause, _IF_DAMAGED])) from None
    try:
        return validate_section(Settings, values, _("{path} has errors", path=path))
    except UserError as error:
        if values.get("label", {}) != {}:  # the last section that is required, so the file was not cut before it
            raise
        advice = _("It may be empty or cut short. {remedy}", remedy=_REMEDY)
        raise UserError(join_messages("\n", [str(error), advice])) from None


def edit_settings_file(path: Path, changes: Mapping[str, Mapping[str, object]]) -> tuple[Settings, str]:
    """Return a file's settings and text as they would be after the changes. Nothing is written."""
    load_settings(path)  # a file that is already invalid is reported as such
    return edit_settings_text(path.read_text("utf-8-sig"), changes)


def read_branch_settings(path: Path) -> dict[str, dict[str, object]]:
    """Return the settings that all scales of a branch have in common, by section."""
    values = tomllib.loads(path.read_text("utf-8-sig"))
    label = {name: value for name, value in values["label"].items() if name != "font"}
    return {
        "store": values["store"],
        "label": label,
        "scale": {name: values["scale"].get(name) for name in ("unit", "bag")},
    }


def edit_settings_text(text: str, changes: Mapping[str, Mapping[str, object]]) -> tuple[Settings, str]:
    """Return the settings and their text after the changes. Comments and order are kept, and None removes a setting."""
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
    settings = validate_section(Settings, tomllib.loads(text, parse_float=Decimal), _("That cannot be set"))
    return settings, text


def write_settings(path: Path, text: str) -> None:
    """Write a settings file that only its owner can read, as it may hold a hub's password."""
    with atomic_write(path, PRIVATE) as draft:
        draft.write_text(text, "utf-8")
