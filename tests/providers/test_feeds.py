"""Fetching and reading feeds. Every request goes to a server that the test starts on loopback."""

import gzip
import socket
import ssl
import time
from datetime import timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from slotcast.providers import feeds
from slotcast.providers import fetch as fetching
from slotcast.providers.feeds import canonical, clean_link, entries_in, read_feed
from slotcast.providers.fetch import FetchError, is_public
from slotcast.support import clock
from tests.feeds import FeedServer, item, rss

BASE = "https://example.com/blog/feed"


@pytest.fixture
def server():
    with FeedServer() as running:
        yield running


def test_only_public_addresses_count_as_public():
    private = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 192.0.0.100 224.0.0.1
        255.255.255.255 :: ::1 fe80::1 fd00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""
    assert [text for text in private.split() if is_public(ip_address(text))] == []
    assert all(is_public(ip_address(text)) for text in ("93.184.216.34", "2606:2800::1", "64:ff9b::5db8:d822"))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433"])
def test_a_private_address_is_refused_before_any_request(server, host):
    server.serve(item("a"))
    with pytest.raises(FetchError, match="SLOTCAST_ALLOW_PRIVATE_URLS"):
        read_feed(f"http://{host}:{server.server_port}/feed", allow_private=False)
    assert server.requests == []


def test_each_hop_is_checked_and_the_checked_address_is_the_one_used(server, monkeypatch):
    """127.0.0.1 plays a public host, and 127.0.0.2 a private one that the name moves to after one look-up."""
    real, answers = socket.getaddrinfo, iter(["127.0.0.1", "127.0.0.2"])
    monkeypatch.setattr(fetching, "is_public", lambda address: str(address) == "127.0.0.1")
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *rest: real(host if str(host)[0].isdigit() else next(answers), *rest)
    )
    with FeedServer("127.0.0.2") as inside:
        server.pages["/feed"] = 302, {"Location": f"http://feed.test:{inside.server_port}/feed"}, b""
        with pytest.raises(FetchError, match="private address"):
            read_feed(f"http://feed.test:{server.server_port}/feed", allow_private=False)
    assert [request["Host"] for request in server.requests] == [f"feed.test:{server.server_port}"]
    assert inside.requests == []


def certificate_file(folder, host):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={host}")
    day = timedelta(days=1)
    unsigned = x509.CertificateBuilder().subject_name(name).issuer_name(name).public_key(key.public_key())
    unsigned = unsigned.serial_number(1).not_valid_before(clock.now() - day).not_valid_after(clock.now() + day)
    signed = unsigned.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), False).sign(key, hashes.SHA256())
    pem, file = serialization.Encoding.PEM, folder / "server.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(signed.public_bytes(pem) + private)
    return file


def test_https_checks_the_certificate_against_the_name(tmp_path, monkeypatch):
    file, real = certificate_file(tmp_path, "feed.test"), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *rest: real("127.0.0.1", *rest))
    monkeypatch.setattr(fetching.transport, "certificates", lambda: ssl.create_default_context(cafile=file))
    tls, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), FeedServer()
    tls.load_cert_chain(file)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    with server:
        server.serve(item("a"))
        assert read_feed(f"https://feed.test:{server.server_port}/feed", allow_private=True).entries
        with pytest.raises(FetchError, match="mismatch"):
            read_feed(f"https://other.test:{server.server_port}/feed", allow_private=True)


def test_redirects_compression_and_conditional_requests(server):
    stamp = "Mon, 01 Mar 2027 10:00:00 GMT"
    server.pages["/old"] = 301, {"Location": "/feed"}, b""
    headers = {"Content-Encoding": "gzip", "ETag": '"1"', "Last-Modified": stamp}
    server.pages["/feed"] = 200, headers, gzip.compress(rss(item("a")))
    reading = read_feed(f"{server.root}/old", allow_private=True)
    assert [entry.title for entry in reading.entries] == ["News of a"]
    server.pages["/feed"] = 304, {}, b""
    assert read_feed(f"{server.root}/old", *reading[1:], allow_private=True) == ([], '"1"', stamp)
    assert (server.requests[-1]["If-None-Match"], server.requests[-1]["If-Modified-Since"]) == ('"1"', stamp)


