"""What a person can do next, as data. A sentence never names a command for something that a page can do."""

import shlex
from dataclasses import dataclass
from enum import Enum
from typing import Self
from urllib.parse import quote


class Step(Enum):
    """How a terminal words it, then a link's label and its page. Names are stored, so none ever changes."""

    AUTOMATIONS = "`slotcast automation list` shows them all.", "See the automations", "/automations"
    EDIT_AUTOMATION = "Correct it with `slotcast automation edit {0}`.", "Edit the automation", "/automations/{0}"
    SHOW_REPLACED = "`slotcast automation show {0} --replaced` prints it as a file that `apply` reads.", "", ""
    RESUME_AUTOMATION = "`slotcast automation resume {0}` makes it live.", "Resume the automation", "/automations"
    DELETE_AUTOMATION = "Remove it with `slotcast automation delete {0}`.", "Delete the automation", "/automations"
    SLOTS = "`slotcast slots {0}` lists its slots.", "See its slots", "/automations/{0}"
    PLAN = "`slotcast plan {0}` plans any new slots.", "Plan the new slots", "/automations"
    FEEDS = "`slotcast feeds list` shows its state.", "See the feeds", "/automations"
    RESUME_ALL = "`slotcast resume-all` resumes.", "Resume all", "/automations"
    RUNS = "`slotcast runs list` shows them.", "Open the calendar", "/"
    RUNS_IN_STATE = "`slotcast runs list --status {0}` lists them.", "Open the calendar", "/"
    WAITING = "See each with `slotcast runs show ID`, then `slotcast runs approve ID`.", "Review them", "/review"
    WHY = "`slotcast why {0}` says more.", "Open the post", "/runs/{0}"
    SHOW = "`slotcast runs show {0}` prints it.", "Open the post", "/runs/{0}"
    POST_NOW = "`slotcast runs approve {0}` posts it now.", "Post it now", "/runs/{0}"
    POST_AFTER_FIX = "Once that is fixed, `slotcast runs approve {0}` posts it.", "Send it again", "/runs/{0}"
    APPROVE = "`slotcast runs approve {0} --version {1}` posts it.", "Open the post", "/runs/{0}"
    REJECT = "`slotcast runs reject {0}` turns it down.", "Open the post", "/runs/{0}"
    RETRY = "Once that is fixed, `slotcast runs retry {0}` tries it again.", "Open the post", "/runs/{0}"
    SEND_REST = "`slotcast runs retry {0}` sends the rest.", "Open the post", "/runs/{0}"
    DISMISS = "`slotcast runs skip {0}` dismisses it.", "Open the post", "/runs/{0}"
    UNAPPROVE = "`slotcast runs unapprove {0}` takes that back.", "", ""  # pages offer these five as Undo
    MOVE_BACK = "`slotcast runs move {0} --to {1}` takes that back.", "", ""
    REOPEN = "`slotcast runs reopen {0}` takes that back.", "", ""
    REOPEN_SLOT = "`slotcast runs reopen {0} --at {1}` takes that back.", "", ""
    REVERT = "`slotcast runs revert {0} {1}` brings the last version back.", "", ""
    POST_BY_HAND = "`slotcast runs show {0} --out DIR` saves it for you to post.", "Open the post", "/runs/{0}"
    POST_LATE = "`slotcast runs approve ID` posts one late.", "Choose which to post late", "/"
    POSTS = "`slotcast post list` shows them.", "See the posts", "/posts"
    IMPORTS = "`slotcast post imports` lists them.", "See the imports", "/posts/import"
    UNDO_IMPORT = "`slotcast post undo-import {0}` takes it back.", "Undo the import", "/posts/import"
    ASSIGN_COLUMN = "`--column {0}=NAME` says what it holds, and `--column {0}=ignore` leaves it out.", "", ""
    NAME_ENCODING = "`--encoding {0}` names one.", "", ""
    QUEUES = "`slotcast queue list` shows the queues.", "See the posts", "/posts"
    QUEUE = "`slotcast queue show {0}` lists its posts.", "Open the queue", "/queues/{0}"
    ADD_TO_QUEUE = "Add one with `slotcast post add --next-slot {0}`.", "Add a post", "/queues/{0}"
    EDIT_POST = "Change it with `slotcast post edit {0}`.", "Edit the post", "/posts/{0}"
    MOVE_POST = "Move it with `slotcast post move {0}`.", "Move the post", "/posts/{0}"
    SCHEDULE_POST = "`slotcast post schedule {0}` brings it back.", "Schedule it again", "/posts/{0}"
    PUBLISH_POST = "`slotcast post publish {0}` posts it now.", "Post it now", "/posts/{0}"
    SEND_OR_STOP = "`slotcast post publish ID` sends one now; `slotcast runs skip ID` stops it.", "See the posts", "/"
    ATTACH = "Attach it again with `slotcast post edit {0} --media FILE`.", "Attach it again", "/posts/{0}"
    COLLECTIONS = "`slotcast collection list` shows them.", "See the collections", "/collections"
    PHOTOS = "`slotcast collection show {0}` lists the ids.", "See the photos", "/collections/{0}"
    ADD_PHOTOS = "Add photos with `slotcast collection add {0} PATH`.", "Add photos", "/collections"
    REMOVE_PHOTOS = "Or take them out with `slotcast collection remove {all}`.", "Remove photos", "/collections/{0}"
    ASSETS = "`slotcast asset list` shows them.", "See the assets", "/collections"
    ADD_ASSET = "Add it with `slotcast asset add {0} FILE`.", "Add the asset", "/collections"
    ACCOUNTS = "`slotcast account list` shows the accounts.", "See the accounts", "/accounts"
    BOARDS = "`slotcast account boards` lists their ids.", "", ""  # the form offers them
    LOCATIONS = "`slotcast account locations` lists their ids.", "", ""
    RESUME_ACCOUNT = "`slotcast account resume {0}` resumes it.", "Resume the account", "/accounts"
    NETWORK = "`slotcast {0} list` shows its accounts and unanswered posts.", "See the accounts", "/accounts"
    CONNECT = "`slotcast {0} connect` connects it.", "Connect it", "/accounts/connect/{0}"
    ANSWER = "Run `slotcast {0} answer {1} {2} there`, or `again` to send it, or `drop`.", "Answer", "/accounts"
    JOBS = "`slotcast jobs list` shows them.", "See the jobs", "/jobs"
    DEAD_JOBS = "See `slotcast jobs list --status dead`.", "See the jobs", "/jobs"
    RETRY_JOB = "Once that is fixed, run `slotcast jobs retry {0}`.", "Retry the job", "/jobs"
    ALERTS = "`slotcast alerts` has them all.", "See all alerts", "/jobs"
    TEST_ALERTS = "`slotcast alerts test` sends a test message.", "Send a test message", "/settings#alerts"
    SETTINGS = "", "Open Settings", "/settings"
    KEYS = "`slotcast keys list` shows where each key comes from.", "Open Settings", "/settings"
    SET_KEY = "`slotcast keys set {all}` stores it.", "Open Settings", "/settings"
    TOKENS = "`slotcast token list` shows the ids.", "See the tokens", "/settings"
    WEBHOOKS = "`slotcast webhook list` shows the webhooks.", "See the webhooks", "/settings#webhooks"
    RESULTS = "`slotcast results --refresh` pulls them now.", "Refresh the results", "/results"

    def __call__(self, *target: str) -> "Advice":
        command, label, path = self.value
        command = command.format(*map(shlex.quote, target), all=shlex.join(target))
        return Advice(self.name.lower(), target, command, label, path.format(*(quote(word, "") for word in target)))


