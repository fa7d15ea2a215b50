"""Moved to members.py."""

from kiosk.hub.members import HubMonitor as HubMonitor
