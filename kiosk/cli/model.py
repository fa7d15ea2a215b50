"""The `model` commands, which are now in `kiosk.cli.training`."""

from kiosk.cli.training import model_commands as commands

__all__ = ["commands"]
