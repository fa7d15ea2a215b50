"""The `scale` commands: watch, detect, decode, zero and tare."""

import math
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, command_group, format_count, note, print_json
from kiosk.errors import UserError

if TYPE_CHECKING:
    from hardware.scales.driver import ScaleDriver
    from hardware.scales.protocol import FrameParser
    from hardware.scales.reading import Ack, Reading
    from kiosk.selling.units import WeightUnit
    from kiosk.settings.schema import ScaleSettings

commands = command_group("The scale. Stop the kiosk first, as it holds the port.")

READ_CHUNK_BYTES = 65536
_ACK_AND_NAK = b"\x06\x15"  # these stand between a CAS scale's frames


class UnitChoice(StrEnum):
    """The values of --unit."""

    KG = "kg"
    LB = "lb"


PortOption = Annotated[str | None, typer.Option(help="A device, or socket://HOST:PORT. Default: the store's.")]
ProtocolOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="toledo8217, nci, mt-sics, cas, st-gs, st-gs-and, digi or dahua (experimental)."),
]
BaudOption = Annotated[int | None, typer.Option(help="Default: the store's, else the protocol's.")]
FramingOption = Annotated[str | None, typer.Option(help="Such as 7E1.")]
UnitOption = Annotated[UnitChoice | None, typer.Option(case_sensitive=False, help="For frames that carry no unit.")]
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
    from kiosk.files import report_full_disk
    from kiosk.runtime.supervisor import LogOnce
    from kiosk.setup.findings import explain_port_errors
    from kiosk.storage.user_files import refuse_store_path

    scale = _make_driver(
        folder,
        port=port,
        protocol=protocol,
        baud=baud,
        framing=framing,
        unit=unit.value if unit else None,
        decimals=decimals,
        omits_point=omits_point,
    )
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    log = LogOnce("Scale")
    last_shown = None
    with ExitStack() as stack, suppress(KeyboardInterrupt), explain_port_errors(scale.port):
        if record:
            refuse_store_path(record)
            if record.exists():  # a capture has no format to know it by, so no file is replaced
                raise UserError(f"{record} exists. Name a new file for the capture.")
            stack.enter_context(report_full_disk(record))
            capture = stack.enter_context(record.open("xb", buffering=0))
            scale.record = capture.write
        for event in scale.listen(lambda: time.monotonic() > deadline):
            if isinstance(event, Silence):
                log.report(scale.describe_silence(event))
                continue
            if as_json or event != last_shown:
                last_shown = event
                _print_frame(event, as_json)
                sys.stdout.flush()
            if mismatch := scale.describe_mismatch(event):
                log.report(mismatch)
    if last_shown is None:
        raise UserError("No reading came. `greengrocer scale detect` finds the protocol and the line settings.")


