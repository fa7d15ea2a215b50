"""The greengrocer command. Commands import what they need late, to start quickly."""
