"""Scales, printers and cameras, each with a simulator. Knows nothing of selling."""
