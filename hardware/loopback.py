"""The cable of a simulated device: a TCP port on this machine."""

import select
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

# In seconds.
EXCHANGE_INTERVAL = 0.01
ACCEPT_INTERVAL = 0.1


class Loopback:
    """Serves one client at a time, on a thread of its own, until it is closed.

    Every few milliseconds it calls `exchange` with the bytes received, and sends what that returns.
    """

    host = "127.0.0.1"

    def __init__(self, exchange: Callable[[bytes], bytes]) -> None:
        self.plugged_in = True
        self._exchange = exchange
        self._listener = socket.create_server((self.host, 0))
        self.port: int = self._listener.getsockname()[1]
        self.url = f"socket://{self.host}:{self.port}"
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._accept_clients, name="simulator", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._listener.close()

    def _accept_clients(self) -> None:
        while not self._stop.is_set():
            if _is_readable(self._listener, ACCEPT_INTERVAL):
                with suppress(OSError):
                    client, _ = self._listener.accept()
                    with client:
                        self._serve(client)

    def _serve(self, client: socket.socket) -> None:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not self._stop.is_set():
            received = b""
            if _is_readable(client, EXCHANGE_INTERVAL):
                received = client.recv(65536)
                if not received:
                    return
            if self.plugged_in:  # a pulled serial cable gives no error, only silence
                client.sendall(self._exchange(received))


def _is_readable(connection: socket.socket, timeout: float) -> bool:
    readable, _, _ = select.select([connection], [], [], timeout)
    return bool(readable)
