"""A throwaway Postgres server on loopback."""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg2

from sqlmagic_models.target import Target
from sqlmagic_models.warehouses import open_warehouse

HOST = "127.0.0.1"
_ACCESS = f"""
host all postgres {HOST}/32 trust
host all all {HOST}/32 scram-sha-256
"""
_SETTINGS = f"""
listen_addresses = '{HOST}'
unix_socket_directories = ''
fsync = off
full_page_writes = off
synchronous_commit = off
timezone = 'UTC'
"""


class Cluster:
    """The user `postgres` is trusted; any other role, such as `secret_*`, gives its password."""

    def __init__(self):
        self._binaries = _find_binaries()
        self._account = _unprivileged_account()
        self._databases = itertools.count()

    def __enter__(self):
        self._home = Path(tempfile.mkdtemp(prefix="sqlmagic-postgres-"))
        self._data = self._home / "data"
        try:
            if self._account:
                os.chown(self._home, self._account["user"], self._account["group"])
            self._run("initdb", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
            (self._data / "pg_hba.conf").write_text(_ACCESS)
            with (self._data / "postgresql.conf").open("a") as settings:
                settings.write(_SETTINGS)
            self.port = _free_port()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")
        shutil.rmtree(self._home)

    def start(self):
        self._run("pg_ctl", "start", "--log=server.log", f"--options=-p {self.port}")

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=fast")

    def restart(self):
        self.stop()
        self.start()

    def bin(self, name):
        return str(self._binaries / name)

    def create_database(self):
        name = f"db_{next(self._databases)}"
        with closing(self.connect("postgres")) as admin:
            admin.cursor().execute(f"create database {name}")
        return name

    def drop_database(self, name):
        """Files that have not reached the disk yet are far quicker to delete."""
        with closing(self.connect("postgres")) as admin:
            admin.cursor().execute(f"drop database {name} with (force)")

    def connect(self, dbname):
        connection = psycopg2.connect(host=HOST, port=self.port, user="postgres", dbname=dbname)
        connection.autocommit = True
        return connection

    def output(self, dbname):
        """An output for profiles.yml."""
        return {
            "type": "postgres",
            "host": HOST,
            "port": self.port,
            "user": "postgres",
            "password": "unused-by-trust",
            "dbname": dbname,
            "schema": "main",
            "threads": 4,
        }

    def warehouse(self, dbname, **changes):
        """A warehouse with no project around it, for a `with` block."""
        settings = self.output(dbname) | changes
        settings["database"] = settings.pop("dbname")
        target = Target("dev", "test", "postgres", dbname, "main", 4, settings)
        return closing(open_warehouse(target, self._home))

    def wait_until(self, condition, seconds=10):
        """Wait for a condition in SQL, such as one on pg_stat_activity."""
        deadline = time.monotonic() + seconds
        with closing(self.connect("postgres")) as admin, admin.cursor() as cursor:
            while time.monotonic() < deadline:
                cursor.execute(f"select {condition}")
                if cursor.fetchone()[0]:
                    return
                time.sleep(0.01)
        raise TimeoutError(f"Still not true: {condition}")

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self.bin(program), "-D", self._data, *arguments],
            cwd=self._home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            **self._account,
        )
        if done.returncode:
            log = self._home / "server.log"
            logged = log.read_text()[-2000:] if log.exists() else ""
            raise RuntimeError(f"{program} failed:\n{done.stdout}{done.stderr}{logged}")


def _find_binaries():
    """The directory of the server's programs, in the order of scripts/ensure-postgres.sh."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    if packaged := list(Path("/usr/lib/postgresql").glob("*/bin/initdb")):
        return max(packaged, key=lambda path: float(path.parts[-3])).parent
    if shutil.which("pg_config"):
        reported = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
        if (reported / "initdb").exists():
            return reported
    raise RuntimeError("No Postgres server is installed. Run scripts/ensure-postgres.sh.")


def _unprivileged_account():
    """Arguments for `subprocess.run`, since Postgres refuses to run as root."""
    if os.geteuid():
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]
