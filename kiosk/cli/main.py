"""The entry point. A user's mistake ends in one message, with no traceback."""

import gc
import io
import logging
import sys

from kiosk.cli import (
    backups,
    catalog,
    clock,
    demo,
    doctor,
    hub,
    learning,
    price_lists,
    sales,
    scale,
    selling,
    setup,
    similar,
    training,
    versions,
)
from kiosk.cli.common import command_group, note
from kiosk.errors import UserError, explain
from models.errors import ModelError

app = command_group("Greengrocer, an open self-service produce scale. To try it: greengrocer demo")
for command in (
    demo.demo,
    setup.init,
    setup.pin,
    doctor.doctor,
    clock.clock,
    selling.run,
    selling.office,
    selling.label,
    learning.recognize,
    learning.teach,
    learning.forget,
    learning.evaluate,
    similar.similar,
    training.train,
    backups.backup,
    backups.restore,
    backups.take_over,
    hub.sync,
):
    app.command()(command)
catalog.commands.command("import")(price_lists.import_)
catalog.commands.command()(price_lists.export)
app.add_typer(catalog.commands, name="catalog")
app.add_typer(learning.doubtful, name="doubtful")
app.add_typer(versions.commands, name="model")
app.add_typer(scale.commands, name="scale")
app.add_typer(sales.commands, name="sales")
app.add_typer(hub.commands, name="hub")


def main() -> None:
    """Run the `greengrocer` command."""
    gc.set_threshold(50_000)  # looking for garbage takes a fifth of the imports' time, and finds none
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    for package in ("kiosk", "hardware", "models", "training"):
        log = logging.getLogger(package)
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
        log.propagate = False
    try:
        app(prog_name="greengrocer")
    except (UserError, ModelError, OSError) as error:
        note(f"Error: {explain(error)}")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the exit a collection too
