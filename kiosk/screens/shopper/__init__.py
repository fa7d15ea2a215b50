"""The shopper's screen. It draws a `View` and posts events, and holds no rule about weights or prices.

- `screen.ShopperScreen`: the whole screen, which decides the page that is shown.
- `bars`: the header above the page, and the buttons below it (`BarKey`).
- `tile`: the tile of a product or a kind (`Tile`, `draw_tile_picture`). `tile_content` works out what it says.
- `page.ShopperPage`: the base of the pages in `product_pages`, `input_pages` and `message_pages`.
"""
