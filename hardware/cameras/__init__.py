"""Cameras, read constantly so that only the newest frame is ever seen."""
