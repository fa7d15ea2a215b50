"""The cable of a simulated device: a TCP port on this machine that serves one client at a time."""

import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

TURN = 0.01


class Loopback:
    """Calls `exchange` every few milliseconds with the bytes received, and sends what it returns."""

    host = "127.0.0.1"

    def __init__(self, exchange: Callable[[bytes], bytes]) -> None:
        self.plugged_in = True
        self._exchange = exchange
        self._listener = socket.create_server((self.host, 0))
        self.port: int = self._listener.getsockname()[1]
        self.url = f"socket://{self.host}:{self.port}"
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._accept, name="simulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._listener.close()

    def _accept(self) -> None:
        while not self._stop.is_set():
            if select.select([self._listener], [], [], 0.1)[0]:
                with suppress(OSError), self._listener.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._serve(client)

    def _serve(self, client: socket.socket) -> None:
        while not self._stop.is_set():
            received = b""
            if select.select([client], [], [], TURN)[0] and not (received := client.recv(65536)):
                return
            # A pulled serial cable gives no error, only silence.
            if self.plugged_in:
                client.sendall(self._exchange(received))
