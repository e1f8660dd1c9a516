"""A post's connection is opened ahead of its time, and nothing is written to it before then."""

from concurrent.futures import ThreadPoolExecutor
from socket import create_server
from threading import Event

import pytest

from slotcast.providers.networks import Options, client_for
from slotcast.providers.networks.seam import Credential, Part
from slotcast.support.errors import WaitError

CREATED = b"HTTP/1.1 201 Created\r\nx-restli-id: urn:li:share:1\r\ncontent-length: 0\r\n\r\n"


class Waiting:
    """A post to LinkedIn, where a doubt cannot be cleared up, at a server that the test plays by hand."""

    def __init__(self, server, pool):
        self.server, self.due, self.stalled = server, Event(), Event()
        client = client_for("linkedin", Options({"LINKEDIN_API_URL": f"http://127.0.0.1:{server.getsockname()[1]}"}))
        credential = Credential(secrets={"token": "token"}, account_id="ada")
        prepared = client.prepare(credential, Part(text="Hello"))
        self.posted = pool.submit(client.publish, credential, prepared, key="key", cue=self.cue)

    def cue(self):
        if self.stalled.is_set():
            raise WaitError("Stalled.", 0)
        return 0 if self.due.is_set() else 0.01

    def accept(self):
        connection, _ = self.server.accept()
        connection.settimeout(0.1)
        with pytest.raises(TimeoutError):
            connection.recv(1)
        connection.settimeout(10)
        return connection


@pytest.fixture
def waiting():
    with ThreadPoolExecutor() as pool, create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        yield (post := Waiting(server, pool))
        post.stalled.set()


@pytest.mark.parametrize("closed_first", [False, True])
def test_it_leaves_on_its_cue_even_if_the_server_closed_the_first_connection(waiting, closed_first):
    if closed_first:
        waiting.accept().close()
    with waiting.accept() as connection:
        waiting.due.set()
        assert connection.recv(65_536).startswith(b"POST /rest/posts ")
        connection.sendall(CREATED)
        assert waiting.posted.result().id == "urn:li:share:1"


def test_a_worker_that_stalled_while_it_waited_sends_nothing(waiting):
    with waiting.accept() as connection:
        waiting.stalled.set()
        assert isinstance(waiting.posted.exception(), WaitError)
        assert connection.recv(1) == b""
