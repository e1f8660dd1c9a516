"""PgBouncer in transaction mode, in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.postgres import free_port, server_folder, unprivileged
from tests.reliability.processes import wait_for
from tests.support import require


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def pgbouncer(postgres):
    """Yields the address of a new database. Three server connections serve all clients, so they change hands."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    require(program, "PgBouncer")
    folder, port = server_folder(), free_port()
    (folder / "users").write_text('"slotcast" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = trust\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3\n"
    )
    with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=folder, **unprivileged()) as pooler:
        try:
            wait_for(lambda: _listening(port))
            yield postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        finally:
            pooler.kill()
            shutil.rmtree(folder)
