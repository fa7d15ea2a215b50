"""The demo: the real kiosk in a demo store, on simulated devices. A real store never uses this package.

- `simulation`: `Simulation`, the simulated scale, printer and camera.
- `goods`: `DemoGoods`, which can be put on the platter, and the pictures that the camera then sees.
- `store`: `open_demo_store`; `sample_sales`: `add_sample_sales`.
- `window`: `DemoWindow`, for a person to play with; `shoppers`: `play_shoppers`, for a script.
"""
