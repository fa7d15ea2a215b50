"""Runs the installed `greengrocer` command."""

import json
import os
import subprocess
import sys
from pathlib import Path


class Command:
    """The installed program, run as a user runs it."""

    program = Path(sys.executable).with_name("greengrocer")

    def __init__(self, folder):
        self.folder = folder
        self.store = folder / "商店 one"
        self.environment = os.environ | {"GREENGROCER_STORE": str(self.store), "XDG_DATA_HOME": str(folder / "data")}

    def __call__(self, *arguments, typed="", before=(program,)):
        command = [*before, *map(str, arguments)]
        done = subprocess.run(
            command, input=typed, capture_output=True, text=True, env=self.environment, cwd=self.folder, timeout=400
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        """Run a command that must succeed, and return the objects that it printed."""
        done = self(*arguments, "--json", **options)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def refusal(self, *arguments):
        """Run a command that must fail, and return its message."""
        done = self(*arguments)
        assert done.returncode != 0
        assert done.stdout == ""
        return done.stderr

    def init_with_products(self, rows, region="eu"):
        """Make a store, import rows of code,name,price,per, and return the import's result."""
        self.json("init", "--region", region)
        (self.folder / "list.csv").write_text("code,name,price,per\n" + "\n".join(rows))
        return self.json("catalog", "import", "list.csv")[0]
