"""Runs commands beside a real disk that is nearly full, which only they can see."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest


def on_small_disk(disk, megabytes, free_kilobytes, commands, prepare=(), environment=None):
    """Run `prepare`, fill the disk, and run each command. Return its status, its errors and the files it left."""
    disk.mkdir()
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && "$@"'
    own_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run([*own_disk, "true"], capture_output=True).returncode:
        pytest.skip("this machine lets no process mount a disk of its own")
    plan = json.dumps([disk, free_kilobytes, commands, prepare], default=str)
    done = subprocess.run(
        [*own_disk, sys.executable, __file__, plan],
        capture_output=True,
        text=True,
        env=os.environ | (environment or {}),
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def _run(command):
    return subprocess.run([sys.executable, "-m", "kiosk", *command], capture_output=True, text=True)


def _files(disk):
    return {str(path) for path in disk.rglob("*") if path.is_file() and path.suffix != ".lock"}


def _main(disk, free_kilobytes, commands, prepare):
    for command in prepare:
        _run(command).check_returncode()
    with Path(disk, "rubbish").open("wb", buffering=0) as rubbish:
        with suppress(OSError):
            while True:
                rubbish.write(bytes(2**20))
        rubbish.truncate(max(0, rubbish.tell() - 1024 * free_kilobytes))
    outcomes = []
    for command in commands:
        before = _files(Path(disk))
        done = _run(command)
        outcomes.append([done.returncode, done.stderr, sorted(_files(Path(disk)) - before)])
    print(json.dumps(outcomes))


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
