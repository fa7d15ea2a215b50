"""The shopper's screen. It draws a `View` and posts events, and holds no rule about weights or prices.

- `screen.ShopperScreen`: the whole screen, which decides the page that is shown.
- `bars`: the header above the page, and the buttons below it (`BarKey`).
- `tile`: a product's tile (`Tile`, `TileContent`, `draw_tile_picture`).
- `page.ShopperPage`: the base of the pages in `product_pages`, `input_pages` and `message_pages`.
"""
