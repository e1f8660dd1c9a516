import copy
import json

import pytest
from jsonschema import Draft202012Validator

from slotcast.schemas.automation import parse_automation
from slotcast.schemas.clips import Clip
from slotcast.schemas.json_schema import json_schema
from slotcast.support.errors import InputError

BASE = {
    "id": "sleep-tips",
    "schedule": {"timezone": "Asia/Singapore", "posting_times": [{"time": "11:00 AM"}]},
    "content": {"scripts": [{"slides": ["One", "Two"], "caption": "Save this #sleep"}]},
}


def make(**changes):
    return parse_automation(copy.deepcopy(BASE) | changes)


def problems(**changes):
    with pytest.raises(InputError) as raised:
        make(**changes)
    return {problem.field: problem.message for problem in raised.value.problems}


def schedule(*rows, **settings):
    return {"timezone": "UTC", "posting_times": list(rows), **settings}


def test_defaults_post_nothing_unasked():
    automation = make()
    assert (automation.status, automation.posting_mode, automation.video) == ("paused", "review", None)
    assert "status" not in automation.model_fields_set
    assert "status" in make(status="Paused").model_fields_set


def test_lead_is_half_an_hour_unless_given():
    assert make().lead_minutes == 30
    assert make(kind="text", content={"topic": "t"}).lead_minutes == 30
    assert make(generation_lead_minutes=0).lead_minutes == 0


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("11:00 AM", "11:00"),
        ("11am", "11:00"),
        ("7.30 pm", "19:30"),
        ("7:30\u202fPM", "19:30"),
        (" 7\u00a0p.m.", "19:00"),
        ("12 AM", "00:00"),
        ("12:15pm", "12:15"),
        ("19:30:00", "19:30"),
        ("19:30:15", "19:30:15"),
    ],
)
def test_time_spellings(typed, meant):
    assert make(schedule=schedule({"time": typed})).schedule.posting_times[0].time == meant


@pytest.mark.parametrize("typed", ["25:00", "24:00", "7", "13pm", "7:60", "7:3", "", "11:00Z", 1170, 7.3, None])
def test_bad_times_are_refused(typed):
    assert "not a time of day" in problems(schedule=schedule({"time": typed}))["schedule.posting_times[0].time"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["FRIDAY", "mon", "Mon"], "Mon Fri"),
        ("weekdays", "Mon Tue Wed Thu Fri"),
        (["Weekends", "Tues"], "Tue Sat Sun"),
        ("Daily", "Mon Tue Wed Thu Fri Sat Sun"),
        ("Fri-Mon, thurs", "Mon Thu Fri Sat Sun"),
    ],
)
def test_day_spellings(typed, meant):
    assert make(schedule=schedule({"time": "9am", "days": typed})).schedule.posting_times[0].days == meant.split()


def test_every_problem_is_reported_with_its_field_and_a_fix():
    found = problems(
        id="../etc",
        status="lvie",
        posting_mod="auto",
        accounts=["tiktock:@a"],
        look={"styel": "outline"},
        schedule={
            "timezone": "Singapur",
            "every_hours": 4,
            "blackout_dates": ["01/02/2027"],
            "posting_times": [{"time": "9am", "days": []}, {"time": "9am", "days": ["Wendsday"]}, {}],
        },
    )
    expected = {
        "id": "letters, digits",
        "status": "did you mean 'live'",
        "posting_mod": "did you mean 'posting_mode'",
        "accounts[0]": "did you mean 'tiktok'",
        "look.styel": "did you mean 'style'",
        "schedule.timezone": "Asia/Singapore",
        "schedule.every_hours": "list each time",
        "schedule.blackout_dates[0]": "year-month-day",
        "schedule.posting_times[0].days": "leave `days` out",
        "schedule.posting_times[1].days": "Wednesday",
        "schedule.posting_times[2].time": "required",
    }
    assert found.keys() == expected.keys()
    assert all(words in found[field] for field, words in expected.items()), found


