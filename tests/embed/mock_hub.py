"""A hub on loopback, which keeps its large files in a store on another port."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COMMIT = "c0" * 20


class Server(ThreadingHTTPServer):
    """`answer(method, path)` gives the status, the headers and the body."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.paths = []
        self.tokens = set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """The client hangs up on answers that it refuses."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.tokens.add(self.headers["Authorization"])
        status, headers, body = self.server.answer(self.command, self.path)
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def hub_answer(files, store):
    def answer(_, path):
        name = path.split("/", 5)[-1]
        if name not in files:
            return 404, {}, b"Entry not found"
        if name.endswith(".onnx"):
            digest = hashlib.sha256(files[name]).hexdigest()
            linked = {"X-Linked-Etag": f'"{digest}"', "X-Linked-Size": len(files[name])}
            return 302, linked | {"Location": f"{store.url}/{name}"}, b"Found"
        if "/resolve/" in path:
            return 307, {"Location": path.replace("/resolve/", "/cached/")}, b"Moved"
        return 200, {"X-Repo-Commit": COMMIT}, files[name]

    return answer
