"""From a feature to probabilities."""
