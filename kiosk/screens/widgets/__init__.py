"""The parts that every screen is built of. They are made for fingers, and text in them is only ever text."""
