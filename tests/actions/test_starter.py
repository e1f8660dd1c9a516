import re

import pytest

from slotcast.actions.starter import starter
from slotcast.checks.automations import limit_problems
from slotcast.imports.automation_files import parse_text
from slotcast.slots import Timetable
from slotcast.support.errors import InputError


@pytest.mark.parametrize(("kind", "account"), [("slideshow", "instagram:@acme"), ("text", "x:@acme")])
def test_a_starter_is_valid_with_scripts_and_with_its_topic_uncommented(kind, account):
    text = starter(kind, "null", "Europe/Rome", [account])
    [automation] = parse_text(text, "starter")
    assert (automation.id, automation.kind, automation.schedule.timezone) == ("null", kind, "Europe/Rome")
    assert automation.content.scripts and automation.status == "paused"

    with_topic = re.sub(r"# (\w+: [\"\[{])", r"\1", re.sub(r"(?s)  scripts:.*?\n\n", "", text))
    [by_model] = parse_text(with_topic, "starter")
    assert by_model.content.topic
    assert limit_problems([automation]) == limit_problems([by_model]) == []


def test_bad_arguments_name_their_fields():
    with pytest.raises(InputError) as raised:
        starter("text", "a\nstatus: live", "Mars/Olympus")
    assert [problem.field for problem in raised.value.problems] == ["id", "schedule.timezone"]


@pytest.mark.parametrize("kind", ["slideshow", "text"])
def test_a_starter_has_scripts_for_a_week(kind):
    [automation] = parse_text(starter(kind, "a", "UTC"), "")
    assert len(automation.content.scripts) >= len(Timetable.of(automation.schedule).times)


def test_a_youtube_starter_is_a_video():
    [automation] = parse_text(starter("slideshow", "a", "UTC", ["YouTube:@acme", "tiktok:@acme"]), "")
    assert automation.video and limit_problems([automation]) == []


@pytest.mark.parametrize(
    ("kind", "account", "reason"),
    [("text", "tiktok:@acme", "takes no text posts"), ("slideshow", "pinterest:@acme", "needs a board.*Start without")],
)
def test_an_account_that_cannot_take_the_starter_is_refused(kind, account, reason):
    with pytest.raises(InputError, match=reason):
        starter(kind, "a", "UTC", [account])
