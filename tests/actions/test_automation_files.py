import io
import json
import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from slotcast.checks.automations import limit_problems
from slotcast.imports import automation_files
from slotcast.imports.automation_files import parse_text, read_automations, to_yaml
from slotcast.schemas.automation import parse_automation
from slotcast.schemas.json_schema import json_schema
from slotcast.support.errors import InputError

EXAMPLES = sorted(
    path for kind in ("yaml", "json", "toml") for path in (Path(__file__).parents[2] / "examples").glob(f"*.{kind}")
)
HEAD = "id: a\nschedule: {timezone: UTC, posting_times: [{time: 19:30}]}\n"
SCRIPT = HEAD + "content:\n  scripts:\n    - slides: [Caffè]\n"


def refusal(text, format="yaml"):
    with pytest.raises(InputError) as raised:
        parse_text(text, "f", format)
    return str(raised.value)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_are_valid_everywhere_and_survive_show_and_edit(path):
    [automation] = read_automations([path])
    assert limit_problems([automation]) == []
    assert parse_text(to_yaml(automation), "shown") == [automation]
    as_typed = (tomllib.loads if path.suffix == ".toml" else YAML(typ="safe").load)(path.read_text("utf-8"))
    Draft202012Validator(json_schema()).validate(json.loads(json.dumps(as_typed, default=str)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "a.YML").write_bytes(SCRIPT.replace("\n", "\r\n").encode(encoding))
    assert read_automations([tmp_path / "a.YML"]) == parse_text(SCRIPT, "f")


def test_json_on_standard_input(monkeypatch):
    data = parse_text(SCRIPT.replace("Caffè", "Hot 🔥"), "f")[0].model_dump(mode="json")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps([data], indent="\t").encode())))
    assert read_automations([Path("-")]) == [parse_automation(data)]


def test_unquoted_yaml_keeps_its_spelling():
    text = SCRIPT.replace("19:30", "7.30").replace("Caffè", "1.10, 007, no, true, 2027-01-01") + "look: {ratio: 4:5}"
    [automation] = parse_text(text, "f")
    assert automation.schedule.posting_times[0].time == "07:30"
    assert automation.content.scripts[0].slides == ["1.10", "007", "no", "true", "2027-01-01"]


def test_a_stray_tab_after_a_value_does_no_harm():
    assert parse_text(SCRIPT.replace("id: a", "id: a\t"), "f") == parse_text(SCRIPT, "f")


def test_native_toml_times():
    text = 'id = "a"\ncontent.topic = "t"\n[schedule]\ntimezone = "UTC"\nposting_times = [{time = 19:30:00}]'
    assert parse_text(text, "f", "toml")[0].schedule.posting_times[0].time == "19:30"


def test_lists_documents_and_merges():
    first = "- &base {id: b, schedule: {timezone: UTC, posting_times: [{time: 9am}]}, content: {topic: t}}\n"
    found = parse_text(f"---\n{SCRIPT}---\n{first}- {{id: c, <<: *base}}\n---\n", "f")
    assert [automation.id for automation in found] == ["a", "b", "c"]


@pytest.mark.parametrize(
    "lines",
    [
        "      caption: Save this #sleep",
        '      caption: "Save this" #sleep',
        "      caption: #sleep #habits",
        "      caption: Save this\n\n        #sleep",
        "    - slides:\n      - Tip #sleep",
        "    - slides:\n      - #sleep",
        "look:\n  text_color: #sleep",
    ],
)
def test_a_hashtag_is_never_lost_as_a_comment(lines):
    assert "YAML would drop '#sleep'" in refusal(SCRIPT + lines)


def test_real_comments_and_block_text_pass():
    lines = (
        "      title: 'Hi' # a note\n      #title: Old\n      caption: |\n        Hi #a\n        #b\nstatus: live #now"
    )
    assert parse_text(SCRIPT + lines, "f")[0].content.scripts[0].caption == "Hi #a\n#b"


@pytest.mark.parametrize(
    ("text", "format", "words"),
    [
        (SCRIPT + "id: b", "yaml", "id: line 6: this key is given twice"),
        (SCRIPT + "      caption: Tip: sleep", "yaml", "line 6, column 19"),
        ("id:\u00a0a\nname: a", "yaml", "no-break space"),
        (SCRIPT + "\tname: a", "yaml", "not tabs"),
        (SCRIPT + "name: a\x00", "yaml", "line 6: holds a control character"),
        (SCRIPT + "name: !important news", "yaml", "as a tag"),
        (SCRIPT + "name: *bold*", "yaml", "as an alias"),
        (SCRIPT + 'name: "\\UFFFFFFFF"', "yaml", "line 6, column 10: found invalid Unicode"),
        (SCRIPT + "name: \ud83d", "yaml", "not valid YAML"),
        ("a: &a [*a]", "yaml", "names nothing"),
        ("- " * 5_000, "yaml", "levels deep"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "yaml", "aliases repeat"),
        (SCRIPT + "kind:", "yaml", "kind: has no value"),
        ("# nothing", "yaml", "holds no automation"),
        ("", "json", "holds no automation"),
        ('{"id": 1, "id": 2}', "json", "'id' is given twice"),
        ('{\n"id": 1,\n]', "json", "line 3"),
        ("[" * 100_000, "json", "too deeply"),
        ("a = " + "[" * 100_000, "toml", "too deeply"),
        ("a = 1\nb = ", "toml", "not valid TOML"),
    ],
    ids=lambda value: ascii(value[-24:]),
)
def test_broken_files_say_where_and_why(text, format, words):
    assert words in refusal(text, format)


