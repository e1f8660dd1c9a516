"""A model that is gone, or about to be, is reported before it costs a post."""

from slotcast.content.asking import DEFAULT_MODEL, FALLBACKS
from slotcast.diagnosis import doctor
from tests.support import automation


def states(app):
    return [check.state for check in doctor.examine(app.ctx) if check.name == "model"]


def told(app, model):
    return [message for message in app.messages if model in message]


def writing(**content):
    return automation("23:00", content={"topic": "Better sleep", **content})


def test_a_model_is_reported_once_before_its_last_day_and_once_after(app):
    app.sandbox.openrouter.models["acme/old"] = "2027-04-10"
    app.apply(writing(model="acme/old"))
    app.tick()
    assert (states(app), told(app, "acme/old")) == ([], [])
    for day in (11, 12, 13):
        app.at("12:00", day)
        app.tick()
    (warning,) = told(app, "acme/old")
    assert "2027-04-10" in warning and "tips" in warning and states(app) == ["warning"]
    app.sandbox.openrouter.retired.add("acme/old")
    for day in (41, 42, 43):
        app.at("12:00", day)
        app.tick()
    assert (states(app), len(told(app, "acme/old"))) == (["failed"], 2)


def test_the_default_model_fails_the_check_only_when_its_fallbacks_are_gone_too(app):
    app.apply(writing())
    assert states(app) == []
    app.sandbox.openrouter.retired.add(DEFAULT_MODEL)
    assert states(app) == ["warning"]
    app.sandbox.openrouter.retired.update(FALLBACKS)
    assert states(app) == ["failed"] * 3


def test_scripts_need_no_model(app):
    app.sandbox.openrouter.retired.add(DEFAULT_MODEL)
    app.apply(automation())
    assert states(app) == []