def trickle(out):
    out.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while out.write(b" "):
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        ((302, {"Location": "/feed"}, b""), "redirects more than 5"),
        ((302, {"Location": "file:///no/such/feed.xml"}, b""), "not http or https"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(11_000_000))), "larger than 10 MB"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(rss(item("a")))[:-30]), "cut off"),
        ((200, {"Content-Encoding": "gzip"}, b"plain"), "damaged"),
        ((500, {}, b""), "HTTP 500"),
        ((304, {}, b""), "HTTP 304"),
        (b"<html><body>Sign in</body></html>", "not an RSS or Atom feed"),
        (b"<rss><channel><tit", "not an RSS or Atom feed"),
        (b"", "not an RSS or Atom feed"),
        (rss(item("a", link="javascript:alert(1)"), item("b", link="")), "none of its items has a web link"),
        (trickle, "no complete answer"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_an_error(server, monkeypatch, page, reason):
    monkeypatch.setattr(fetching, "SECONDS", 0.5 if page is trickle else 20)
    server.pages["/feed"] = page
    with pytest.raises(FetchError, match=reason):
        read_feed(f"{server.root}/feed", allow_private=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_parser_expands_no_entity_and_reads_no_file(tmp_path, encoding):
    file = tmp_path / "own.xml"
    file.write_bytes(rss(item("from-the-file")))
    dtd = f'<!DOCTYPE rss [\n<!ENTITY a "expanded">\n<!ENTITY b "&a;&a;">\n<!ENTITY c SYSTEM "{file.as_uri()}">]>'
    channel = "<channel><item><title>&a; &b; &c;</title><link>/a</link></item></channel>"
    body = f'<?xml version="1.0" encoding="{encoding}"?>\n{dtd}<rss>{channel}</rss>'
    (entry,) = entries_in(body.encode(encoding), BASE)
    assert "expanded" not in entry.title and "from-the-file" not in entry.title
    with pytest.raises(FetchError):
        entries_in(str(file).encode(), BASE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_atom_comes_out_as_plain_text_with_whole_links(encoding):
    atom = f"""<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r
    <feed xmlns="http://www.w3.org/2005/Atom"><entry><id>tag:example.com,2027:1</id><title>Café &amp; R&amp;D</title>
    <link href="café au lait?p=1&amp;utm_source=rss#top"/><updated>2027-03-01T12:00:00+02:00</updated>
    <content type="html">&lt;p>One&lt;/p>&lt;script>x()&lt;/script>&lt;![odd]>&lt;p>t&lt;b>w&lt;/b>o</content>
    </entry></feed>"""
    (entry,) = entries_in(atom.encode(encoding), BASE)
    assert (entry.title, entry.summary, entry.published_at.hour) == ("Café & R&D", "One two", 10)
    assert entry.link == "https://example.com/blog/caf%C3%A9%20au%20lait?p=1"


def test_spellings_of_one_link_agree_and_other_pages_differ():
    same = ["https://example.com/a?x=1&y=2", "http://WWW.example.com:80/%61/?y=2&fbclid=z&x=1&UTM_Medium=m#xtor=RSS"]
    others = ["https://example.com/a?x=2&y=2", "https://example.com/b?x=1&y=2"]
    assert len({canonical(clean_link(link)) for link in same}) == 1
    assert len({canonical(clean_link(link)) for link in same + others}) == 3
    assert clean_link("https://example.com@example.org/") is None


def test_a_changelog_keeps_the_places_on_its_page():
    entries = entries_in(rss(*(item(name, link=f"https://example.com/log#{name}") for name in ("v2", "v1"))), BASE)
    assert len({entry.names[0] for entry in entries}) == 2
    assert {entry.link for entry in entries} == {"https://example.com/log#v2", "https://example.com/log#v1"}


def one_item(inside):
    item = f"<item><title>A</title><link>https://example.com/a</link>{inside}</item>"
    return f'<rss version="2.0"><channel>{item}</channel></rss>'.encode()


@pytest.mark.parametrize("tag", ["category", "dc:subject", "media:keywords", "tags", "author", "dc:creator"])
def test_tags_and_authors_never_reach_the_parsers_quadratic_handlers(tag):
    (item,) = feeds._items(one_item(f"<{tag}>one,two</{tag}>"), "")
    assert item["title"] == "A" and not {"tags", "author", "authors"} & set(item)


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("<a " + " ".join(f'a{n}="1"' for n in range(201)) + "/>", "attributes"),
        ("".join(f'<a xmlns:p{n}="u{n}"/>' for n in range(201)), "namespaces"),
        ('<a xml:base="b/">' * 1001 + "</a>" * 1001, "relative xml:base"),
        (f'<a xml:base="https://example.com/{"b" * 500}"/>', "500 characters"),
    ],
    ids=["attributes", "namespaces", "nested bases", "long base"],
)
def test_markup_that_the_parser_would_take_quadratic_time_over_is_refused(inside, cause):
    with pytest.raises(FetchError, match=cause):
        entries_in(one_item(inside), "https://example.com/feed")
