"""Sample data, mock devices and drivers that the tests and the benchmarks share. It is not installed."""
