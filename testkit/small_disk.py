"""Run programs beside a small real disk, a tmpfs that only they can see."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from testkit.paths import ROOT


def run_python_with_disk(disk, megabytes, arguments, environment=None):
    """Run Python with a disk mounted at `disk`, and return the finished process. Skip the test if that is forbidden."""
    disk.mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && "$@"'
    with_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run([*with_disk, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no process mount a disk of its own")
    environment = os.environ | (environment or {})
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), str(ROOT)]))
    command = [*with_disk, sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def on_small_disk(disk, megabytes, free_kilobytes, commands, prepare=(), environment=None):
    """Run the `prepare` commands of greengrocer, nearly fill the disk, and run `commands`.

    Returns the exit status, the error output and the new files of each command.
    """
    plan = json.dumps([disk, free_kilobytes, commands, prepare], default=str)
    process = run_python_with_disk(disk, megabytes, ["-m", __name__, plan], environment)
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def fill_disk(filler, free_bytes=0):
    """Grow the file `filler` until only so much of its disk is free."""
    with filler.open("ab", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(max(0, file.tell() - free_bytes))


def _run_greengrocer(command):
    return subprocess.run([sys.executable, "-m", "kiosk", *command], capture_output=True, text=True)


def _list_files(disk):
    return {str(path) for path in Path(disk).rglob("*") if path.is_file() and path.suffix != ".lock"}


def _run_plan(disk, free_kilobytes, commands, prepare):
    for command in prepare:
        _run_greengrocer(command).check_returncode()
    fill_disk(Path(disk, "rubbish"), free_bytes=1024 * free_kilobytes)
    outcomes = []
    for command in commands:
        files_before = _list_files(disk)
        process = _run_greengrocer(command)
        outcomes.append([process.returncode, process.stderr, sorted(_list_files(disk) - files_before)])
    print(json.dumps(outcomes))


if __name__ == "__main__":
    _run_plan(*json.loads(sys.argv[1]))
