"""The heads on the backbone's grid: what each learns from, its loss and its metrics."""
