"""An HTTP server on this machine, which tests make into a hub."""

import http.server
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, self.headers))
        status, headers, body = self.server.answer(self)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: self.server.cut_after])

    do_GET = do_POST = do_HEAD


class Server(http.server.ThreadingHTTPServer):
    """Serves `body` at every address, unless `answer` is overridden."""

    def __init__(self, body=b""):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.cut_after, self.takes_ranges = [], None, True
        self.body = body
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, request):
        if self.takes_ranges and (wanted := request.headers["Range"]):
            return 206, {}, self.body[int(wanted.removeprefix("bytes=")[:-1]) :]
        return 200, {}, self.body
