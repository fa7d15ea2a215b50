"""Serial scales: one file a protocol, one driver and one simulator for all."""
