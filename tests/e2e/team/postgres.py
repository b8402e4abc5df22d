"""A PostgreSQL cluster of the tests' own, in a scratch folder and on a free loopback port."""

import glob
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from hookledger.projections.ledger.team.setup import set_up
from tests.support import wait_for

PASSWORD = "hunter2-never-shown"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Database:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.url = self.url_of("admin")

    def url_of(self, role):
        return f"postgresql://{role}:{PASSWORD}@127.0.0.1:{self.cluster.port}/{self.name}"

    def set_up(self):
        self.roles = set_up(self.url)
        return self

    def login(self, name, job):
        """The URL of a new login in one of the roles."""
        self.sql(f"CREATE ROLE {self.name}_{name} LOGIN PASSWORD '{PASSWORD}' IN ROLE {self.roles[job]}")
        return self.url_of(f"{self.name}_{name}")

    def drop(self):
        self.sql(f"DROP DATABASE {self.name} WITH (FORCE)", self.url.replace(f"/{self.name}", "/postgres"))

    def sql(self, statement, url=None):
        with psycopg.connect(url or self.url, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


class Cluster:
    def __init__(self, port):
        self.port, self._numbers = port, itertools.count()

    def new_database(self, options=""):
        name = f"team{next(self._numbers)}"
        Database(self, "postgres").sql(f"CREATE DATABASE {name} {options}")
        return Database(self, name)


def _binaries():
    installed = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"), key=lambda path: float(Path(path).parts[-3]))
    found = installed[-1] if installed else shutil.which("initdb")
    assert found, "These tests need PostgreSQL's initdb, from Debian's package `postgresql`."
    return Path(found).parent


@contextmanager
def own_cluster(durable=False):
    # Not under pytest's folder, which only root could enter: the server refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="hookledger-postgres-") as folder:
        user = "nobody" if os.geteuid() == 0 else None
        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, f"{folder}/password"):
                shutil.chown(path, user)

        def run(program, *arguments):
            command = [_binaries() / program, "-D", "data", *arguments]
            done = subprocess.run(command, cwd=folder, user=user, env={"PATH": "/usr/bin:/bin"}, capture_output=True)
            assert done.returncode == 0, done.stderr.decode() + "".join(map(Path.read_text, Path(folder).glob("log")))

        run("initdb", "-U", "admin", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C.UTF-8", "-N")
        port = free_port()
        options = f"-p {port} -h 127.0.0.1 -k '' {'' if durable else '-F'}"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        try:
            yield Cluster(port)
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def pooler(database, *logins):
    """PgBouncer in transaction mode, with one server connection for each login. Yields its port."""
    with tempfile.TemporaryDirectory(prefix="hookledger-pooler-") as folder:
        os.chmod(folder, 0o755)
        port = free_port()
        Path(folder, "users").write_text("".join(f'"{name}" "{PASSWORD}"\n' for name in ("admin", *logins)))
        Path(folder, "pooler.ini").write_text(
            f"[databases]\n{database.name} = host=127.0.0.1 port={database.cluster.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\npool_mode = transaction\n"
            f"default_pool_size = 1\nauth_type = scram-sha-256\nauth_file = {folder}/users\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen(["/usr/sbin/pgbouncer", "-q", "pooler.ini"], cwd=folder, user=user) as process:
            try:
                wait_for(lambda: _listens(port))
                yield port
            finally:
                process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
