"""Cables between the product and a mock device, which can be pulled and put back."""

import os
import pty
import select
import socket
import threading
import tty
from contextlib import suppress


class Cable:
    """Calls `exchange` every few milliseconds with the bytes received, and sends what it returns."""

    def __init__(self, exchange):
        self.exchange = exchange
        self.cut_after = None  # bytes of the next long message
        self.plug_in()

    def plug_in(self):
        self.stop = threading.Event()
        self.open()
        self.thread = threading.Thread(target=self.run)
        self.thread.start()

    def close(self):
        self.stop.set()
        self.thread.join()

    def carry(self, received):
        if self.cut_after is not None and len(received) > self.cut_after:
            self.exchange(received[: self.cut_after])
            self.cut_after = None
            raise ConnectionAbortedError
        return self.exchange(received)


class PtyCable(Cable):
    """A pseudo-terminal under a lasting name, as udev gives one to a serial port or a USB printer."""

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
                ready = select.select([self.master], [], [], 0.01)[0]
                with suppress(BlockingIOError):
                    os.write(self.master, self.carry(os.read(self.master, 65536) if ready else b""))
        self.path.unlink()
        os.close(self.master)
        os.close(self.slave)


class TcpCable(Cable):
    port = 0

    def open(self):
        self.listener = socket.create_server(("127.0.0.1", self.port))
        self.port = self.listener.getsockname()[1]

    def run(self):
        with suppress(ConnectionAbortedError), self.listener:
            while not self.stop.is_set():
                if select.select([self.listener], [], [], 0.01)[0]:
                    with suppress(ConnectionResetError, BrokenPipeError), self.listener.accept()[0] as client:
                        self.serve(client)

    def serve(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self.stop.is_set():
            received = b""
            if select.select([client], [], [], 0.01)[0] and not (received := client.recv(65536)):
                return
            client.sendall(self.carry(received))
