import dataclasses
import sqlite3

import pytest

from slotcast.access import tokens
from slotcast.web import guard
from tests.support import automation
from tests.web.support import client, fields, ok, served, upload

JSON = {"Content-Type": "application/json"}


def test_a_link_signs_in_once_and_writes_need_the_header(ctx, url, stranger):
    link = tokens.sign_in_link(ctx, url)
    assert stranger.get("/api/status", headers={"Authorization": f"Bearer {link.split('=')[1]}"}).status_code == 401
    cookie = stranger.get(link).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert client(url).get(link).status_code == 401
    assert stranger.post("/api/pause-all").status_code == 403
    assert not ok(stranger.get("/api/status"))["paused"]
    ok(stranger.post("/api/pause-all", headers={"X-Requested-With": "fetch"}))
    assert ok(stranger.get("/api/status"))["paused"]
    stranger.post("/logout", headers={"X-Requested-With": "fetch"})
    assert stranger.get("/api/status", headers={"Cookie": cookie.split(";")[0]}).status_code == 401


def test_signing_in_returns_once_to_the_page_that_was_asked_for_and_never_leaves_the_site(app, url, stranger):
    def sign_in():
        return stranger.get(app("token", "link", "--port", url.rpartition(":")[2]).strip()).headers["location"]

    for asked, reached in [("/posts?q=a%20b&x=1",) * 2, ("/collections/my%20rooms",) * 2, ("/review", "/review")]:
        stranger.cookies.clear()
        assert stranger.get(asked, headers={"Accept": "text/html"}).headers["location"] == "/login"
        assert (sign_in(), sign_in()) == (reached, "/")
    for other_site in ("//elsewhere.example", "/%5Celsewhere.example", "https://elsewhere.example"):
        stranger.cookies.clear()
        stranger.cookies.set(f"slotcast_session_{url.rpartition(':')[2]}_return", other_site)
        assert sign_in() == "/"


def test_a_link_expires(app, url, stranger):
    link = app("token", "link", "--port", url.rpartition(":")[2]).strip()
    app.at("10:56")
    assert stranger.get(link).status_code == 401


def test_revoking_a_token_ends_its_sessions_and_no_secret_is_stored(app, stranger):
    secret = app("token", "create", "laptop").split()[0]
    elsewhere = {"Origin": "https://elsewhere.example"}
    assert stranger.post("/login", data={"token": secret}, headers=elsewhere).status_code == 403
    assert stranger.post("/login", data={"token": secret}).status_code == 303
    ok(stranger.get("/api/status"))
    assert secret not in "".join(sqlite3.connect(app.ctx.settings.slotcast_home / "slotcast.db").iterdump())
    app("token", "revoke", next(each["id"] for each in app.json("token", "list") if each["kind"] == "api"))
    assert stranger.get("/api/status").status_code == 401
    assert stranger.get("/api/status", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_only_known_names_are_served_and_https_makes_the_cookie_secure(ctx):
    settings = ctx.settings.model_copy(update={"slotcast_public_url": "https://posts.example"})
    with served(dataclasses.replace(ctx, settings=settings)) as url, client(url) as browser:
        assert browser.get("/login", headers={"Host": "rebound.example"}).status_code == 400
        answer = browser.get(tokens.sign_in_link(ctx, url), headers={"Host": "posts.example"})
    assert "Secure" in answer.headers["set-cookie"]
    assert "script-src 'self';" in answer.headers["content-security-policy"]


def test_bodies_are_limited_in_size_and_depth(api, stranger, monkeypatch):
    monkeypatch.setattr(guard, "MAX_JSON", 200_000)
    monkeypatch.setattr(guard, "MAX_UPLOAD", 1000)
    assert api.post("/api/automations", content=b" " * 200_001, headers=JSON).status_code == 413
    assert api.post("/api/automations", content=iter([b" " * 110_000] * 2), headers=JSON).status_code == 413
    form = api.build_request("POST", "/", files={"files": ("a.jpg", b"x" * 2000)})
    kind = {"Content-Type": form.headers["Content-Type"]}
    assert api.post("/api/collections/a/images", content=iter([form.read()]), headers=kind).status_code == 413
    for depth in (30, 50_000):
        assert "nested" in api.post("/api/automations", content="[" * depth + "]" * depth, headers=JSON).text
    assert stranger.post("/api/automations", content="{", headers=JSON).status_code == 401


def test_media_is_cacheable_and_no_path_reaches_other_files(ctx, api, tmp_path):
    upload(api, "teal")
    key = ok(api.get("/api/collections/rooms/images"))["items"][0]["key"]
    whole, small = api.get(f"/media/{key}"), api.get(f"/media/{key}?width=96")
    assert whole.headers["cache-control"].startswith("private, max-age")
    assert 0 < len(small.content) < len(whole.content) / 4
    assert api.get(f"/media/{key}", headers={"Range": "bytes=2-5"}).content == whole.content[2:6]
    assert api.get("/media/default/..%2F..%2Fslotcast.db").status_code == 404
    (tmp_path / "logo.jpg").write_bytes(whole.content)
    draft = automation(kind="slideshow", look={"logo": str(tmp_path / "logo.jpg")})
    assert api.post("/api/automations/sample", json=draft).status_code in {404, 422}
    assert fields(api.post("/api/collections/rooms/images", files={"files": ("bad.jpg", b"not a picture")}))


@pytest.mark.parametrize("each_database", ["postgresql"], indirect=True)
def test_a_database_outage_is_a_plain_503(each_database, postgres, api):
    postgres.stop()
    try:
        answer = api.get("/api/runs")
    finally:
        postgres.start()
    assert (answer.status_code, answer.json()["message"]) == (503, "The database is not available. Try again shortly.")
    ok(api.get("/api/runs"))
