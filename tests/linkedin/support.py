from click.testing import CliRunner

from slotcast.cli import cli
from slotcast.providers.networks import client_for
from slotcast.providers.networks.client import Options
from slotcast.providers.networks.seam import Part
from tests.support import automation

ADA = "linkedin:@ada-lovelace"


def connect(token, *options, fails=False):
    result = CliRunner().invoke(cli, ["linkedin", "connect", *options], input=token, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result.output


def saying(text="Hello", comment=None, at="11:00", **changes):
    content = {"scripts": [{"posts": [text], "first_comment": comment}, {"posts": ["The next one"]}]}
    return automation(at, **{"accounts": [ADA], "content": content} | changes)


def slideshow(*slides, **changes):
    content = {"scripts": [{"slides": list(slides), "caption": "Slides"}]}
    return automation(kind="slideshow", accounts=[ADA], content=content, **changes)


def prepare(app, *documents):
    app.apply(*documents or [saying()])
    app.tick()


def tick_at(app, time, day=0):
    app.at(time, day)
    return app.tick()


def statuses(app):
    return {pub["account"]: pub["status"] for pub in app.runs()[0]["publications"]}


def alerts(app):
    return [
        " ".join([each["text"], *(step["command"] for step in each["advice"])])
        for each in app.json("alerts")
        if each["kind"] == "alert" and "has not run" not in each["text"]
    ]


def client_of(stand_in):
    client = client_for("linkedin", Options({"LINKEDIN_API_URL": stand_in.url}))
    return client, client.connect({"token": stand_in.token()}).credential


def publish(client, credential, text):
    client.publish(credential, client.prepare(credential, Part(text)), key="")
