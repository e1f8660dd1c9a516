"""Connecting a member, from the command line, the API and the dashboard."""

from io import BytesIO
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image

from slotcast.access import tokens
from slotcast.providers.networks.seam import Media, Part
from slotcast.sandbox import Drop, Status
from slotcast.support.errors import TransientError
from tests.linkedin.support import ADA, alerts, client_of, connect, prepare, saying, statuses, tick_at
from tests.web.support import client, fields, ok, served


def members(app):
    return app.json("linkedin", "list")["members"]


@pytest.fixture
def url(app):
    with served(app.ctx) as address:
        yield address


@pytest.fixture
def browser(app, url):
    with client(url) as signed_in:
        signed_in.get(tokens.sign_in_link(app.ctx, url))
        yield signed_in


@pytest.mark.parametrize("form, encoding", [("{}\r\n", "utf-8-sig"), ("{}\r\n", "utf-16"), (' "Bearer {}" ', "ascii")])
def test_a_pasted_token_is_stored_encrypted(app, tmp_path, form, encoding):
    token = app.sandbox.linkedin.token(days=20)
    assert f"Connected {ADA} until 2027-03-21" in connect(form.format(token).encode(encoding))
    assert not [file for file in (tmp_path / "home").glob("slotcast.db*") if token.encode() in file.read_bytes()]


def test_a_token_that_cannot_post_is_refused_and_nothing_is_saved(app):
    read_only = app.sandbox.linkedin.token(scopes=frozenset({"openid", "profile"}))
    for token in ("", "two words", "not-a-real-token", read_only):
        said = connect(token, fails=True)
        assert said.startswith("Error: token:") and (not token or token not in said)
    assert not members(app)


def test_without_an_app_the_expiry_is_given_or_assumed_and_never_stretched(app, monkeypatch):
    monkeypatch.delenv("LINKEDIN_CLIENT_ID")
    token = app.sandbox.linkedin.token()
    assert "until 2027-04-30" in connect(token)
    assert "until 2027-04-01" in connect(token, "--expires", "2027-04-01")
    assert "until 2027-04-01" in connect(token)
    assert "expires" in connect(token, "--expires", "2026-01-01", fails=True)


def test_a_member_never_takes_another_accounts_name(app, linkedin):
    app("account", "list")
    assert "linkedin:@acme-2" in connect(linkedin.token(linkedin.add_member("Ácme")))
    assert "another account's" in connect(linkedin.token(linkedin.add_member("Bo")), "--name", "@ACME", fails=True)
    assert "connected as" in connect(linkedin.token(), "--name", "other", fails=True)
    assert {ADA, "linkedin:@acme"} < {each["name"] for each in app.json("account", "list")}


def test_expiry_warns_at_14_and_3_days_once_each_and_afresh_for_a_new_token(app, linkedin):
    counts = []
    for day in (45, 46, 47, 56, 57, 58):
        tick_at(app, "12:00", day)
        counts.append(len(alerts(app)))
    assert counts == [0, 1, 1, 1, 2, 2]
    assert sum("runs out within" in text for text in app.messages) == 2
    connect(linkedin.token(days=10))
    tick_at(app, "13:00", 58)
    assert len(alerts(app)) == 3
    app.at("12:00", 70)
    assert "ran out" in members(app)[0]["fault"]


def test_the_token_is_not_sent_to_an_upload_address_outside_linkedin(sandbox):
    place = {"uploadUrl": f"{sandbox.url}/elsewhere", "image": "urn:li:image:1"}
    sandbox.fail("linkedin.upload", Status(200, body={"value": place}))
    client, credential = client_of(sandbox.linkedin)
    Image.new("RGB", (8, 8)).save(jpeg := BytesIO(), "JPEG")
    with pytest.raises(TransientError):
        client.prepare(credential, Part("", (Media("image/jpeg", 0, lambda: jpeg.getvalue()),)))
    assert len(sandbox.calls("linkedin.upload")) == 1


def consent(app, browser):
    """The address that LinkedIn sends the browser back to."""
    address = browser.get("/linkedin/sign-in").headers["location"]
    assert address.startswith(f"{app.sandbox.linkedin.url}/oauth/")
    return browser.get(address).headers["location"]


def test_signing_in_from_the_dashboard(app, browser):
    assert "The sign-in worked" in browser.get(consent(app, browser), follow_redirects=True).text
    prepare(app)
    tick_at(app, "11:00")
    assert statuses(app) == {ADA: "published"}


def test_a_sign_in_counts_only_in_its_own_session_and_for_a_while(app, url, browser):
    back = consent(app, browser)
    with client(url) as other:
        other.get(tokens.sign_in_link(app.ctx, url))
        assert other.get(back).status_code == 403
    code = parse_qs(urlsplit(back).query)["code"][0]
    for state in ("", "é.x", "9" * 5000):
        assert browser.get("/linkedin/callback", params={"code": code, "state": state}).status_code == 403
    app.at("11:11")
    assert browser.get(back).status_code == 403
    app.sandbox.linkedin.signing_in = None
    assert "cancelled" in browser.get(consent(app, browser), follow_redirects=True).text
    assert not members(app) and not app.sandbox.calls("linkedin.token")


def test_the_api_connects_shows_answers_and_disconnects(app, url, browser):
    with client(url, app.ctx) as api:
        assert fields(api.post("/api/linkedin/members", json={"token": "wrong-token"})) == ["token"]
        ok(api.post("/api/linkedin/members", json={"token": app.sandbox.linkedin.token(), "name": "", "expires": ""}))
        prepare(app, saying("<b>Bold</b>"))
        window = {"from": "2027-03-01T00:00:00Z", "to": "2027-03-02T00:00:00Z"}
        assert [entry["state"] for entry in ok(api.get("/api/calendar", params=window))["items"]] == ["scheduled"]
        assert [(each["name"], each["connected"]) for each in ok(api.get("/api/accounts"))["items"]].count((ADA, True))
        app.sandbox.fail("linkedin.create", Drop(after=True))
        tick_at(app, "11:00")
        assert "&lt;b&gt;Bold" in browser.get("/linkedin").text
        (asked,) = ok(api.get("/api/linkedin"))["questions"]
        given = {"run_id": asked["run_id"], "account": ADA, "answer": "there"}
        app("owner", "add", "other")
        with client(url, app.ctx.for_owner("other")) as other:
            assert ok(other.get("/api/linkedin")) == {"members": [], "questions": [], "can_sign_in": False}
            assert other.post("/api/linkedin/answers", json=given).status_code == 404
            assert other.delete(f"/api/linkedin/members/{ADA}").status_code == 404
        ok(api.post("/api/linkedin/answers", json=given))
        ok(api.delete(f"/api/linkedin/members/{ADA}"))
    assert statuses(app) == {ADA: "published"} and not members(app)
