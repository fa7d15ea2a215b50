"""scale watch, detect, decode, zero and tare."""

import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, command_group, counted, note, print_json
from kiosk.errors import UserError
from kiosk.files import naming_full_disk, refuse_store_path

if TYPE_CHECKING:
    from hardware.scales.driver import ScaleDriver
    from hardware.scales.reading import Ack, Display, Reading
    from kiosk.selling.units import WeightUnit

commands = command_group("The scale. Stop the kiosk first, as it holds the port.")


class Unit(StrEnum):
    KG = "kg"
    LB = "lb"


PortOption = Annotated[str | None, typer.Option(help="A device, or socket://HOST:PORT. Default: the store's.")]
ProtocolOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="toledo8217, nci, mt-sics, cas, st-gs, st-gs-and, digi or dahua (experimental)."),
]
BaudOption = Annotated[int | None, typer.Option(help="Default: the store's, else the protocol's.")]
FramingOption = Annotated[str | None, typer.Option(help="Such as 7E1.")]
UnitOption = Annotated[Unit | None, typer.Option(case_sensitive=False, help="For frames that carry no unit.")]
DecimalsOption = Annotated[int | None, typer.Option(min=1, max=4, help="For such frames. Default: 3 for kg, 2 for lb.")]
PointOption = Annotated[bool, typer.Option("--omits-point", help="Such frames have no decimal point.")]


