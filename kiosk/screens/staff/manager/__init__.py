"""The staff pages that only managers see. The home menu opens `dashboard`, `backups` and `scales`."""