@pytest.mark.parametrize(
    "rows",
    [
        [{"time": "9:00"}, {"time": "9:59"}],
        [{"time": "23:30", "days": "Tue"}, {"time": "00:15", "days": "Wed"}],
        [{"time": "23:30", "days": "Sun"}, {"time": "00:15", "days": "Mon"}],
    ],
)
def test_rows_closer_than_the_gap_are_refused(rows):
    assert "min_gap_minutes is 60" in problems(schedule=schedule(*rows, min_gap_minutes=60)).popitem()[1]
    assert make(schedule=schedule(rows[0], rows[1] | {"enabled": False}, min_gap_minutes=60))


def test_accounts_have_one_spelling():
    typed = ["TikTok: acme", "twitter:@Acme", "acct_1", "0A1B2C3D-0000-4000-8000-00000000000F"]
    assert make(accounts=typed).accounts == ["tiktok:@acme", "x:@Acme", "acct_1", typed[3].lower()]
    assert "twice" in problems(accounts=["x:@acme", "Twitter:ACME"])["accounts[1]"]
    assert "needs an account" in problems(posting_mode="auto")["accounts"]
    assert len(problems(accounts=["@acme", "tiktok", "x:@", "x:@a, x:@b"])) == 4


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"content": {}}, "content"),
        ({"content": {"topic": "t", "scripts": [{"slides": ["a"]}]}}, "content"),
        ({"content": {"scripts": [{"posts": ["a"]}]}}, "content.scripts[0].posts"),
        ({"content": {"scripts": [{"caption": "a"}]}}, "content.scripts[0].slides"),
        ({"content": {"scripts": [{"slides": ["a" * 1001]}]}}, "content.scripts[0].slides[0]"),
        ({"content": {"scripts": [{"slides": ["a"]}], "hashtags": ["x"]}}, "content.hashtags"),
        ({"content": {"topic": "t", "hooks": ["a", "My {rom}"], "variables": {"room": ["a"]}}}, "content.hooks[1]"),
        ({"content": {"topic": "t", "slides": {"min": 7, "max": 5}}}, "content.slides"),
        ({"content": {"topic": "t", "slides": 0}}, "content.slides"),
        ({"content": {"topic": "t", "recycle_after_days": 1}, "recycle_after_days": 2}, "content.recycle_after_days"),
        ({"content": {"topics": [{"topic": "t", "weight": float("nan")}]}}, "content.topics[0].weight"),
        ({"kind": "text", "content": {"topic": "t"}, "video": {}}, "video"),
        ({"kind": "text"}, "content.scripts[0].slides"),
    ],
)
def test_content_that_cannot_work_names_its_field(changes, field):
    assert field in problems(**changes)


@pytest.mark.parametrize("character", ["\x00", "\x1b", "\ud83d", "\x85"])
def test_unprintable_characters_are_refused_everywhere(character):
    text = f"a{character}b"
    found = problems(name=text, look={"font": text}, content={"topic": "t", "variables": {"v": [text]}})
    assert found.keys() == {"name", "look.font", "content.variables.v[0]"}
    for changes in ({text: 1}, {"status": text}, {"accounts": [text]}, {"schedule": schedule({"time": text})}):
        assert all((field + message).isprintable() for field, message in problems(**changes).items())


@pytest.mark.parametrize("data", [None, [], "text", 3, {1: 2}, dict.fromkeys(map(str, range(10_000)))])
def test_anything_else_is_an_input_error(data):
    with pytest.raises(InputError, match=r"^a\.json: "):
        parse_automation(data, "a.json")


