"""Photo in, ranking out, on ONNX Runtime and numpy."""
