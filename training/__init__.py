"""Retrains the backbone with torch. A kiosk reaches it only when someone trains."""
