"""Places that packages come from: a hub on loopback, and git repositories on disk."""

import base64
import io
import json
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml


def package_files(name, version="1.0.0", needs=(), **settings):
    return {
        "dbt_project.yml": yaml.safe_dump({"name": name, "version": "1.0.0", **settings}),
        "packages.yml": yaml.safe_dump({"packages": list(needs)}),
        "macros/version.sql": f"{{% macro version() %}}'{version}'{{% endmacro %}}",
    }


def tarball(files, top="top/"):
    """A value is text, or a pair of a tar type and a link's target."""
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name if name.startswith("/") else top + name)
            if isinstance(content, tuple):
                member.type, member.linkname = content
                archive.addfile(member)
            else:
                member.size = len(content.encode())
                archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


class Hub(ThreadingHTTPServer):
    """Paths under /private/ need the password. /silent never answers."""

    PASSWORD = "hunter2-hunter2"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.files = {}
        self.documents = {}
        self.closing = threading.Event()

    def serve(self, path, content):
        self.files[f"/{path}"] = content
        return self.url + path

    def publish(self, package, *versions, needs=(), dbt=()):
        owner, name = package.split("/")
        blank = {"name": name, "namespace": owner, "versions": {}}
        document = self.documents.setdefault(package, blank)
        for version in versions:
            bound = {"require-dbt-version": list(dbt)} if dbt else {}
            content = tarball(package_files(name, version, needs, **bound))
            document["versions"][version] = {
                "id": f"{package}/{version}",
                "name": name,
                "version": version,
                "packages": list(needs),
                "require_dbt_version": list(dbt),
                "downloads": {"tarball": self.serve(f"{package}/{version}", content)},
            }

    def content(self, path):
        api = {f"/api/v1/{name}.json": document for name, document in self.documents.items()}
        api["/api/v1/index.json"] = list(self.documents)
        return json.dumps(api[path]).encode() if path in api else self.files.get(path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        if path.startswith("/silent"):
            self.server.closing.wait()
            return
        content = self.server.content(path)
        status = 404 if content is None else 200
        given = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        if path.startswith("/private/") and given.decode() != f"me:{Hub.PASSWORD}":
            status = 401
        self.send_response(status)
        self.send_header("WWW-Authenticate", 'Basic realm="packages"')
        self.end_headers()
        self.wfile.write(content if status == 200 else b"")

    def log_message(self, *_):
        pass


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.url = folder.as_uri()
        folder.mkdir()
        self.git("init", "--initial-branch=main")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.invalid", *arguments]
        done = subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, files, tag=None):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "--message=Change")
        if tag:
            self.git("tag", "--annotate", "--message=Release", tag)
        return self.git("rev-parse", "HEAD")
