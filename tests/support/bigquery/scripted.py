"""A server on loopback for what no emulator does: billing, rate limits, lost answers, sign-in.

It passes each request on to the emulator, unless a rule that a test has set says otherwise.
"""

import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import requests

# What a rule gives to close the connection with no answer.
HANG_UP = object()
_LABEL = re.compile(r"[a-z0-9_-]{0,63}")
_TEMPORARY_TABLE = re.compile(r"create (or replace )?temp(orary)? table", re.IGNORECASE)


@dataclass
class Request:
    method: str
    path: str
    params: dict
    headers: dict
    content: bytes
    # Sends it to the emulator, and gives the status and the JSON of the answer.
    forward: Callable

    @property
    def body(self):
        return json.loads(self.content) if self.content.startswith(b"{") else {}

    @property
    def configuration(self):
        return self.body.get("configuration", {})

    @property
    def sql(self):
        return self.configuration.get("query", {}).get("query", "")

    @property
    def kind(self):
        """The API's name for the method, or `dry run`."""
        if self.path.endswith("/jobs"):
            return "dry run" if self.configuration.get("dryRun") else "jobs.insert"
        for pattern, name in {
            r"/queries/": "jobs.getQueryResults",
            r"/cancel$": "jobs.cancel",
            r"/jobs/": "jobs.get",
            r"/data$": "tabledata.list",
            r"/tables$": "tables.list",
            r"/tables/": f"tables.{self.method.lower()}",
            r"/datasets": f"datasets.{self.method.lower()}",
        }.items():
            if re.search(pattern, self.path):
                return name
        return self.path


def refusal(status, reason, message="Made-up trouble"):
    problem = {"reason": reason, "message": message}
    return status, {"error": {"code": status, "message": message, "errors": [problem]}}


def job_answer(request, state="DONE", reason=None, **statistics):
    """The answer to a jobs.insert that never reaches the emulator."""
    failure = {"errorResult": {"reason": reason, "message": f"Made-up {reason}"}} if reason else {}
    return 200, request.body | {"status": {"state": state} | failure, "statistics": statistics}


class Scripted:
    def __init__(self, emulator):
        self.requests = []
        self._emulator = emulator
        self._rules = []

    def __enter__(self):
        scripted = self

        class Handler(BaseHTTPRequestHandler):
            def handle_any(self):
                scripted._serve(self)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = handle_any  # noqa: N815

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def on(self, kind, answer, *, times=float("inf"), sql=""):
        """`answer` is a status and a body, or HANG_UP, or a function of the request for either."""
        self._rules.append([kind, sql, answer, times])

    def bill(self, sizes):
        """A query processes the sum of the sizes whose keys it holds, within its own limit."""
        processed = {}

        def insert(request):
            count = sum(size for text, size in sizes.items() if text in request.sql)
            limit = request.configuration.get("query", {}).get("maximumBytesBilled")
            if limit and count > int(limit) and request.kind != "dry run":
                return job_answer(request, reason="bytesBilledLimitExceeded")
            status, job = request.forward()
            if status == 200:
                processed[job["jobReference"].get("jobId")] = said = str(count)
                job["statistics"]["totalBytesProcessed"] = said
                job["statistics"].get("query", {})["totalBytesProcessed"] = said
            return status, job

        def results(request):
            status, page = request.forward()
            return status, page | {"totalBytesProcessed": processed[request.path.split("/")[-1]]}

        self.on("dry run", insert)
        self.on("jobs.insert", insert)
        self.on("jobs.getQueryResults", results)

    def sent(self, kind):
        return [request for request in self.requests if request.kind == kind]

    def _serve(self, handler):
        content = handler.rfile.read(int(handler.headers.get("content-length", 0)))

        def forward():
            kind = {"content-type": handler.headers.get("content-type", "")}
            url = self._emulator.endpoint + handler.path
            answer = requests.request(handler.command, url, data=content, headers=kind, timeout=60)
            return answer.status_code, answer.json() if answer.content else {}

        url = urlsplit(handler.path)
        params, headers = dict(parse_qsl(url.query)), handler.headers
        request = Request(handler.command, url.path, params, headers, content, forward)
        self.requests.append(request)
        if (answer := self._answer(request)) is HANG_UP:
            return
        status, body = answer
        is_text = isinstance(body, str)
        payload = b"" if status == 204 else (body if is_text else json.dumps(body)).encode()
        try:
            handler.send_response(status)
            handler.send_header("content-type", "text/html" if is_text else "application/json")
            handler.send_header("content-length", str(len(payload)))
            handler.end_headers()
            handler.wfile.write(payload)
        except ConnectionError:  # the client has given up
            pass

    def _answer(self, request):
        labels = request.configuration.get("labels", {})
        for name, value in labels.items():
            if not (name[:1].isalpha() and _LABEL.fullmatch(name) and _LABEL.fullmatch(value)):
                return refusal(400, "invalid", f"Label {name} breaks the rules")
        if request.kind == "dry run" and _TEMPORARY_TABLE.search(request.sql):
            return refusal(400, "invalid", "Dry runs of CREATE TEMP TABLE are not supported")
        for rule in reversed(self._rules):  # the latest comes first
            kind, sql, answer, times = rule
            if kind == request.kind and sql in request.sql and times:
                rule[-1] -= 1
                return answer(request) if callable(answer) else answer
        return request.forward()
