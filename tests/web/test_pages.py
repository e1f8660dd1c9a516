from sqlalchemy import update

from slotcast.actions import keys
from slotcast.store.tables import automation_specs
from slotcast.web.pages.shell import MAIN_TABS, MORE_TABS
from tests.results.support import result, store
from tests.support import automation
from tests.web.support import fields, ok

HTML = {"Accept": "text/html"}


def read(api, path):
    answer = api.get(path, headers=HTML)
    assert answer.status_code == 200, (path, answer.text)
    return answer.text


def test_every_page_opens_empty_and_with_a_damaged_automation(each_database, app, api):
    assert all(read(api, tab.path) for tab in MAIN_TABS + MORE_TABS)
    app.apply(automation())
    with app.ctx.db.transaction() as conn:
        conn.execute(update(automation_specs).values(spec="[not json"))
    assert all(read(api, tab.path) for tab in MAIN_TABS + MORE_TABS)
    assert "cannot be read" in read(api, "/automations")


def test_the_calendar_counts_what_a_cell_cannot_hold(app, api):
    app.apply(*(automation("12:00", id=f"a{n}", name=f"Number {n}", accounts=[f"threads:@a{n}"]) for n in range(200)))
    month = read(api, "/?view=month")
    assert month.count('class="entry"') == 3 * 35 and month.count("197 more") == 35
    last_page = read(api, "/?view=day&offset=100")
    assert last_page.count('class="entry"') == 100 and "offset=200" not in last_page
    assert read(api, "/?automation=a7").count('data-name="Number 7"') == 7
    assert read(api, "/automations?q=number+19").count('class="card automation"') == 11


def test_days_are_the_viewers(app, api):
    app.apply(automation(schedule={"posting_times": [{"time": "23:00", "days": "Mon"}]}))
    for zone, day, hour in [("Asia%2FTokyo", "02", "08:00"), ("nowhere", "01", "23:00")]:
        api.cookies.set("slotcast_zone", zone)
        assert f">{hour}</time>" in read(api, f"/?view=day&date=2027-03-{day}")


def test_a_run_without_an_automation_shows(app, api):
    post = {"text": "Hello", "accounts": ["threads:@acme"], "at": "2027-03-01T15:00:00Z", "draft": True}
    run = ok(api.post("/api/posts", json=post))
    app.tick()
    for path in ("/", "/review", f"/runs/{run['id']}"):
        assert "One-off post" in read(api, path), path


def test_the_calendar_leads_to_a_one_off_post_outside_this_week(app, api):
    assert "Nothing is planned yet" in read(api, "/")
    ok(api.post("/api/posts", json={"text": "Hello", "accounts": ["threads:@acme"], "at": "2027-03-09T15:00:00Z"}))
    this_week = read(api, "/")
    assert "Nothing in this period" in this_week and 'href="/?date=2027-03-08"' in this_week
    assert "Hello" in read(api, "/?date=2027-03-08")


def test_a_run_that_failed_with_nothing_made_offers_a_retry_and_no_approval(app, api):
    app.apply(automation(kind="slideshow", images={"collection": "rooms"}))
    app.tick()
    page = read(api, f"/runs/{app.run()['id']}")
    assert '/retry"' in page and '/approve"' not in page


def test_settings_offer_every_key(api):
    page = read(api, "/settings")
    assert [name for name in keys.NAMES if f'"PUT /api/keys/{name}"' not in page] == []


def test_results_give_their_number_of_posts_and_name_platforms_without_figures(app, api):
    app.apply(automation(accounts=["x:@acme"]))
    store(app.ctx, [result(100 * number, day=-1) for number in (1, 2, 3)])
    page = read(api, "/results")
    assert "2027-02-28: 600 views, 3 posts" in page and "Median 200 · 3 posts · too few to trust" in page
    (note,) = [note for note in ok(api.get("/api/results"))["notes"] if " X" in note]
    assert note.partition("'")[0] in page


def test_a_feeds_state_is_on_its_card(app, api):
    app.apply(automation(status="paused", content={"feeds": ["https://blog.example/feed.xml"]}))
    assert "Not read yet" in read(api, "/automations")


def test_a_browser_gets_failures_as_pages(api, stranger):
    assert stranger.get("/review", headers=HTML).headers["location"] == "/login"
    for path, status in [("/runs/<b>", 404), ("/?date=0001-01-01", 422), ("/results?days=0", 422)]:
        answer = api.get(path, headers=HTML)
        assert answer.status_code == status and "Back to the calendar" in answer.text and "<b>" not in answer.text


def test_keys_are_set_and_removed_but_never_read(ctx, api):
    assert fields(api.put("/api/keys/DEEPL_KEY", json={"value": " "})) == ["DEEPL_KEY"]
    ok(api.put("/api/keys/DEEPL_KEY", json={"value": "my-own-secret-key"}))
    assert ctx.key("DEEPL_KEY") == "my-own-secret-key"
    assert "my-own-secret-key" not in api.get("/api/keys").text + read(api, "/settings")
    ok(api.delete("/api/keys/DEEPL_KEY"))
    assert not ctx.key("DEEPL_KEY")


def test_a_window_with_too_many_slots_is_refused_but_keeps_its_filters(app, api, monkeypatch):
    monkeypatch.setattr("slotcast.views.calendar.MOST_SLOTS", 10)
    app.apply(automation(), automation(id="other"))
    assert api.get("/api/calendar/days", params={"from": "2027-03-01"}).status_code == 422
    assert "Too many slots" in api.get("/").text and "data-filters" in api.get("/").text
    assert "Too many slots" not in api.get("/?automation=tips").text


def test_telegram_values_that_cannot_be_right_are_refused(api):
    for name, bad, form, good in [
        ("CHAT_ID", "my chat", "@name", "-100123"),
        ("BOT_TOKEN", "oops", "colon", "1:a-b_c"),
    ]:
        refused = api.put(f"/api/keys/TELEGRAM_{name}", json={"value": bad})
        assert fields(refused) == [f"TELEGRAM_{name}"] and form in refused.text and bad not in refused.text
        ok(api.put(f"/api/keys/TELEGRAM_{name}", json={"value": good}))
