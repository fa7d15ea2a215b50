"""The loop and the threads that feed it."""
