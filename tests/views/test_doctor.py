from slotcast.diagnosis import doctor
from tests.support import automation


def test_it_says_when_it_has_not_checked_every_automation(app, monkeypatch):
    monkeypatch.setattr(doctor, "MOST_AUTOMATIONS", 1)
    app.apply(automation("19:00"))
    assert "only the first" not in app("doctor")
    app.apply(automation("20:00", id="other"))
    assert "only the first 1 live ones were checked" in app("doctor")
