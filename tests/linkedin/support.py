from click.testing import CliRunner

from slotcast.cli import cli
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
