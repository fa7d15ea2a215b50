"""Money, pricing and the weighing state machine. No I/O."""
