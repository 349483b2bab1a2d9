"""Real databases. A server listens only on a Unix socket in its own temporary folder."""

import datetime as dt
import glob
import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pyarrow as pa
import pytest


def program(names, package, *folders):
    path = os.pathsep.join([os.environ["PATH"], *folders])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or pytest.skip(f"needs {names[0]}, from the package {package}")


class Database:
    """A connection with one table, t, whose column `place` keeps the order of the rows."""

    def __init__(self, cursor, error, mark='"', blank="?", timestamp="TIMESTAMP"):
        self.cursor, self.error, self.mark, self.blank = cursor, error, mark, blank
        self.timestamp = timestamp

    def execute(self, statement):
        self.cursor.execute(statement)

    def type_of(self, kind):
        if pa.types.is_timestamp(kind):
            return self.timestamp
        usual = {"double": "DOUBLE PRECISION", "int64": "BIGINT", "bool": "BOOLEAN"}
        return (usual | {"date32[day]": "DATE", "time64[us]": "TIME(6)"}).get(str(kind), "TEXT")

    def load(self, rows, **types):
        columns = [
            self.mark + field.name.replace(self.mark, 2 * self.mark) + self.mark
            + f" {types.get(field.name) or self.type_of(field.type)}"
            for field in rows.schema
        ]  # fmt: skip
        self.execute("DROP TABLE IF EXISTS t")
        self.execute(f"CREATE TABLE t (place INTEGER, {', '.join(columns)})")
        self.insert(rows)

    def cell(self, value):
        return value

    def insert(self, rows):
        blanks = ", ".join([self.blank] * (1 + rows.num_columns))
        cells = [(i, *map(self.cell, row.values())) for i, row in enumerate(rows.to_pylist())]
        self.cursor.executemany(f"INSERT INTO t VALUES ({blanks})", cells)

    def select(self, expression):
        self.execute(f"SELECT {expression} FROM t ORDER BY place")
        return [row[0] for row in self.cursor.fetchall()]

    def query(self, query):
        """The columns of a query that keeps `place`, by name."""
        self.execute(f"{query} ORDER BY place")
        names = [column[0] for column in self.cursor.description]
        return dict(zip(names, map(list, zip(*self.cursor.fetchall(), strict=True)), strict=True))


class Sqlite(Database):
    def type_of(self, kind):
        return ""

    def cell(self, value):
        if isinstance(value, dt.timedelta):
            return value.total_seconds()
        return str(value) if isinstance(value, dt.date | dt.time) else value


class DuckDb(Database):
    def type_of(self, kind):
        other = {"time64[us]": "TIME", "duration[us]": "INTERVAL"}
        return other.get(str(kind)) or super().type_of(kind)

    def insert(self, rows):
        self.cursor.register("given", rows.add_column(0, "place", pa.array(range(len(rows)))))
        self.execute("INSERT INTO t SELECT * FROM given")


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Sqlite(connection.cursor(), sqlite3.Error)


@contextmanager
def duckdb():
    module = pytest.importorskip("duckdb")
    with module.connect(config={"threads": 1}) as connection:
        yield DuckDb(connection, module.Error)


def in_sqlite(expression, rows):
    with sqlite() as database:
        database.load(rows)
        return database.select(expression)


def in_duckdb(expression, rows):
    with duckdb() as database:
        database.load(rows)
        return database.select(expression)


@contextmanager
def _home():
    """A folder, and how to run a program in it. Servers refuse to run as root."""
    with tempfile.TemporaryDirectory(prefix="sapwood-") as folder:
        how = {"cwd": folder}
        if os.name != "posix":
            pytest.skip("needs POSIX")
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            how |= {"user": "nobody", "extra_groups": []}
        yield folder, how


def _prepare(command, how):
    done = subprocess.run(command, capture_output=True, text=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _serving(command, how, connect, not_yet, stop):
    log = Path(how["cwd"], "log")
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out, **how) as server:
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    connection = connect()
                    break
                except not_yet:
                    assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.1)
            with closing(connection):
                yield connection
        finally:
            server.send_signal(stop)


@contextmanager
def postgres():
    psycopg = pytest.importorskip("psycopg")
    initdb = program(["initdb"], "postgresql", *glob.glob("/usr/lib/postgresql/*/bin"))
    with _home() as (folder, how):
        _prepare([initdb, "-Ddata", "-Utest", "-Atrust", "-EUTF8", "--no-locale", "--no-sync"], how)
        command = [Path(initdb).resolve().with_name("postgres"), "-Ddata", "-F", "-k", folder]

        def connect():
            return psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True)

        command += ["-c", "listen_addresses="]
        with _serving(command, how, connect, psycopg.OperationalError, signal.SIGINT) as connection:
            connection.prepare_threshold = None
            yield Database(connection.cursor(), psycopg.Error, blank="%s")


def _is_mariadb(mysqld):
    return "MariaDB" in subprocess.check_output([mysqld, "--version"], text=True)


def mariadb():
    return _mysql_server(program(["mariadbd"], "mariadb-server-core", "/usr/sbin"))


def mysql():
    """On Debian, `mysqld` is MariaDB. MySQL's own is conda-forge's package mysql-server."""
    if given := os.environ.get("SAPWOOD_MYSQLD"):
        assert not _is_mariadb(given), "SAPWOOD_MYSQLD is MariaDB"
        return _mysql_server(given)
    found = (shutil.which("mysqld", path=folder) for folder in [*os.get_exec_path(), "/usr/sbin"])
    own = next((one for one in found if one and not _is_mariadb(one)), None)
    reason = "needs MySQL's own server, in SAPWOOD_MYSQLD or on the PATH"
    return _mysql_server(own or pytest.skip(reason))


@contextmanager
def _mysql_server(mysqld):
    pymysql = pytest.importorskip("pymysql")
    with _home() as (folder, how):
        command = [mysqld, "--no-defaults", f"--datadir={folder}/data"]
        if _is_mariadb(mysqld):
            _prepare(["mkdir", "data"], how)
        else:
            _prepare([*command, "--initialize-insecure"], how)
            command += ["--mysqlx=OFF", "--skip-log-bin"]
        command += ["--skip-networking", f"--socket={folder}/socket", "--skip-grant-tables"]
        command += ["--innodb-flush-log-at-trx-commit=0"]

        def connect():
            return pymysql.connect(unix_socket=f"{folder}/socket", user="root", autocommit=True)

        with _serving(
            command, how, connect, pymysql.OperationalError, signal.SIGKILL
        ) as connection:
            database = Database(connection.cursor(), pymysql.Error, "`", "%s", "DATETIME(6)")
            database.execute("CREATE DATABASE sapwood CHARACTER SET utf8mb4")
            database.execute("USE sapwood")
            yield database
