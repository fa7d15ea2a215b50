"""A real PostgreSQL server on loopback, with passwords and TLS. Run by root, it is the user `postgres`."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg

PASSWORD = "owner's secret"
OWNER = "owner:owner%27s%20secret"


def find_postgres_programs():
    """Return the folder of `initdb`: the one on the PATH, or else Debian's newest version."""
    debian_paths = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    found = shutil.which("initdb") or max(debian_paths, key=lambda path: int(path.parent.parent.name), default=None)
    assert found, "PostgreSQL is not installed. `./run test` installs it."
    return Path(found).resolve().parent


class Postgres:
    """A running server in a temporary folder, with a role `owner` that may create hubs."""

    def __init__(self, is_durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="greengrocer-hub-"))
        self.log = self.folder / "log"
        self._numbers = count()
        self._user = {"user": "postgres", "group": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
        if self._user:
            shutil.chown(self.folder, "postgres")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        data = self.folder / "data"
        initdb = find_postgres_programs() / "initdb"
        self._run(initdb, data, "--no-sync", "-U", "postgres", "--auth-host=scram-sha-256", "--locale=C")
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", data / "server.key"
        self._run("openssl", "req", "-x509", *key, "-subj", "/CN=hub", "-out", data / "server.crt")
        with (data / "postgresql.conf").open("a") as file:
            file.write(f"port = {self.port}\nlisten_addresses = '127.0.0.1'\nssl = on\nlog_statement = ddl\n")
            file.write(f"unix_socket_directories = '{self.folder}'\nfsync = {is_durable}\n")
        self.start()
        with self.as_superuser() as connection:
            secret = connection.pgconn.encrypt_password(PASSWORD.encode(), b"owner", b"scram-sha-256").decode()
            connection.execute(f"CREATE ROLE owner LOGIN CREATEDB CREATEROLE PASSWORD '{secret}'")

    def new_url(self):
        """Return the owner's URL of a database that does not exist yet."""
        return f"postgresql://{OWNER}@127.0.0.1:{self.port}/hub{next(self._numbers)}"

    def as_superuser(self, database="postgres"):
        return psycopg.connect(host=str(self.folder), port=self.port, user="postgres", dbname=database, autocommit=True)

    def psql(self, *arguments):
        """Run psql as the superuser."""
        login = "--host", self.folder, "--port", str(self.port), "--username", "postgres"
        command = [find_postgres_programs() / "psql", *login, "--no-psqlrc", "--set", "ON_ERROR_STOP=1", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def start(self):
        self._control("start", "--log", self.log)

    def stop(self):
        """Stop the server abruptly, as a power cut would."""
        self._control("stop", "--mode", "immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def _control(self, *arguments):
        self._run(find_postgres_programs() / "pg_ctl", "--wait", "--pgdata", self.folder / "data", *arguments)

    def _run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self._user)
        assert done.returncode == 0, done.stderr
