"""The network that turns a picture into a feature."""
