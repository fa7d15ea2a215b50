"""The parts that every screen is built of. They are made for fingers, and never read text as markup.

- `screen`: `Screen`, the base of a whole screen, which also makes it usable by keyboard.
- `buttons`: `Touchable`, `Button`, `ButtonStyle` and `Keyboard`.
- `display`: `Panel`, `Text`, `Picture`, `LiveView` and `IconBadge`.
- `scroller`: `Scroller`, a grid of any number of cells.
- `boxes`: the layout, which cuts rectangles. `theme`: colours and sizes.
- `text`, `images`: functions that draw.
"""
