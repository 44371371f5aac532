"""/metrics, /healthz and /readyz, on threads of their own."""

import socket
import socketserver
import sys
import threading
from typing import Any

from prometheus_client import MetricsHandler, disable_created_metrics

from streamnb.consumers.monitoring.metrics import Metrics
from streamnb.errors import BadSetting


class Handler(MetricsHandler):
    server: Endpoint
    timeout = 10

    def do_GET(self) -> None:
        metrics, path = self.server.metrics, self.path.partition("?")[0]
        if path == "/metrics":
            self.registry = metrics.registry
            with self.server.scraping:
                super().do_GET()
        elif path not in ("/healthz", "/readyz"):
            self._answer(404, "try /metrics, /healthz or /readyz")
        elif not metrics.is_alive:
            self._answer(503, "the loop is stuck")
        elif path == "/readyz" and not metrics.statistics.is_ready:
            self._answer(503, "connecting, restoring the model or joining the group")
        else:
            self._answer(200, "ok")

    def _answer(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(text) + 1))
        self.end_headers()
        self.wfile.write(f"{text}\n".encode())

    def version_string(self) -> str:
        return "streamnb"


class Endpoint(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 64

    def __init__(self, host: str, port: int, metrics: Metrics) -> None:
        self.metrics, self.scraping = metrics, threading.Lock()
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self._host = f"[{host}]" if ":" in host else host
        disable_created_metrics()
        try:
            super().__init__((host, port), Handler)
        except OSError as error:
            raise BadSetting(f"--metrics cannot listen on {self._host}:{port}: {error.strerror}") from None

    def start(self) -> str:
        """Returns its address."""
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return f"http://{self._host}:{self.server_address[1]}"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # a client that hangs up is no news
            super().handle_error(request, client_address)
