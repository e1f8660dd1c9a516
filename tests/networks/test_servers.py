"""A server's address is user input."""

import json
import ssl
import subprocess

import pytest

from slotcast.providers import pools, transport
from slotcast.providers.errors import OutcomeUnknown, ProviderDown
from slotcast.providers.networks import NETWORKS, Options, client_for
from slotcast.providers.networks.errors import WrongServer
from slotcast.providers.networks.seam import Credential
from tests.networks.support import Site, on, where

own_servers = where(lambda network: any(each.name == "server" for each in network.fields), real=False)


@own_servers
@pytest.mark.parametrize(
    "written", ["http://127.0.0.1:{}", "127.0.0.1:{}", "https://localhost:{}/@ada", "@ada@localhost:{}"]
)
def test_a_private_server_is_not_reached_by_default(stage, site, written):
    with pytest.raises(WrongServer, match="SLOTCAST_ALLOW_PRIVATE_URLS"):
        stage.client_with(False).connect(stage.account.answers | {"server": written.format(site.server_port)})
    assert not site.asked


@own_servers
def test_the_operators_override_may_be_private(stage):
    assert stage.client_with(False).connect(stage.account.answers).profile.id


@own_servers
def test_an_address_of_a_page_names_its_server(stage):
    client = stage.client_with(**{stage.network.url_variable: ""})
    connected = client.connect(stage.account.answers | {"server": f"{stage.stand_in.url}/@ada/1?x#y"})
    assert connected.credential.server == stage.stand_in.url


@own_servers
@pytest.mark.parametrize(
    "written", ["ftp://127.0.0.1", "https://", "my server", "http://127.0.0.1:port", "http://[::1"]
)
def test_what_is_no_address_is_refused(stage, written):
    with pytest.raises(WrongServer, match="not a web address"):
        stage.client.connect(stage.account.answers | {"server": written})


@own_servers
def test_a_server_of_another_kind_never_gets_the_secret(stage, site, closed_port):
    for server in (site.url, f"http://127.0.0.1:{closed_port}"):
        with pytest.raises(WrongServer):
            stage.client.connect(stage.account.answers | {"server": server})
    secret = next(stage.account.answers[each.name] for each in stage.network.fields if each.secret)
    assert site.asked and secret not in repr(site.asked)


@on(*NETWORKS)
def test_no_redirect_is_followed(stage, site):
    attempt = stage.attempt(stage.part("Hello"))
    site.otherwise, before = (307, {"Location": f"{site.url}/elsewhere"}, b""), len(site.asked)
    stage.client = stage.client_with(**{stage.network.url_variable: site.url})
    stage.credential = stage.credential.model_copy(update={"server": site.url})
    with pytest.raises(WrongServer):
        stage.client.identify(stage.credential)
    with pytest.raises(OutcomeUnknown):
        stage.send(attempt)
    assert len(site.asked) == before + 2


@on("bluesky")
def test_the_server_that_a_session_names_is_checked_too(stage, site):
    stage.stand_in.own_server = site.url
    with pytest.raises(WrongServer, match="SLOTCAST_ALLOW_PRIVATE_URLS"):
        stage.client_with(False).connect(stage.account.answers)
    assert not site.asked


def test_a_certificate_is_checked_against_the_name_and_its_connection_serves_no_other(tmp_path, monkeypatch):
    make = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout key -out pem"
    )
    subprocess.run([*make.split(), "-addext", "subjectAltName=DNS:localhost"], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("pem", "key")
    monkeypatch.setattr(transport, "certificates", lambda: ssl.create_default_context(cafile=tmp_path / "pem"))
    client = client_for("mastodon", Options(allow_private=True))
    with Site(tls) as site:
        site.otherwise = 200, {}, json.dumps({"id": "1", "acct": "ada", "configuration": {}}).encode()
        named = Credential(secrets={"token": "token"}, server=f"https://localhost:{site.server_port}")
        assert client.identify(named).handle == f"ada@localhost:{site.server_port}"
        assert len(site.asked) == 2 and len({peer for *_, peer in site.asked}) == 1
        with pytest.raises(ProviderDown, match="CERTIFICATE_VERIFY_FAILED"):
            client.identify(named.model_copy(update={"server": f"https://127.0.0.1:{site.server_port}"}))
        assert len(site.asked) == 2


def test_a_network_is_reached_through_the_operators_proxy(site, closed_port, monkeypatch):
    monkeypatch.setenv("http_proxy", site.url)
    monkeypatch.setenv("no_proxy", "elsewhere")
    site.otherwise = 200, {}, json.dumps({"sub": "ada"}).encode()
    client = client_for("linkedin", Options({"LINKEDIN_API_URL": f"http://[::1]:{closed_port}"}))
    assert client.identify(Credential(secrets={"token": "token"})).id == "ada"
    assert f"http://[::1]:{closed_port}/v2/userinfo" in repr(site.asked)


def test_an_answer_past_the_limit_is_not_read(site):
    site.otherwise = 200, {}, bytes(pools.LARGEST_ANSWER + 1)
    with pytest.raises(ProviderDown, match="over 10 MB"):
        client_for("linkedin", Options({"LINKEDIN_API_URL": site.url})).identify(Credential(secrets={"token": "token"}))
