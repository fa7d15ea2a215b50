"""Label printers. A label arrives as a 1-bit image."""
