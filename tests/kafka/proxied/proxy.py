"""A proxy on loopback that a broker advertises as its own address, so that tests can lose and alter its replies.

Each client id has its own tap, so one broker serves many cases at once.
"""

import contextlib
import socket
import struct
import threading
import uuid
from collections import Counter
from dataclasses import dataclass

from kafka.protocol.api_key import ApiKey

from tests.kafka.broker import local_cluster


class HangUp(Exception):
    """The connection is closed."""


class Silence(Exception):
    """The connection stays open, and nothing more passes."""


class Tap:
    """Counts one client's requests by kind. A subclass may delay, alter or lose what passes."""

    def __init__(self):
        self.client_id, self.seen, self._lock = f"tap-{uuid.uuid4().hex[:8]}", Counter(), threading.Lock()

    def count(self, kind, version):
        with self._lock:
            self.seen[kind] += 1
            return Request(kind, version, self.seen[kind])

    def on_request(self, request):
        pass

    def on_reply(self, request, reply):
        return reply


@dataclass(frozen=True)
class Request:
    kind: str
    version: int
    number: int  # among those of its kind, from 1


class Loss(Tap):
    """Loses the "request" or the "reply" of one kind and number."""

    def __init__(self, kind, number, lost="request", manner=HangUp):
        super().__init__()
        self.kind, self.number, self.lost, self.manner = kind, number, lost, manner
        self.has_happened = False

    def __str__(self):
        return f"{self.kind} {self.number}, {self.lost} lost by {self.manner.__name__}"

    def _pass(self, request, part):
        if (request.kind, request.number, part) == (self.kind, self.number, self.lost):
            self.has_happened = True
            raise self.manner

    def on_request(self, request):
        self._pass(request, "request")

    def on_reply(self, request, reply):
        self._pass(request, "reply")
        return reply


class HangUpOn(Tap):
    """Loses every request of one kind."""

    def __init__(self, kind):
        super().__init__()
        self.kind = kind

    def on_request(self, request):
        if request.kind == self.kind:
            raise HangUp


class Rewrite(Tap):
    """Has `change` alter the next `times` replies of one of kafka-python's response classes."""

    def __init__(self, response, change, times=float("inf")):
        super().__init__()
        self.response, self.change, self.times = response, change, times

    def on_reply(self, request, reply):
        if request.kind != ApiKey(self.response.API_KEY).name or self.times <= 0:
            return reply
        self.times -= 1
        # After the correlation id come tagged fields, of which there are none, in all but ApiVersions.
        has_tags = self.response.flexible_version_q(request.version) and request.kind != "ApiVersions"
        header, body = reply[: 4 + has_tags], reply[4 + has_tags :]
        decoded = self.response.decode(body, version=request.version)
        self.change(decoded)
        decoded._header = None  # the library leaves it unset, and `encode` looks at it
        return header + bytes(decoded.encode(version=request.version))


class Connection:
    def __init__(self, client, broker, taps):
        self.client, self.broker, self.taps = client, broker, taps
        self.awaited, self.is_silent = {}, False
        for source, target, examine in (client, broker, self._request), (broker, client, self._reply):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._relay, args=(source, target, examine), daemon=True).start()

    def _request(self, frame):
        key, version, correlation, length = struct.unpack_from(">hhih", frame)
        if tap := self.taps.get(frame[10 : 10 + length].decode(errors="replace")):
            request = tap.count(ApiKey(key).name, version)
            self.awaited[correlation] = tap, request
            tap.on_request(request)
        return frame

    def _reply(self, frame):
        tap, request = self.awaited.pop(int.from_bytes(frame[:4]), (None, None))
        return tap.on_reply(request, frame) if tap else frame

    def _relay(self, source, target, examine):
        with source, source.makefile("rb") as incoming:
            with contextlib.suppress(OSError, HangUp):
                while (size := int.from_bytes(incoming.read(4))) and len(
                    frame := incoming.read(size)
                ) == size:
                    try:
                        if not self.is_silent:
                            frame = examine(frame)
                            target.sendall(len(frame).to_bytes(4) + frame)
                    except Silence:
                        self.is_silent = True
            with contextlib.suppress(OSError):
                target.shutdown(socket.SHUT_RDWR)


class Proxy:
    def __init__(self, listener):
        self._listener, self._taps = listener, {}
        self.address = f"127.0.0.1:{listener.getsockname()[1]}"

    def add(self, tap):
        self._taps[tap.client_id] = tap
        return tap

    def serve(self, broker):
        host, port = broker.split(":")
        with contextlib.suppress(OSError):  # the listener, or the broker, has been shut down
            while client := self._listener.accept()[0]:
                Connection(client, socket.create_connection((host, int(port))), self._taps)


@contextlib.contextmanager
def proxied_broker(settings=None):
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        proxy = Proxy(listener)
        advertised = {"advertised.listeners": f"PLAINTEXT://{proxy.address}"}
        with local_cluster(settings=advertised | (settings or {})) as (broker, _):
            threading.Thread(target=proxy.serve, args=(broker,), daemon=True).start()
            try:
                yield proxy
            finally:
                with contextlib.suppress(OSError):
                    listener.shutdown(socket.SHUT_RDWR)
