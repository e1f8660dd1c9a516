"""A file that is applied over edits made elsewhere."""

from pathlib import Path

import pytest

from slotcast.actions import automations
from slotcast.schemas.automation import parse_automation
from tests.support import automation


def scripts(*texts):
    return {"scripts": [{"posts": [text]} for text in texts]}


def edit(app, **changes):
    automations.save(app.ctx, parse_automation(automation(**changes)), None)


def test_validate_and_apply_name_what_is_undone_and_the_edit_can_be_had_back(each_database, app):
    app.apply(automation(content=scripts("Kept", "Dropped")))
    edit(app, content=scripts("Kept", "Added"))
    edit(app, content=scripts("Kept", "Added"), name="Typed")
    edited = app.json("automation", "show", "tips")
    app("automation", "show", "tips", "--replaced", fails=True)
    Path("tips.json").write_text(
        parse_automation(automation("12:00", content=scripts("Kept", "Dropped"))).model_dump_json()
    )
    for command in ("validate", "apply"):
        assert app.json("automation", "show", "tips") == edited
        said = app("automation", command, "tips.json")
        assert 'name: "Typed" becomes ""' in said
        assert 'loses {"posts": ["Added"]}' in said and 'gets back {"posts": ["Dropped"]}' in said
        assert "Kept" not in said and "posting_times" not in said, "the file's own change undoes nothing"
    assert "--replaced" in said and app.json("automation", "show", "tips")["name"] == ""
    Path("back.yaml").write_text(app("automation", "show", "tips", "--replaced"))
    assert "undid" not in app("automation", "apply", "back.yaml")
    assert app.json("automation", "show", "tips") == edited


def test_a_file_that_has_the_edit_undoes_nothing(app):
    app.apply(automation())
    edit(app, name="Typed")
    assert "undid" not in app.apply(automation("12:00", name="Typed"))
    assert "undid" not in app.apply(automation(name="From the file"))


def test_a_file_that_pauses_what_was_switched_on_says_so(app):
    app.apply(automation(status="paused"))
    app("automation", "resume", "tips")
    assert 'status: "live" becomes "paused"' in app.apply(automation(status="paused"))


def test_an_editor_of_a_deleted_automation_cannot_overwrite_a_new_one_with_its_id(each_database, app):
    seen = []
    for name in ("First", "Second", "Third"):
        app.apply(automation(name=name))
        for version in seen:
            with pytest.raises(automations.StaleError):
                automations.save(app.ctx, parse_automation(automation(name="Old tab")), version)
        stored = automations.get(app.ctx, "tips")
        assert stored.automation.name == name
        seen.append(stored.version)
        automations.delete(app.ctx, ["tips"])
