"""Moved to figures.py."""

from kiosk.reports.figures import SalesSource as SalesSource
from kiosk.reports.figures import ScaleInfo as ScaleInfo
from kiosk.reports.figures import scale_info as scale_info
