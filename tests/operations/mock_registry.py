"""The part of a Schema Registry's REST API that a reader uses, on loopback."""

import base64
import io
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import fastavro


def frame(id, payload):
    return b"\0" + id.to_bytes(4) + payload


def avro(schema, datum):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, datum)
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, self.path.partition("?")[0]
        registry.requests.append(path)
        if registry.outage:
            status, body = registry.outage, {"error_code": 50001, "message": "Error in the backend"}
        elif registry.authorization not in (None, self.headers["Authorization"]):
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        elif path in registry.pages:
            status, body = 200, registry.pages[path]
        else:
            status, body = 404, {"error_code": 40403 if path.startswith("/schemas/ids/") else 404}
        encoded = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(encoded)))
        self.end_headers()
        self.wfile.write(encoded)

    def log_message(self, *arguments):
        pass


class MockRegistry(ThreadingHTTPServer):
    def __init__(self, login=None, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.outage, self._ids = {}, [], None, 0
        self.authorization = login and "Basic " + base64.b64encode(login.encode()).decode()
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def add(self, schema, kind=None, subject=None, uses=()):
        """Returns its id. As in a real registry, Avro is the kind that goes unnamed."""
        self._ids += 1
        page = {"schema": json.dumps(schema)} | ({"schemaType": kind} if kind else {})
        if uses:
            page["references"] = [{"name": name, "subject": name, "version": 1} for name in uses]
        self.pages[f"/schemas/ids/{self._ids}"] = page
        if subject:
            self.pages[f"/subjects/{subject}/versions/1"] = page | {"subject": subject, "id": self._ids}
        return self._ids