@commands.command()
def detect(
    device: Annotated[str | None, typer.Argument(metavar="[PORT]", help="The same as --port.")] = None,
    port: PortOption = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the protocol and line settings of the scale on a port. Leave its platter empty meanwhile."""
    from hardware.scales.detection import detect_scale
    from kiosk.devices import suggest_scale_settings
    from kiosk.setup.findings import explain_port_errors

    port = _make_driver(folder, port=device or port).port
    with explain_port_errors(port):
        detected = detect_scale(port, on_baud_rate=lambda baud: note(f"Trying {baud} baud"))
    if detected is None:
        raise UserError(
            f"No scale answers on {port}. Check that it is on, that its menu has a till or PC protocol chosen, "
            "that it weighs in kg, g or lb and not in 斤, and that the cable is the right kind: "
            "some scales need a null-modem cable."
        )
    reading = detected.reading
    settings = {"port": port} | suggest_scale_settings(detected)
    if as_json:
        print_json(settings | {"weight": reading.weight, "unit": reading.unit or settings["unit"]})
        return
    print(f"Found {detected.protocol.name} at {detected.line}. It says: {_describe_reading(reading)}")
    if reading.weight is None:
        print("It gave no weight, so the unit below is a guess.")
    print("Check that against its display, and put these lines under [scale] in settings.toml:\n")
    for name, value in settings.items():
        print(f"{name} = ", end="")
        print_json(value)  # for these values, JSON is valid TOML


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
    from hardware.scales.driver import PROTOCOLS
    from hardware.scales.protocol import FrameParser
    from hardware.scales.reading import DisplayFormat
    from kiosk.devices import make_scale
    from kiosk.selling.units import DISPLAY_DECIMALS

    name = protocol.lower()
    if name not in PROTOCOLS:
        raise UserError(f'"{protocol}" is not one of the protocols {", ".join(PROTOCOLS)}.')
    display: DisplayFormat | None = None
    if unit or decimals or omits_point:
        weight_unit: WeightUnit = "lb" if unit is UnitChoice.LB else "kg"
        display = DisplayFormat(weight_unit, decimals or DISPLAY_DECIMALS[weight_unit], omits_point)
    else:
        stored = _load_scale_settings(folder)
        if stored and stored.protocol == name:  # a capture of the store's own scale is read as the kiosk would
            display = make_scale(stored).display
    _print_capture(FrameParser(PROTOCOLS[name], display), capture, as_json)


def _print_capture(parser: "FrameParser", capture: Path | None, as_json: bool) -> None:
    """Print each frame as soon as it is read, and then a summary if any bytes could not be read."""
    valid = 0
    rejected = 0
    with open(capture or sys.stdin.fileno(), "rb", buffering=0) as file:  # noqa: PTH123
        while True:
            data = file.read(READ_CHUNK_BYTES)
            for frame in parser.feed(data):  # also the empty end, which may complete a frame
                if frame:
                    valid += 1
                    _print_frame(frame, as_json)
                else:
                    rejected += 1
            sys.stdout.flush()
            if not data:
                break

    is_cut_short = bool(parser.pending.strip(_ACK_AND_NAK))
    if valid and not rejected and not is_cut_short:
        return
    summary = f"{format_count(valid, 'frame')} read, {rejected:,} rejected"
    summary += ", and the last one is not complete." if is_cut_short else "."
    if not valid:
        summary += " Check the protocol and the scale's unit; weights without a point need --omits-point."
    note(summary)


@commands.command()
def zero(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Set the empty platter to zero."""
    _run_command(folder, as_json, lambda scale: scale.zero())


@commands.command()
def tare(
    weight: Annotated[str | None, typer.Option(help="Set this tare, such as 120g, without weighing it.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the scale's tare.")] = False,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Make what lies on the platter the scale's own tare."""
    if clear and weight:
        raise UserError("Give --weight or --clear, not both.")
    if clear:
        _run_command(folder, as_json, lambda scale: scale.clear_tare())
    elif weight:
        _run_command(folder, as_json, lambda scale: _preset_tare(scale, weight))
    else:
        _run_command(folder, as_json, lambda scale: scale.tare())


def _preset_tare(scale: "ScaleDriver", weight: str) -> "Reading":
    from kiosk.selling.units import parse_weight, to_display_weight

    unit: WeightUnit = "lb" if scale.display.unit == "lb" else "kg"
    amount = to_display_weight(*parse_weight(weight), unit)
    if amount is None:
        raise ValueError(f"give the tare in {unit}")
    return scale.preset_tare(amount, unit)


def _run_command(folder: Path | None, as_json: bool, command: "Callable[[ScaleDriver], Reading]") -> None:
    """Zero or tare the store's scale, and print the reading that follows."""
    from hardware.scales.driver import CommandFailure, ScaleCommandError
    from kiosk.setup.findings import explain_port_errors

    scale = _make_driver(folder)
    try:
        with explain_port_errors(scale.port):
            reading = command(scale)
    except ValueError as error:
        reason = str(error)
        if isinstance(error, ScaleCommandError) and error.failure is CommandFailure.UNSUPPORTED:
            reason = f"{scale.protocol.name} has no such command; use the scale's own key"
        raise UserError(f"That was not done: {reason}.") from None
    _print_frame(reading, as_json)


def _settings_file(folder: Path | None) -> Path:
    from kiosk.settings.file import store_folder
    from kiosk.storage.paths import StorePaths

    return StorePaths(store_folder(folder)).settings


def _load_scale_settings(folder: Path | None) -> "ScaleSettings | None":
    """Return the store's scale settings, or None if there is no store."""
    from kiosk.settings.file import load_settings

    file = _settings_file(folder)
    return load_settings(file).scale if file.exists() else None


def _make_driver(folder: Path | None, **options: object) -> "ScaleDriver":
    """Return a driver for the store's scale, as changed by the options. With a port named, no store is needed."""
    from kiosk.devices import make_scale
    from kiosk.settings.schema import ScaleSettings, validate_section
    from kiosk.setup.findings import describe_serial_ports

    stored = _load_scale_settings(folder) or ScaleSettings(unit="kg")
    given = {name: value for name, value in options.items() if value}
    inherited = {"port", "protocol", "unit", "decimals", "omits_point"}
    if given.get("protocol", stored.protocol) == stored.protocol:  # another protocol has its own usual line
        inherited |= {"baud", "framing"}
    settings = validate_section(ScaleSettings, stored.model_dump(include=inherited) | given, "The options have errors")
    if not settings.port:
        raise UserError(f"Name the scale's port with --port, or in {_settings_file(folder)}. {describe_serial_ports()}")
    return make_scale(settings)


def _print_frame(frame: "Reading | Ack", as_json: bool) -> None:
    from hardware.scales.reading import Ack, status_only

    if isinstance(frame, Ack):
        if as_json:
            print_json(_json_fields(status_only()) | {"result": "ack"})
        else:
            print("an answer to a command")
    elif as_json:
        print_json(_json_fields(frame) | {"result": "status" if frame.weight is None else "weight"})
    else:
        print(_describe_reading(frame))


def _json_fields(reading: "Reading") -> dict[str, object]:
    always = {"weight": reading.weight, "unit": reading.unit, "stable": reading.stable, "status": sorted(reading.flags)}
    optional = {"tare": reading.tare, "unit_price": reading.unit_price, "total": reading.total}
    return {**always, **{name: value for name, value in optional.items() if value is not None}}


def _describe_reading(reading: "Reading") -> str:
    parts = ["no weight" if reading.weight is None else f"{reading.weight:f} {reading.unit}"]
    if reading.stable:
        parts.append("stable")
    parts += [flag.replace("_", " ") for flag in sorted(reading.flags)]
    if reading.tare:
        parts.append(f"tare {reading.tare:f}")
    return ", ".join(parts)
