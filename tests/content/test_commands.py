import json

from click.testing import CliRunner

from slotcast.cli.library import asset, collection
from slotcast.cli.owners import spend
from tests.content.support import picture


def output(command, *arguments):
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_collection_commands(tmp_path):
    (tmp_path / "a.jpg").write_bytes(picture())
    (tmp_path / "notes.txt").write_text("words")
    assert "collection add" in output(collection, "list")
    assert "Added 1 image to 'beds'" in output(collection, "add", "beds", "a.jpg", "notes.txt")
    assert json.loads(output(collection, "list", "--json")) == [{"name": "beds", "images": 1}]
    assert json.loads(output(collection, "show", "beds", "--json"))[0]["id"] in output(collection, "show", "beds")
    assert CliRunner().invoke(collection, ["remove", "beds"], input="n\n").exit_code == 1
    assert "Removed 1 image" in output(collection, "remove", "beds", "--yes")


def test_asset_commands(tmp_path):
    (tmp_path / "logo.png").write_bytes(picture(kind="PNG"))
    assert "look.logo" in output(asset, "add", "mark", "logo.png")
    assert "mark" in output(asset, "list")
    output(asset, "remove", "mark")
    assert json.loads(output(asset, "list", "--json")) == []


def test_spend_command():
    assert "The cap is $20.00" in output(spend, "--cap", "20")
    assert json.loads(output(spend, "--no-cap", "--json"))["cap"] is None
