#!/usr/bin/env python3
"""Runs a database server on loopback, for the tests and benchmarks of the shard router.

Usage: serve.py postgresql|mysql|mariadb|valkey|redis FOLDER [SERVER_OPTION...]

Once the server is ready this prints "PORT USER PASSWORD". It stops the server when standard input
ends. Run again on the same folder, it starts the same server. The exit status is 77 if there is none.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

DEPS = Path(os.environ.get("SKERRY_BENCH_DEPS") or Path(__file__).resolve().parents[2] / ".deps")
PROGRAMS = {
    "postgresql": "postgres",
    "mysql": "mysqld",
    "mariadb": "mariadbd",
    "valkey": "valkey-server",
    "redis": "redis-server",
}
READY = {"postgresql": "ready to accept connections", "mysql": "mysqld: ready for connections"}
READY |= {"mariadb": "ready for connections", "valkey": "Ready to accept", "redis": "Ready to accept"}


def find_program(engine: str) -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*debian, DEPS / engine / "bin", *map(Path, os.get_exec_path()), Path("/usr/sbin")]
    for folder in folders:
        # Debian's mysqld is a link to MariaDB.
        program = (folder / PROGRAMS[engine]).resolve()
        if os.access(program, os.X_OK) and (engine != "mysql" or program.name == "mysqld"):
            return folder / PROGRAMS[engine]
    print(f"no {PROGRAMS[engine]} was found; bench/fetch-peers installs it", file=sys.stderr)
    sys.exit(77)


class Server:
    def __init__(self, engine: str, folder: Path) -> None:
        self.engine = engine
        self.program = find_program(engine)
        self.folder = folder.resolve()
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.user = "default" if engine in ("valkey", "redis") else "skerry"
        # PostgreSQL refuses to run as root.
        self.owner = pwd.getpwnam("nobody").pw_uid if engine == "postgresql" and os.geteuid() == 0 else None
        self.folder.mkdir(parents=True, exist_ok=True)
        address = self.folder / "address"
        if not address.exists():
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.write(address, f"{probe.getsockname()[1]} {secrets.token_hex(16)}")
        self.port, self.password = address.read_text().split()
        if self.owner is not None:
            os.chown(self.folder, self.owner, -1)
        # Through this, that user need not be able to enter the folders above.
        self.descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)

    def write(self, path: Path, text: str) -> Path:
        path.touch(0o600)
        path.write_text(text)
        if self.owner is not None:
            os.chown(path, self.owner, -1)
        return path

    def start(self, *command: str | Path) -> "subprocess.Popen[bytes]":
        with self.log.open("w") as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=self.owner,
                cwd="/" if self.owner else self.folder,
                pass_fds=[self.descriptor],
            )

    def initialize(self, *command: str | Path) -> None:
        if not self.data.exists() and self.start(*command).wait() != 0:
            shutil.rmtree(self.data, ignore_errors=True)
            sys.exit(f"{command[0]} failed: {self.log.read_text()[-1000:]}")

    def postgresql_command(self) -> list[str | Path]:
        self.write(self.folder / "password", self.password)
        folder = Path(f"/proc/self/fd/{self.descriptor}")
        options = ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--no-sync"]
        initdb = self.program.resolve().parent / "initdb"
        self.initialize(
            initdb, "-D", folder / "data", "-U", self.user, f"--pwfile={folder}/password", *options
        )
        options = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--max_connections=300"]
        return [self.program, "-D", folder / "data", f"--port={self.port}", *options]

    def mysql_command(self) -> list[str | Path]:
        common = ["--no-defaults", f"--datadir={self.data}", *(["--user=root"] if os.geteuid() == 0 else [])]
        options = ["--bind-address=127.0.0.1", "--max-connections=300", "--socket=socket"]
        if self.engine == "mysql":
            self.initialize(self.program, *common, "--initialize-insecure")
            options += ["--mysqlx=OFF", "--skip-log-bin"]
        else:
            self.initialize("mariadb-install-db", *common, "--skip-test-db")
            options += ["--character-set-server=utf8mb4"]
        script = self.write(
            self.folder / "users.sql",
            f"CREATE USER IF NOT EXISTS {self.user} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {self.user};\n"
            "ALTER USER root@localhost ACCOUNT LOCK;\n",
        )
        return [self.program, *common, f"--port={self.port}", f"--init-file={script}", *options]

    def redis_command(self) -> list[str | Path]:
        settings = f"bind 127.0.0.1\nport {self.port}\nrequirepass {self.password}\nsave ''\n"
        return [self.program, self.write(self.folder / "settings", settings)]

    def run(self, options: list[str]) -> None:
        if self.engine == "postgresql":
            command = self.postgresql_command()
        else:
            command = self.redis_command() if self.user == "default" else self.mysql_command()
        process = self.start(*command, *options)
        try:
            deadline = time.monotonic() + 120
            while READY[self.engine] not in self.log.read_text(errors="replace"):
                if process.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{self.engine} did not start: {self.log.read_text(errors='replace')[-1000:]}")
                time.sleep(0.02)
            print(self.port, self.user, self.password, flush=True)
            sys.stdin.read()
        finally:
            # As a crash would, which is quicker, and which the data survives.
            process.send_signal(signal.SIGQUIT if self.engine == "postgresql" else signal.SIGKILL)
            process.wait()


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in PROGRAMS:
        sys.exit(__doc__)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    Server(sys.argv[1], Path(sys.argv[2])).run(sys.argv[3:])
