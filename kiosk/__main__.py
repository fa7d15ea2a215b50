"""`python -m kiosk` is `greengrocer`, for torchrun and for the training that staff start."""

from kiosk.cli.main import main

main()
