"""Cables between the product and a mock device. `close` pulls one out, and `plug_in` puts it back."""

import os
import pty
import select
import socket
import threading
import tty
from contextlib import suppress

POLL_INTERVAL = 0.01
MAX_READ_BYTES = 65536


def is_readable(file):
    readable, _, _ = select.select([file], [], [], POLL_INTERVAL)
    return bool(readable)


class Cable:
    """Calls `exchange` every few milliseconds with the bytes received, and sends what it returns.

    A subclass supplies `open`, and `run` for the cable's thread.
    """

    def __init__(self, exchange):
        self.exchange = exchange
        self.cut_after = None  # the cable breaks after this many bytes of the next message that is longer
        self.plug_in()

    def plug_in(self):
        self.stop = threading.Event()
        self.open()
        self.thread = threading.Thread(target=self.run)
        self.thread.start()

    def close(self):
        self.stop.set()
        self.thread.join()

    def deliver(self, received):
        """Give the bytes to the device, and return its reply."""
        if self.cut_after is not None and len(received) > self.cut_after:
            self.exchange(received[: self.cut_after])
            self.cut_after = None
            raise ConnectionAbortedError
        return self.exchange(received)


class PtyCable(Cable):
    """A pseudo-terminal under a fixed name, such as udev gives to a serial port or a USB printer."""

    def __init__(self, exchange, path):
        self.path = path
        super().__init__(exchange)

    def open(self):
        self.master, self.slave = pty.openpty()
        tty.setraw(self.slave)
        os.set_blocking(self.master, False)
        self.path.symlink_to(os.ttyname(self.slave))

    def run(self):
        with suppress(ConnectionAbortedError):
            while not self.stop.is_set():
                with suppress(BlockingIOError):
                    received = os.read(self.master, MAX_READ_BYTES) if is_readable(self.master) else b""
                    os.write(self.master, self.deliver(received))
        self.path.unlink()
        os.close(self.master)
        os.close(self.slave)


class TcpCable(Cable):
    """A TCP port on this machine, which serves one client at a time and keeps its number when it is replugged."""

    port = 0

    def open(self):
        self.listener = socket.create_server(("127.0.0.1", self.port))
        self.port = self.listener.getsockname()[1]

    def run(self):
        with suppress(ConnectionAbortedError), self.listener:
            while not self.stop.is_set():
                if is_readable(self.listener):
                    with suppress(ConnectionResetError, BrokenPipeError):
                        client, _ = self.listener.accept()
                        with client:
                            self.serve(client)

    def serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self.stop.is_set():
            received = b""
            if is_readable(client):
                received = client.recv(MAX_READ_BYTES)
                if not received:
                    return
            client.sendall(self.deliver(received))