@commands.command()
def watch(
    port: PortOption = None,
    protocol: ProtocolOption = None,
    baud: BaudOption = None,
    framing: FramingOption = None,
    unit: UnitOption = None,
    decimals: DecimalsOption = None,
    omits_point: PointOption = False,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the bytes, for `scale decode`.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long. Default: at Ctrl-C.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the readings as the kiosk gets them."""
    from hardware.scales.driver import Silence
    from kiosk.doctor.ports import explained
    from kiosk.runtime.supervisor import LogOnce

    chosen = {"baud": baud, "framing": framing, "unit": unit and unit.value, "decimals": decimals}
    scale = _scale(folder, port=port, protocol=protocol, omits_point=omits_point, **chosen)
    end = time.monotonic() + (float("inf") if seconds is None else seconds)
    complaints, last = LogOnce("Scale"), None
    with ExitStack() as stack, suppress(KeyboardInterrupt), explained(scale.port):
        if record:
            refuse_store_path(record)
            if record.exists():  # a capture has no format to know it by, so none is replaced
                raise UserError(f"{record} exists. Name a new file for the capture.")
            stack.enter_context(naming_full_disk(record))
            scale.record = stack.enter_context(record.open("xb", buffering=0)).write
        for heard in scale.listen(lambda: time.monotonic() > end):
            if isinstance(heard, Silence):
                complaints.report(scale.describe(heard))
                continue
            if as_json or heard != last:
                _show(last := heard, as_json)
                sys.stdout.flush()
            if disagreement := scale.disagreement(heard):
                complaints.report(disagreement)
    if last is None:
        raise UserError("No reading came. `greengrocer scale detect` finds the protocol and the line settings.")


@commands.command()
def detect(
    device: Annotated[str | None, typer.Argument(metavar="[PORT]", help="The same as --port.")] = None,
    port: PortOption = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the protocol and line settings of the scale on a port. Leave its platter empty meanwhile."""
    from hardware.scales import detection
    from kiosk.doctor.ports import explained, settings_for

    port = _scale(folder, port=device or port).port
    with explained(port):
        found = detection.detect(port, trying=lambda baud: note(f"Trying {baud} baud"))
    if found is None:
        raise UserError(
            f"No scale answers on {port}. See that it is on, that its menu has a till or PC protocol chosen, "
            "that it weighs in kg, g or lb and not in 斤, and that the cable is the right kind: "
            "some scales need a null-modem cable."
        )
    settings = {"port": port} | settings_for(found)
    if as_json:
        print_json(settings | {"weight": found.reading.weight, "unit": found.reading.unit or settings["unit"]})
        return
    print(f"Found {found.protocol.name} at {found.line}. It says: {_in_words(found.reading)}")
    if found.reading.weight is None:
        print("It gave no weight, so the unit below is a guess.")
    print("Check that against its display, and put these lines under [scale] in settings.toml:\n")
    for name, value in settings.items():
        print(f"{name} = ", end="")
        print_json(value)


@commands.command()
def decode(
    protocol: Annotated[str, typer.Option(metavar="NAME", help="As for `scale watch`.")],
    capture: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Default: standard input.")] = None,
    unit: UnitOption = None,
    decimals: DecimalsOption = None,
    omits_point: PointOption = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each frame of a capture as it stands, without waiting for a second one to confirm it."""
    from hardware.scales.parser import Parser
    from hardware.scales.protocols import PROTOCOLS
    from hardware.scales.reading import Display
    from kiosk.selling.units import DISPLAY_DECIMALS

    if protocol.lower() not in PROTOCOLS:
        raise UserError(f'"{protocol}" is not one of the protocols {", ".join(PROTOCOLS)}.')
    name: WeightUnit = "lb" if unit is Unit.LB else "kg"
    display = Display(name, decimals or DISPLAY_DECIMALS[name], omits_point)
    parser = Parser(
        PROTOCOLS[protocol.lower()], display if unit or decimals or omits_point else _display(folder, protocol)
    )
    sound = rejected = 0
    with open(capture or sys.stdin.fileno(), "rb", buffering=0) as file:  # noqa: PTH123
        data = b"start"
        while data:
            for frame in parser.feed(data := file.read(65536)):
                sound, rejected = sound + bool(frame), rejected + (not frame)
                if frame:
                    _show(frame, as_json)
            sys.stdout.flush()
    unfinished = ", and the last one is not complete" if parser.pending.strip(b"\x06\x15") else ""
    if rejected or unfinished or not sound:
        advice = " Check the protocol and the scale's unit; weights without a point need --omits-point." * (not sound)
        note(f"{counted(sound, 'frame')} read, {rejected:,} rejected{unfinished}.{advice}")


def _display(folder: Path | None, protocol: str) -> "Display | None":
    """As the kiosk would read a capture of the store's own scale."""
    from kiosk.devices import scale_from
    from kiosk.settings_file import SETTINGS_FILE, load_settings, store_folder

    stored = load_settings(file).scale if (file := store_folder(folder) / SETTINGS_FILE).exists() else None
    return scale_from(stored).display if stored and stored.protocol == protocol.lower() else None


@commands.command()
def zero(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Set the empty platter to zero."""
    from hardware.scales.orders import set_zero

    _carry_out(folder, as_json, set_zero)


@commands.command()
def tare(
    weight: Annotated[str | None, typer.Option(help="Set this tare, such as 120g, without weighing it.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the scale's tare.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make what lies on the platter the scale's own tare."""
    from hardware.scales import orders
    from kiosk.selling.units import as_shown, parse_weight

    def preset(scale: "ScaleDriver") -> "Reading":
        unit: WeightUnit = "lb" if scale.display.unit == "lb" else "kg"
        if (amount := as_shown(*parse_weight(weight or ""), unit)) is None:
            raise ValueError(f"give the tare in {unit}")
        return orders.preset_tare(scale, amount, unit)

    if clear and weight:
        raise UserError("Give --weight or --clear, not both.")
    _carry_out(folder, as_json, orders.clear_tare if clear else preset if weight else orders.take_tare)


def _carry_out(folder: Path | None, as_json: bool, order: "Callable[[ScaleDriver], Reading]") -> None:
    from kiosk.doctor.ports import explained

    scale = _scale(folder)
    try:
        with explained(scale.port):
            _show(order(scale), as_json)
    except ValueError as error:
        raise UserError(f"That was not done: {error}.") from None


def _scale(folder: Path | None, **options: object) -> "ScaleDriver":
    """The store's scale, changed by the options. With a port named, no store is needed."""
    from kiosk.devices import scale_from
    from kiosk.doctor.ports import serial_ports
    from kiosk.settings import ScaleSettings, validated
    from kiosk.settings_file import SETTINGS_FILE, load_settings, store_folder

    file, given = store_folder(folder) / SETTINGS_FILE, {name: value for name, value in options.items() if value}
    stored = load_settings(file).scale if file.exists() else ScaleSettings(unit="kg")
    kept = {"port", "protocol", "unit", "decimals", "omits_point"}
    if given.get("protocol", stored.protocol) == stored.protocol:
        kept |= {"baud", "framing"}
    settings = validated(ScaleSettings, stored.model_dump(include=kept) | given, "The options need mending")
    if not settings.port:
        raise UserError(f"Name the scale's port with --port, or in {file}. {serial_ports()}")
    return scale_from(settings)


def _show(frame: "Reading | Ack", as_json: bool) -> None:
    from hardware.scales.reading import Ack, status

    reading = status(None) if isinstance(frame, Ack) else frame
    if not as_json:
        print("an answer to a command" if isinstance(frame, Ack) else _in_words(reading))
        return
    result = "ack" if isinstance(frame, Ack) else "status" if reading.weight is None else "weight"
    fields = {"weight": reading.weight, "unit": reading.unit, "stable": reading.stable, "status": sorted(reading.flags)}
    extras = {name: value for name in ("tare", "unit_price", "total") if (value := getattr(reading, name)) is not None}
    print_json(fields | extras | {"result": result})


def _in_words(reading: "Reading") -> str:
    weight = "no weight" if reading.weight is None else f"{reading.weight:f} {reading.unit}"
    states = ["stable"] * bool(reading.stable) + [flag.replace("_", " ") for flag in sorted(reading.flags)]
    return ", ".join([weight, *states, *([f"tare {reading.tare:f}"] if reading.tare else [])])
