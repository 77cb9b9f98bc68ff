"""A loopback stand-in for Hyperbolic's on-demand API, and for `ssh` to its machines."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "hyp-secret-key"
SSH = '#!/bin/sh\nfor command; do :; done\ncd "$(dirname "$0")" && exec sh -c "$command"\n'


class Hyperbolic:
    def __init__(self):
        self.rentals, self.cents, self.status = [], 150, "Running"
        self.faults = {}
        """For `rent` and `terminate`, the statuses to answer with. A 502 comes after the work is done."""
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def running(self):
        return [rental["id"] for rental in self.rentals if rental["status"] != "Terminated"]

    def add(self, label):
        ssh = [{"host": "127.0.0.1", "port": 22, "user": "ubuntu"}]
        rental = {"id": len(self.rentals) + 1, "label": label, "status": self.status}
        rental |= {"currentTerm": {"costPerHourCents": self.cents}, "providerData": {"sshNetworking": ssh}}
        self.rentals.append(rental)
        return {"id": rental["id"], "label": label}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, path, body):
        if path.endswith("rental-options"):
            offer = {"gpuType": "h100", "gpuCount": 1, "region": "eu", "machineType": "virtual-machine"}
            return 200, [offer | {"costPerHourCents": c, "enabled": c > 1} for c in (1, self.cents)]
        if body is None:
            return 200, self.rentals
        kind = "terminate" if path.endswith("terminate") else "rent"
        fault = (self.faults.get(kind) or [200]).pop(0)
        if fault not in (200, 502):
            return fault, {"error": f"refused {KEY}"}
        if kind == "rent":
            return fault, self.add(body["label"])
        self.rentals[body["rentalId"] - 1]["status"] = "Terminated"
        return fault, {}

    def _handler(self):
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                allowed = self.headers["Authorization"] == f"Bearer {KEY}"
                status, reply = answer(self.path, json.loads(body or "null")) if allowed else (401, {})
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        return Handler
