"""Photos for training: which are held out, and how the others are varied."""