def test_all_problems_of_all_files_come_together(tmp_path, monkeypatch):
    monkeypatch.setattr(automation_files, "MAX_FILE_BYTES", 1_000)
    files = {"a.yaml": SCRIPT, "b.yaml": SCRIPT + "stats: live", "big.yaml": " " * 1_001}
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    (tmp_path / "old.yaml").write_text(SCRIPT, encoding="cp1252")
    with pytest.raises(InputError) as raised:
        read_automations([tmp_path / name for name in (*files, "old.yaml", "absent.json")])
    expected = ["did you mean 'status'", "is also in", "over the limit", "line 5: is not UTF-8", "cannot be read"]
    assert all(words in problem.message for words, problem in zip(expected, raised.value.problems, strict=True))


def test_shown_yaml_has_no_noise_but_keeps_the_status():
    shown = YAML(typ="safe").load(to_yaml(parse_text(SCRIPT + "video: {}", "f")[0]))
    assert list(shown) == ["id", "kind", "status", "posting_mode", "schedule", "content", "video"]


PIECES = [*"a #:-'\"\\\n\t{[*&!|>%@~?,🔥\u200d\u2028\ufeff\u00a0", "null", "---", "<<", "1.10", "\\ud83d\\udd25"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
def test_any_text_survives_show_and_edit(text):
    data = parse_text(SCRIPT, "f")[0].model_dump()
    automation = parse_automation(data | {"content": {"scripts": [{"slides": [text, text], "caption": text}]}})
    assert parse_text(to_yaml(automation), "shown") == [automation]


@pytest.mark.parametrize(
    "line",
    [
        "    - posts:\n      - We are # 1 in town",
        "\n      caption: Press # to hear more",
        "\n      title: # 1 in town",
        "\n    - slides: [It costs 1,000 dollars, Second]",
        "\n    - slides: [Sleep more, worry less]",
        "\n  facts: [1,200 customers]",
    ],
)
def test_words_are_never_cut_at_a_hash_or_a_comma(line):
    message = refusal(SCRIPT + line)
    assert "line 7: YAML would" in message and "use quotes" in message


def test_comments_on_settings_and_plain_lists_pass():
    lines = [
        "content:",
        "  topic: Sleep # for now",
        "  slides: 6 # 6 is plenty",
        "  call_to_action: 'Follow us' # 2nd try",
        "  variables: {count: [3,5,7], room: [The attic, loft]}",
        "  hooks: [Top 5, 3 more ways, iPhone tips] # three",
        "video: null",
    ]
    content = parse_text(HEAD + "\n".join(lines), "f")[0].content
    assert (content.topic, len(content.hooks), content.variables["count"]) == ("Sleep", 3, ["3", "5", "7"])


def test_an_empty_video_says_what_to_write():
    assert "video: line 6: is empty; write video: {}" in refusal(SCRIPT + "video:\nname: a")


@pytest.mark.parametrize("lines", ["      caption: “Save this #sleep”", "    - slides:\n      - ‘Tip # 1’"])
def test_curly_quotes_are_named_as_the_cause_of_a_comment(lines):
    assert "curly quotes" in refusal(SCRIPT + lines)


def test_curly_quotes_around_a_quotation_are_kept():
    [automation] = parse_text(SCRIPT + "      caption: “Your $24 beans”", "f")
    assert automation.content.scripts[0].caption == "“Your $24 beans”"


@pytest.mark.parametrize(
    ("text", "format", "cause"),
    [
        ("```yaml\nid: a\n```\n", "yaml", "line 1: ``` is a Markdown fence"),
        ('Here it is:\n```json\n{"id": "a"}\n```', "json", "line 2: ``` is a Markdown fence"),
        ("id: a\nschedule:\n\xa0\xa0timezone: UTC", "yaml", "line 3: holds a no-break space"),
        ("id: a\nkind:\xa0text\nname: b", "yaml", "line 2: holds a no-break space"),
        ('{"id":\xa0"a"}', "json", "line 1: holds a no-break space"),
        ('id\xa0= "a"', "toml", "line 1: holds a no-break space"),
    ],
)
def test_what_pasting_leaves_behind_is_named(text, format, cause):
    assert cause in refusal(text, format)


def test_shown_yaml_has_emoji_as_they_are():
    (spec,) = automation_files.parse_text(SCRIPT, "a.yaml")
    spec.content.scripts[0].__dict__["caption"] = caption = 'Rest 🌙 "well" \\ \u2028 👩‍💻'
    shown = automation_files.to_yaml(spec)
    assert "🌙" in shown and automation_files.parse_text(shown, "a.yaml")[0].content.scripts[0].caption == caption
