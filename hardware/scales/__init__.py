"""Serial scales: one file a wire protocol, with one driver for all of them.

    port -> driver -> session -> protocol.FrameParser -> a protocol's `decode` -> Reading

- `reading`: `Reading` and `Flag`, which are all that selling sees of a scale.
- `driver`: `ScaleDriver`, and `PROTOCOLS` by the names that settings use.
- `detection`: `detect_scale`, which finds an unknown scale's protocol and line settings.
- `protocol`: `ScaleProtocol`, which each protocol's file fills in, `ScaleCommand` and `FrameParser`.

Only `driver` and `detection` do I/O.
"""
