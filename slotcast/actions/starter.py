"""A commented automation to start from."""

import json
from collections.abc import Sequence
from string import Template

from slotcast.actions.automation_files import parse_text
from slotcast.schemas.automation import Kind

_FRAME = Template("""\
# Check this file with `slotcast automation validate FILE`, and save it with `slotcast automation apply FILE`.
# A new automation is paused. `slotcast automation resume ID` makes it live.
id: $id
kind: $kind

# review: each post waits for your approval. auto: it goes out unaided. manual: you post it yourself.
posting_mode: review

# Accounts that are connected at PostFast, such as [$example_accounts].
accounts: $accounts

schedule:
  timezone: $timezone
  # Moves each post by up to this many minutes either way.
  jitter_minutes: 0
  posting_times:
    - time: "11:00 AM"
      days: [Mon, Wed, Fri]
    - time: "7:30 PM"
      days: weekends

# Each script is used once. To use them again after a while:
# recycle_after_days: 60

$body""")

_SLIDESHOW = """\
# Slides get plain backgrounds. For photos, run `slotcast collection add bedrooms FOLDER` and add:
# images:
#   collection: bedrooms

content:
  # Your own words, in order. Keep the quotes: without them, YAML reads a #hashtag as a comment.
  scripts:
    - slides:
        - "3 small habits that fixed my sleep"
        - "The same alarm every day, weekends too"
        - "Daylight before the first coffee"
        - "The phone charges in the kitchen"
        - "Pick one and try it tonight"
      caption: "The boring ones work best. #sleep #habits"
    - slides:
        - "Wide awake at 3 a.m.?"
        - "Turn the clock away"
        - "Get up and read somewhere dim"
        - "Go back when your eyes feel heavy"
      caption: "Save this for the next long night. #sleep"

  # Or let a model write each post: set OPENROUTER_API_KEY, delete `scripts`, and uncomment these lines.
  # topic: "Small habits for better sleep"
  # audience: "People who work at a desk and lie awake"
  # tone: "Warm and direct, with no hype"
  # slides: {min: 5, max: 7}
  # hashtags: ["#sleep", "#habits"]
"""

_TEXT = """\
content:
  # Your own words, in order. Keep the quotes: without them, YAML reads a #hashtag as a comment.
  # Several posts in one script make a thread, which stays a draft for you to post.
  scripts:
    - posts:
        - "Write tomorrow's first task before you close the laptop. Mornings are for doing it, not for choosing it."
    - posts:
        - "If a meeting has no question to answer, it is a newsletter with worse scheduling."

  # Or let a model write each post: set OPENROUTER_API_KEY, delete `scripts`, and uncomment these lines.
  # topic: "Calm, focused work in small teams"
  # audience: "Founders and team leads"
  # tone: "Plain and a little dry"
  # banned_phrases: ["game changer"]
"""


def starter(kind: Kind, automation_id: str, timezone: str, accounts: Sequence[str] = ()) -> str:
    """YAML that is valid as it stands and needs no key. A bad id, zone or account is an InputError."""
    text = _FRAME.substitute(
        kind=kind,
        id=json.dumps(automation_id),
        timezone=json.dumps(timezone, ensure_ascii=False),
        accounts=json.dumps(list(accounts), ensure_ascii=False),
        example_accounts='"x:@acme", "threads:@acme"' if kind == "text" else '"tiktok:@acme", "instagram:@acme"',
        body=_TEXT if kind == "text" else _SLIDESHOW,
    )
    parse_text(text, "")
    return text
