"""Mock cameras: a USB camera as OpenCV shows it, and a network camera on the wire."""

import re
import struct
import time

import cv2
import numpy as np

MANUAL_EXPOSURE = 1
AUTO_EXPOSURE = 3
AUTO_LEVEL = 120  # the brightness that automatic exposure aims at


class MockCapture:
    """Stands in for `cv2.VideoCapture`. Its picture is a noisy grey that follows the exposure and the light."""

    def __init__(self, forgets_format=False, misreports_exposure=False):
        self.forgets_format = forgets_format  # when its size is set
        self.misreports_exposure = misreports_exposure
        self.properties = {cv2.CAP_PROP_AUTO_EXPOSURE: MANUAL_EXPOSURE, cv2.CAP_PROP_EXPOSURE: 10}
        self.light = 1.0
        self.fault = None  # "black", "frozen" or "unplugged"
        self.last_frame = None
        self.decoded_frames = 0

    @property
    def is_automatic(self):
        return self.properties[cv2.CAP_PROP_AUTO_EXPOSURE] == AUTO_EXPOSURE

    def picture(self):
        if self.fault == "black":
            level = 3
        elif self.is_automatic:
            level = AUTO_LEVEL
        else:
            level = self.properties[cv2.CAP_PROP_EXPOSURE] * self.light
        noise = np.random.default_rng().integers(0, 3, (48, 64, 3))
        return (level + noise).astype(np.uint8)

    def isOpened(self):
        return True

    def release(self):
        pass

    def get(self, name):
        if name == cv2.CAP_PROP_EXPOSURE and self.is_automatic:
            return 40 if self.misreports_exposure else AUTO_LEVEL / self.light
        return self.properties.get(name, 0)

    def set(self, name, value):
        self.properties[name] = value
        if name == cv2.CAP_PROP_FRAME_WIDTH and self.forgets_format:
            self.properties[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"YUYV")

    def grab(self):
        time.sleep(0.02)
        return self.fault != "unplugged"

    def retrieve(self):
        if self.fault != "frozen":
            self.last_frame = self.picture()
        self.decoded_frames += 1
        return True, self.last_frame


class RtspCamera:
    """Sends a red picture as JPEG over RTP (RFC 2435), inside the RTSP connection."""

    DESCRIPTION = "v=0\r\ns=platter\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\na=control:picture\r\n"
    WIDTH = 64
    HEIGHT = 48
    QUALITY = 80

    def __init__(self):
        self.is_playing = False
        self.sequence = 0
        red = np.full((self.HEIGHT, self.WIDTH, 3), (0, 0, 255), np.uint8)
        _, jpeg = cv2.imencode(".jpg", red, [cv2.IMWRITE_JPEG_QUALITY, self.QUALITY])
        _, _, scan = jpeg.tobytes().partition(b"\xff\xda")
        header_length = int.from_bytes(scan[:2])
        self.scan_data = scan[header_length:]

    def exchange(self, received):
        if request := re.search(rb"([A-Z]+) rtsp:.*?CSeq: (\d+)", received, re.DOTALL):
            return self.reply(method=request[1], sequence=int(request[2]), over_tcp=b"RTP/AVP/TCP" in received)
        return self.next_packet() if self.is_playing else b""

    def reply(self, method, sequence, over_tcp):
        status = "200 OK"
        headers = f"CSeq: {sequence}\r\nSession: 1\r\n"
        body = ""
        if method == b"DESCRIBE":
            body = self.DESCRIPTION
        elif method == b"SETUP" and over_tcp:
            headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
        elif method == b"SETUP":
            status = "461 Unsupported Transport"
        elif method in (b"PLAY", b"TEARDOWN"):
            self.is_playing = method == b"PLAY"
        return f"RTSP/1.0 {status}\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()

    def next_packet(self):
        self.sequence += 1
        # Version 2; the marker bit and payload type 26; the sequence number, the timestamp and the source.
        rtp_header = struct.pack(">BBHII", 0x80, 0x80 | 26, self.sequence, self.sequence * 3000, 1)
        jpeg_header = struct.pack(">IBBBB", 0, 1, self.QUALITY, self.WIDTH // 8, self.HEIGHT // 8)
        packet = rtp_header + jpeg_header + self.scan_data
        return b"$\x00" + struct.pack(">H", len(packet)) + packet