@dataclass(frozen=True)
class Advice:
    """A next step. `target` is what it is about, then any further arguments. `path` is a page of the dashboard."""

    code: str
    target: tuple[str, ...]
    command: str
    label: str
    path: str


class Note(str):
    """A sentence with its advice. Build on one with `Note(...)`: an f-string or `+` keeps only the words."""

    advice: tuple[Advice, ...]

    def __new__(cls, *parts: object, sep: str = " ") -> Self:
        """Joins sentences and errors, and gathers their advice and any that is given. Empty parts are left out."""
        words = [str(part) for part in parts if part and not isinstance(part, Advice)]
        note = super().__new__(cls, sep.join(words))
        note.advice = advice_in(*words, *(part for part in parts if isinstance(part, Advice)))
        return note

    def __str__(self) -> str:
        return self  # so that `str(error)` keeps the advice


def advice_in(*parts: object) -> tuple[Advice, ...]:
    found = ((part,) if isinstance(part, Advice) else part.advice if isinstance(part, Note) else () for part in parts)
    return tuple(dict.fromkeys(advice for some in found for advice in some))


def links_in(*parts: object) -> list[Advice]:
    """The first advice for each page."""
    pages: dict[str, Advice] = {}
    return [advice for advice in advice_in(*parts) if advice.path and pages.setdefault(advice.path, advice) is advice]


def with_commands(text: str) -> str:
    """For a reader who has a terminal and no dashboard."""
    commands = " ".join(filter(None, (advice.command for advice in advice_in(text))))
    return text + ("\n" if "\n" in text else " ") + commands if commands else text
