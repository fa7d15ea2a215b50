"""The rules of selling: prices, barcodes and the weighing state machine. No I/O and no clock.

- `product.Product`, `units.Per`: what is sold, and by which unit.
- `pricing.price`: the one function that computes a total. `Rules` are the settings that it needs.
- `barcodes.Barcodes`: the digits that the till reads.
- `markdowns.Markdown`, `apply_markdowns`: lower prices for a part of the day.
- `machine.step`: every transition of `state.State`. Its inputs and outputs are in `events`.
- `view.view_of`: what the screen shows. `notices.Notice` lists the messages.
"""
