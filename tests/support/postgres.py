"""A throwaway Postgres server on loopback, and a PgBouncer in front of it."""

import itertools
import os
import pwd
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import psycopg2

from sqlmagic_models.adapters.registry import open_warehouse
from sqlmagic_models.core.target import Target
from sqlmagic_models.execution.workers import stop

HOST = "127.0.0.1"
# Where scripts/ensure-postgres.sh puts the versions that the system lacks.
_INSTALLED = (
    Path(__file__).parents[2] / ".venv/postgres",
    Path("/usr/local/lib/sqlmagic-postgres"),
)
_PASSWORD = "unused-by-trust"  # Only PgBouncer asks for it.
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
# The pool's own setting stands for any that its other clients count on.
_POOLER = """
[databases]
* = host={host} port={server} connect_query='set vacuum_cost_limit = 321'
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
logfile = pgbouncer.log
auth_type = plain
auth_file = users
server_login_retry = 0
server_round_robin = 1
"""


class Cluster:
    """The user `postgres` is trusted; any other role, such as `secret_*`, gives its password."""

    def __init__(self, version=None):
        """With no major version, it is the newest that is installed."""
        self._binaries = _find_binaries(version)
        self._account = _unprivileged_account()
        self._databases = itertools.count()

    def __enter__(self):
        self._home = Path(tempfile.mkdtemp(prefix="sqlmagic-postgres-"))
        self._data = self._home / "data"
        self._held = ExitStack()
        self.port = self._held.enter_context(_reserved_port())
        try:
            if self._account:
                os.chown(self._home, self._account["user"], self._account["group"])
            self._run("initdb", "-U", "postgres", "-E", "UTF8", "--no-locale", "--no-sync")
            (self._data / "pg_hba.conf").write_text(_ACCESS)
            with (self._data / "postgresql.conf").open("a") as settings:
                settings.write(_SETTINGS)
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")
        self._held.close()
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

    def connect(self, dbname, **changes):
        login = {"port": self.port, "user": "postgres", "password": _PASSWORD} | changes
        connection = psycopg2.connect(host=HOST, dbname=dbname, **login)
        connection.autocommit = True
        return connection

    def output(self, dbname):
        """An output for profiles.yml."""
        return {
            "type": "postgres",
            "host": HOST,
            "port": self.port,
            "user": "postgres",
            "password": _PASSWORD,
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


class PooledCluster(Cluster):
    """Its outputs lead through PgBouncer in transaction mode. `connect` is still direct."""

    def __init__(self, version=None, pool_size=20, mode="transaction"):
        super().__init__(version)
        self._pooling = f"pool_mode = {mode}\ndefault_pool_size = {pool_size}\n"
        self._pooler = None

    def __enter__(self):
        super().__enter__()
        try:
            self.pooler_port = self._held.enter_context(_reserved_port())
            self._start_pooler()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._pooler:
            self._pooler.kill()
            self._pooler.wait()
        super().__exit__()

    def output(self, dbname):
        return super().output(dbname) | {"port": self.pooler_port}

    def other_client(self, dbname):
        """A client of the pool that is not ours."""
        return self.connect(dbname, port=self.pooler_port, application_name="other")

    def _start_pooler(self):
        program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            raise RuntimeError("PgBouncer is not installed. Run scripts/ensure-postgres.sh.")
        (self._home / "users").write_text(f'"postgres" "{_PASSWORD}"\n')
        settings = _POOLER.format(host=HOST, server=self.port, port=self.pooler_port)
        (self._home / "pgbouncer.ini").write_text(settings + self._pooling)
        self._pooler = subprocess.Popen(
            [program, "--quiet", "pgbouncer.ini"], cwd=self._home, **self._account
        )
        while self._pooler.poll() is None:
            with (
                suppress(ConnectionRefusedError),
                socket.create_connection((HOST, self.pooler_port)),
            ):
                return
            time.sleep(0.01)
        raise RuntimeError(f"PgBouncer failed:\n{(self._home / 'pgbouncer.log').read_text()}")


def run(warehouse, sql):
    with warehouse.connection() as connection:
        return connection.execute(sql).rows


def activity(database, condition):
    """A condition for `wait_until`: that some session on the database meets `condition`."""
    return f"exists (select from pg_stat_activity where datname = '{database}' and {condition})"


def cancelled(warehouse, work):
    """The error with which the future `work` ends, when it is cancelled as an interrupt does."""
    stop(warehouse, [work])
    return work.exception()


def _find_binaries(version):
    """The directory of the server's programs, in the places of scripts/ensure-postgres.sh."""
    folders = [f for home in (*_INSTALLED, Path("/usr/lib/postgresql")) for f in home.glob("*/bin")]
    if on_path := shutil.which("initdb"):
        folders.append(Path(on_path).resolve().parent)
    if shutil.which("pg_config"):
        folders.append(Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    found = {_major_version(folder): folder for folder in folders if (folder / "initdb").exists()}
    if folder := found.get(version or max(found, default=None)):
        return folder
    wanted = f"Postgres {version}" if version else "Postgres"
    raise RuntimeError(f"No {wanted} server is installed. Run scripts/ensure-postgres.sh.")


def _major_version(folder):
    said = subprocess.check_output([folder / "initdb", "--version"], text=True)
    return int(re.search(r"\d+", said)[0])


def _unprivileged_account():
    """Arguments for `subprocess.run`, since Postgres refuses to run as root."""
    if os.geteuid():
        return {}
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


@contextmanager
def _reserved_port():
    """A socket keeps the port from being given out, also while the server restarts.

    It never listens, so a server that sets SO_REUSEADDR, as both of ours do, can bind there too.
    """
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind((HOST, 0))
        port = reservation.getsockname()[1]
        if sys.platform != "linux":  # Only Linux lets two sockets share an address in this way.
            reservation.close()
        yield port
