"""From a sale to a 1-bit image."""
