"""The real kiosk on simulated devices."""
