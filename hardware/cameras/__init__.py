"""Cameras, which are read constantly so that only the newest frame is ever used.

- `camera`: `Camera`, which reads a source on its own thread, and `Frame`.
- `source`: `Pixels`, the `FrameSource` interface, and `CameraError`.
- `opencv_source`: `open_source`, for a USB camera, a network stream or a video file.
"""
