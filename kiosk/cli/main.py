"""The entry point. A user's mistake ends in one message, with no traceback."""

import gc
import io
import logging
import sys

from kiosk.cli import backups, catalog, demo, hub, price_lists, recognition, sales, scale, selling, setup, training
from kiosk.cli.common import command_group, note
from kiosk.errors import UserError, describe_error
from models.errors import ModelError

app = command_group("Greengrocer, an open self-service produce scale. To try it: greengrocer demo")
for command in (
    demo.demo,
    setup.init,
    setup.pin,
    setup.doctor,
    setup.clock,
    selling.run,
    selling.office,
    selling.label,
    recognition.recognize,
    recognition.teach,
    recognition.forget,
    recognition.evaluate,
    recognition.similar,
    training.train,
    backups.backup,
    backups.restore,
    backups.take_over,
    hub.sync,
):
    app.command()(command)
catalog.commands.command("import")(price_lists.import_command)
catalog.commands.command("export")(price_lists.export_command)
app.add_typer(catalog.commands, name="catalog")
app.add_typer(recognition.doubtful, name="doubtful")
app.add_typer(training.model_commands, name="model")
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
        note(f"Error: {describe_error(error)}")
        sys.exit(1)
    finally:
        gc.freeze()  # spares the exit a collection too
