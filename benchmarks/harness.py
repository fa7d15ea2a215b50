"""What the benchmarks share: their command line, and how they print their figures."""

import argparse
import platform
import re
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles

from models.backbone import CORES

Rows = Iterator[tuple[str, str]]  # a title and a figure for each row of a table
Section = Callable[[Path, Path], Rows]  # takes the data folder and a scratch folder


def data_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser whose one argument is the data folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds grocery/, and perhaps bags/ and plate/")
    return parser


def run_sections(description: str | None, sections: dict[Section, str]) -> None:
    """Print the rows of each section as one table. A section is skipped if the data subfolder it needs is missing."""
    parser = data_parser(description)
    parser.add_argument("--only", nargs="+", choices=[section.__name__ for section in sections])
    arguments = parser.parse_args()
    print(f"{describe_machine()}, {datetime.now(UTC):%Y-%m-%d}\n| | Measured |\n|---|---|")
    for section, needed_folder in sections.items():
        is_chosen = not arguments.only or section.__name__ in arguments.only
        if is_chosen and (arguments.data / needed_folder).is_dir():
            with tempfile.TemporaryDirectory() as scratch:
                for title, figure in section(arguments.data.resolve(), Path(scratch)):
                    print(f"| {title} | {figure} |", flush=True)


def describe_machine() -> str:
    """Return this machine's cores and processor, and whether it has the int8 instructions."""
    cpu_info = Path("/proc/cpuinfo").read_text()
    match = re.search(r"model name\s*: (.*)", cpu_info)
    processor = match[1] if match else platform.machine()
    vnni = "with" if "vnni" in cpu_info else "without"
    return f"{CORES} cores of {processor}, {vnni} VNNI"


def median_and_p95(seconds: list[float]) -> str:
    p95 = quantiles(seconds, n=20)[-1]
    return f"{1000 * median(seconds):.0f} / {1000 * p95:.0f} ms"


def percent(*shares: float) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in shares)


def top1_and_top4(*evaluations: dict) -> str:
    """Return top-1 and top-4 accuracy over all the photos of these results of `evaluate`."""
    photos = sum(evaluation["photos"] for evaluation in evaluations)

    def accuracy(key: str) -> float:
        return sum(evaluation[key] * evaluation["photos"] for evaluation in evaluations) / photos

    return percent(accuracy("top1"), accuracy("top4"))
