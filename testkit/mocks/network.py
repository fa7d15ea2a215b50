"""A network between a scale and its hub, which can fail at any byte."""

import select
import socket
import threading
from contextlib import suppress


class Network:
    """A TCP proxy on `port` to the hub's port. Setting `cut_after` or `loses_answer_to` cuts one connection."""

    def __init__(self, hub_port):
        self.cut_after = None  # this many more bytes reach the hub
        self.loses_answer_to = None  # a request with these bytes reaches the hub, and its answer is lost
        self.cuts = 0
        self._hub_port = hub_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._peers = {}  # for each socket, the other one of its connection
        self._hub_sockets = set()
        self._cut_at_answer = set()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join()
        for connection in self._listener, *self._peers:
            connection.close()

    def _run(self):
        while not self._stop.is_set():
            readable, _, _ = select.select([self._listener, *self._peers], [], [], 0.01)
            for source in readable:
                if source is self._listener:
                    self._accept()
                elif source in self._peers and not self._forward(source):
                    self._disconnect(source)

    def _accept(self):
        scale, _ = self._listener.accept()
        try:
            hub = socket.create_connection(("127.0.0.1", self._hub_port))
        except OSError:
            scale.close()
            return
        self._peers[scale] = hub
        self._peers[hub] = scale
        self._hub_sockets.add(hub)
        for connection in scale, hub:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _disconnect(self, connection):
        peer = self._peers.pop(connection)
        del self._peers[peer]
        connection.close()
        peer.close()

    def _forward(self, source):
        """Pass on what has arrived. Return False if the connection is over."""
        target = self._peers[source]
        is_to_hub = target in self._hub_sockets
        with suppress(OSError):
            data = source.recv(65536)
            if source in self._cut_at_answer:
                self.cuts += 1
                return False
            if is_to_hub and self.loses_answer_to and self.loses_answer_to in data:
                self.loses_answer_to = None
                self._cut_at_answer.add(target)
            if is_to_hub and self.cut_after is not None:
                if len(data) > self.cut_after:
                    target.sendall(data[: self.cut_after])
                    self.cut_after = None
                    self.cuts += 1
                    return False
                self.cut_after -= len(data)
            target.sendall(data)
            return bool(data)
        return False
