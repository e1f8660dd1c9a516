import json
from pathlib import Path
from typing import Literal

from playwright.sync_api import expect
from pydantic import BaseModel, Field
from ruamel.yaml import YAML

from slotcast.schemas.json_schema import json_schema
from tests.browser.support import TRICKY, box, button, told
from tests.support import automation
from tests.web.support import ok

EXAMPLES = Path(__file__).parents[2] / "examples"


def stored(api, id_="tips"):
    return ok(api.get(f"/api/automations/{id_}"))["automation"]


def open_every_fold(page):
    while page.evaluate("[...document.querySelectorAll('#sections details:not([open])')].map(d => d.reveal()).length"):
        pass


def test_saving_changes_only_what_was_touched(page, api):
    example = YAML(typ="safe").load(EXAMPLES / "houseplants.yaml")
    awkward = {
        "topic": "Two\r\nlines  ",
        "call_to_action": "One\nbreak",
        "variables": {"2": ["b"], "constructor": ["a"]},
    }
    many = {"scripts": [{"posts": [f"Post {number}\r\n "]} for number in range(60)]}
    for given in (
        example,
        automation(content=awkward, recycle_after_days=0),
        automation("15:00", id="many", content=many),
    ):
        before = ok(api.post("/api/automations", json=json.loads(json.dumps(given, default=str))))["automation"]
        page.goto(f"/automations/{before['id']}")
        box(page, "Name").fill("Renamed")
        open_every_fold(page)
        button(page, "JSON").click()
        button(page, "Form").click()
        button(page, "Save").click()
        told(page, "Saved Renamed")
        assert stored(api, before["id"]) == before | {"name": "Renamed"}


def test_a_stale_save_is_refused_and_keeps_what_was_typed(app, page, api):
    app.apply(automation())
    page.goto("/automations/tips")
    box(page, "Name").fill("Mine")
    app.apply(automation("12:00"))
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("someone else changed")
    expect(box(page, "Name")).to_have_value("Mine")
    assert stored(api)["name"] == ""
    button(page, "Combine with mine").click()
    expect(box(page, "Time")).to_have_value("12:00")
    button(page, "Save").click()
    told(page, "Saved Mine")
    assert stored(api)["schedule"]["posting_times"][0]["time"] == "12:00"


def test_errors_stand_beside_their_fields_and_bad_json_is_kept(app, page):
    app.apply(automation())
    page.goto("/automations/tips")
    box(page, "Jitter minutes").fill("ten")
    button(page, "JSON").click()
    raw = box(page, "The automation as JSON")
    draft = json.loads(raw.input_value())
    raw.fill("{oops")
    button(page, "Form").click()
    expect(page.get_by_role("alert")).to_contain_text("not valid JSON")
    expect(raw).to_have_value("{oops")
    draft["content"]["scripts"][3]["posts"] = [""]
    draft["options"]["threads"]["topic"] = "a.b"
    raw.fill(json.dumps(draft))
    button(page, "Form").click()
    button(page, "Save").click()
    for path in ("schedule.jitter_minutes", "content.scripts[3].posts[0]", "options.threads.topic"):
        expect(page.locator(f'[data-path="{path}"] > .error')).to_be_visible()
    expect(box(page, "Jitter minutes")).to_have_value("ten")


class Mail(BaseModel):
    by: Literal["mail"]
    address: str


class Call(BaseModel):
    by: Literal["call"]
    rings: int


class Sponsor(BaseModel):
    company: str
    paid: bool = False


class Invented(BaseModel):
    motto: str = Field(default="", json_schema_extra={"x-group": "Brand new"})
    contact: Mail | Call = Field(title="Contact")
    sponsor: Sponsor | None = Field(default=None, title="Sponsor")
    scores: list[int] = []
    prices: dict[str, float] = {}


def test_new_schema_fields_appear_with_no_code_for_them(page, monkeypatch):
    schema, invented = json_schema(), Invented.model_json_schema()
    for part in ("properties", "$defs"):
        schema[part] |= invented[part]
    monkeypatch.setattr("slotcast.web.api.automations.json_schema", lambda: schema)
    page.goto("/new-automation")
    expect(page.get_by_role("heading", name="Brand new")).to_be_visible()
    box(page, "Motto").fill("Onward")
    box(page, "Form of Contact").select_option("Call")
    box(page, "Rings").fill("3")
    box(page, "Sponsor").check()
    box(page, "Company").fill("Acme")
    box(page, "Paid").check()
    button(page, "Add to Scores").click()
    box(page, "Scores 1").fill("7")
    button(page, "Add to Prices").click()
    page.keyboard.type("tea")
    box(page, "Value of Prices 1").fill("2.5")
    button(page, "JSON").click()
    assert Invented.model_validate_json(box(page, "The automation as JSON").input_value(), strict=True) == Invented(
        motto="Onward",
        contact=Call(by="call", rings=3),
        sponsor=Sponsor(company="Acme", paid=True),
        scores=[7],
        prices={"tea": 2.5},
    )


def test_a_board_and_a_location_are_chosen_by_name(app, page, api):
    app.sandbox.postfast.account("pinterest").destinations["42"] = TRICKY
    ok(api.post("/api/automations", json=automation(options={"pinterest": {"board": "1055599906731"}})))
    page.goto("/automations/tips")
    expect(box(page, "Name")).to_be_visible()
    open_every_fold(page)
    expect(box(page, "Choose a board")).to_have_value("1055599906731")
    box(page, "Choose a board").select_option(label=TRICKY)
    box(page, "Choose a location").select_option(label="Acme Downtown")
    page.set_viewport_size({"width": 390, "height": 800})
    box(page, "Choose a location").scroll_into_view_if_needed()
    button(page, "Save").click()
    told(page, "Saved")
    options = stored(api)["options"]
    assert options["pinterest"]["board"] == "42"
    assert options["google_business_profile"]["location"] == "accounts/1093/locations/4875"


def test_the_composer_writes_a_chosen_board_into_the_options(app, page, api):
    app.sandbox.postfast.account("pinterest").destinations["42"] = TRICKY
    page.goto("/posts/new")
    page.locator("[name=accounts]").fill("pinterest:@acme")
    box(page, "Choose a board").select_option(label=TRICKY)
    expect(page.locator("[name=options]")).to_have_value("pinterest.board=42")
    expect(page.locator("#location")).to_be_hidden()