def test_the_stored_form_is_canonical_and_fits_the_schema():
    loose = BASE | {
        "$schema": "schema.json",
        "accounts": "Twitter:acme",
        "translate": {"target": "pt-br"},
        "video": {},
        "schedule": schedule({"time": "7pm", "days": "weekends"}, blackout_dates=["2027-12-26", "2027-12-25"] * 2),
        "content": {"topic": " a\r\nb ", "slides": 6, "body_words": "5-9", "hashtags": ["a"], "recycle_after_days": 9},
    }
    stored = parse_automation(loose).model_dump(mode="json")
    assert parse_automation(json.loads(json.dumps(stored))).model_dump(mode="json") == stored
    assert (stored["recycle_after_days"], stored["content"]["topic"]) == (9, "a\nb")
    assert stored["schedule"]["blackout_dates"] == ["2027-12-25", "2027-12-26"]
    validator = Draft202012Validator(json_schema())
    validator.validate(loose)
    validator.validate(stored)
    assert not validator.is_valid(BASE | {"posting_mod": "auto"})
    assert not validator.is_valid(BASE | {"schedule": schedule({"time": "25:00"})})


def test_the_schema_can_drive_a_form():
    schema = json_schema()
    Draft202012Validator.check_schema(schema)
    assert all("x-group" in field for name, field in schema["properties"].items() if name != "$schema")
    for model in (schema, *schema["$defs"].values()):
        for name, field in model["properties"].items():
            described = schema["$defs"].get(field.get("$ref", "").rpartition("/")[2], {}) | field
            assert described["title"] and described["description"], name
            validator = Draft202012Validator({"$defs": schema["$defs"], **field})
            for value in [*field.get("examples", []), *([field["default"]] if "default" in field else [])]:
                validator.validate(value)


def test_large_real_automations_fit_the_limits():
    automation = make(
        accounts=[f"tiktok:@a{n}" for n in range(200)],
        schedule=schedule(*({"time": f"{n // 10}:0{n % 10}"} for n in range(200))),
        content={"scripts": [{"slides": [f"Slide {n}"]} for n in range(5_000)]},
    )
    assert len(automation.content.scripts) == 5_000


def test_controls_are_those_of_one_platform():
    options = make(options={"tiktok": {"title": "Fixed"}, "threads": {"topic": "Sleep"}}).options
    photos = options.controls("tiktok", title=None, video=None)
    assert (photos["tiktokAutoAddMusic"], photos["tiktokTitle"]) == (True, "Fixed")
    assert all(key.startswith("tiktok") for key in photos)
    assert options.controls("tiktok", title="Own", video=None)["tiktokTitle"] == "Own"
    assert {"tiktokAutoAddMusic", "tiktokTitle"}.isdisjoint(options.controls("tiktok", title="Own", video=Clip(9)))
    assert options.controls("instagram", title=None, video=Clip(9))["instagramPublishType"] == "REEL"
    assert options.controls("instagram", title=None, video=None)["instagramPublishType"] == "TIMELINE"
    assert options.controls("threads", title="Own", video=None) == {"threadsTopicTag": "Sleep"}
    assert options.controls("x", title="Own", video=None) == {}


def test_a_long_first_line_gets_a_title_so_that_tiktok_keeps_the_whole_caption():
    def title(text):
        return make().options.controls("tiktok", title=None, video=None, text=text).get("tiktokTitle")

    assert title("Short\n" + "word " * 40) is None
    assert title("word " * 40) == "word " * 17 + "word…"
    assert title("🔥" * 60) == "🔥" * 44 + "…"


@pytest.mark.parametrize(("zone", "city"), [("EST", "New_York"), ("mst", "Denver"), ("CET", "Paris"), ("PST", "Los_")])
def test_a_zone_abbreviation_is_refused_with_its_city(zone, city):
    assert city in problems(schedule=schedule({"time": "9am"}, timezone=zone))["schedule.timezone"]


@pytest.mark.parametrize("zone", ["UTC", "GMT", "Etc/GMT+8"])
def test_fixed_offsets_stay(zone):
    assert make(schedule=schedule({"time": "9am"}, timezone=zone)).schedule.timezone == zone


@pytest.mark.parametrize("days", ["Mon, Wed and Fri", "Monday, Wednesday, AND Friday", "Mon & Wed & Fri"])
def test_days_joined_by_and(days):
    [row] = make(schedule=schedule({"time": "9am", "days": days})).schedule.posting_times
    assert row.days == ["Mon", "Wed", "Fri"]
