from pathlib import Path

from slotcast.support.settings import load_settings


def test_the_environment_wins_over_the_file_under_any_of_a_settings_names(monkeypatch):
    Path(".env").write_text("AWS_REGION=file\nAWS_ENDPOINT_URL_S3=https://file.test\n")
    monkeypatch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "environment")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "https://environment.test")
    settings = load_settings()
    assert (settings.aws_region, settings.aws_endpoint_url) == ("environment", "https://environment.test")
