import logging
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from slotcast.actions import keys
from slotcast.notify import channels
from slotcast.providers import mail as provider
from slotcast.providers.mail import Mail
from slotcast.support.errors import InputError, PermanentError, WaitError
from tests.notices.support import alert, configure, review


@pytest.fixture
def box(app, monkeypatch):
    configure(app, monkeypatch, **app.sandbox.mail.env)
    return app.sandbox.mail


@pytest.fixture
def certificate(sandbox, tmp_path):
    """The stand-in gets a self-signed certificate for 127.0.0.1."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=sandbox")
    valid = datetime(2000, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    pem, path = serialization.Encoding.PEM, tmp_path / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    sandbox.mail.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    sandbox.mail.tls.load_cert_chain(path)
    return path


def bodies(box):
    return [message.get_content() for message in box.messages]


def client(sandbox):
    return Mail(*sandbox.mail.env.values(), allow_private=True)


def test_alerts_reviews_and_the_digest_reach_both_channels(each_database, app, box):
    app("telegram", "digest", "--at", "10:42", "--timezone", "UTC")
    alert(app.ctx, "Something broke")
    review(app)
    app.run_until("10:44")
    assert len(box.messages) == 3 and sorted(bodies(box)) == sorted(app.messages)


def test_e_mail_works_without_telegram_and_sums_up_a_flood(app, box, monkeypatch):
    configure(app, monkeypatch, TELEGRAM_BOT_TOKEN="", TELEGRAM_CHAT_ID="")
    for number in range(30):
        alert(app.ctx, f"Incident {number}")
    app.run_until("10:44")
    assert [message["Subject"] for message in box.messages] == ["[Slotcast] 30 alerts from Slotcast:"]
    assert all(notice["sent_at"] for notice in app.json("alerts"))


@pytest.mark.parametrize("down", ["telegram", "email"])
def test_one_channel_being_down_neither_blocks_nor_repeats_the_other(app, box, down):
    if down == "telegram":
        app.sandbox.fail("telegram.*", 502, times=None)
    else:
        box.replies["MAIL"] = "451 Try later"
    alert(app.ctx, "Something broke")
    app.run_until("10:50")
    assert (len(app.messages), len(box.messages)) == ((0, 1) if down == "telegram" else (1, 0))
    app.sandbox.clear()
    box.replies.clear()
    app.run_until("10:54")
    assert app.messages == bodies(box) == ["Something broke"]


def test_the_scheduler_mails_that_the_worker_is_quiet_though_telegram_is_down(app, box):
    app.tick()
    app.sandbox.fail("telegram.*", 502, times=None)
    for _ in range(8):
        app.traveller.shift(timedelta(minutes=5))
        app("scheduler")
    assert len(box.messages) == 1
    app.tick()
    (body,) = bodies(box)
    assert "The worker is not running" in body


@pytest.mark.parametrize("subject", ["Q&A <b>{{ 7*7 }} 🔥 " * 6, "a\r\nBcc: x@example.com", "=?utf-8?q?a=0ABcc:_x?="])
def test_text_stays_text(sandbox, subject):
    client(sandbox).send("1", subject, f"{subject}\n.\nQUIT")
    (message,) = sandbox.mail.messages
    assert (message["Subject"], message["Bcc"]) == (" ".join(subject.split()), None)
    assert message.get_content() == f"{subject}\n.\nQUIT"


@pytest.mark.parametrize("verb", ["AUTH", "MAIL", "RCPT", "DATA"])
def test_the_password_reaches_no_log_or_job(app, monkeypatch, caplog, verb):
    caplog.set_level(logging.DEBUG)
    app.sandbox.mail.password = "p/w#7"  # too short for the general redaction
    configure(app, monkeypatch, **app.sandbox.mail.env)
    app.sandbox.mail.replies[verb] = "550 You said p/w#7"
    alert(app.ctx, "Something broke")
    app.tick()
    assert [job["status"] for job in app.jobs("send-backlog")] == ["queued"]
    assert "p/w#7" not in caplog.text + app("jobs", "list", "--json") + str(channels.troubles(app.ctx))


@pytest.mark.parametrize("implicit", [False, True], ids=["starttls", "smtps"])
def test_the_certificate_is_checked_before_the_password_is_sent(sandbox, certificate, monkeypatch, implicit):
    monkeypatch.setattr(provider, "_is_loopback", lambda host: False)
    sandbox.mail.implicit_tls = implicit
    with pytest.raises(PermanentError, match="certificate"):
        client(sandbox).send("1", "Hello", "Hello")
    assert "AUTH" not in sandbox.mail.commands
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    client(sandbox).send("1", "Hello", "Hello")
    assert bodies(sandbox.mail) == ["Hello"]


def test_a_remote_server_without_starttls_is_told_nothing(sandbox, monkeypatch):
    monkeypatch.setattr(provider, "_is_loopback", lambda host: False)
    with pytest.raises(PermanentError, match="STARTTLS"):
        client(sandbox).send("1", "Hello", "Hello")
    assert sandbox.mail.commands == ["EHLO"]


@pytest.mark.parametrize(
    "url", ["host:25", "http://host:25", "smtp://", "smtp://u:se/cret@host", "smtp://u:1#secret@h"]
)
def test_a_bad_url_is_named_but_not_quoted(url):
    with pytest.raises(PermanentError, match="SMTP_URL must") as caught:
        Mail(url, "you@example.com", allow_private=False)
    assert "cret" not in str(caught.value)


@pytest.mark.parametrize("to", ["you", "", "you@example.com\nBcc: x@example.com"])
def test_a_bad_address_is_named(to):
    with pytest.raises(PermanentError, match="ALERT_EMAIL_TO"):
        Mail("smtp://host", to, allow_private=False)


def test_check_signs_in_and_sends_nothing(app, monkeypatch):
    box = app.sandbox.mail
    configure(app, monkeypatch, **box.env | {"ALERT_EMAIL_TO": "a@example.com; Bea <b@example.com>"})
    assert channels.check(app.ctx, "email").endswith("a@example.com, b@example.com") and box.messages == []
    box.replies["RCPT"] = "450 Later"
    with pytest.raises(WaitError):
        channels.check(app.ctx, "email")
    box.password = "changed"
    with pytest.raises(PermanentError, match="refused the login"):
        channels.check(app.ctx, "email")


def test_a_stored_mail_server_may_not_be_on_a_private_address(app, monkeypatch):
    for name, value in app.sandbox.mail.env.items():
        keys.set_key(app.ctx, name, value)
    with pytest.raises(InputError, match="SLOTCAST_ALLOW_PRIVATE_URLS"):
        keys.set_key(app.ctx, "SMTP_URL", app.sandbox.mail.env["SMTP_URL"])
    with pytest.raises(PermanentError, match="SLOTCAST_ALLOW_PRIVATE_URLS"):
        channels.check(app.ctx, "email")
    configure(app, monkeypatch, SLOTCAST_ALLOW_PRIVATE_URLS="1")
    assert "takes mail" in channels.check(app.ctx, "email")
