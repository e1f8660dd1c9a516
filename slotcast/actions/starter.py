"""A commented automation to start from."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from string import Template

from slotcast.checks.automations import limit_problems
from slotcast.imports.automation_files import parse_text
from slotcast.schemas.automation import Kind
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.support.errors import InputError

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

$video$body""")

_VIDEO = """\
# The slides go out as one video, since an account above takes no pictures.
video: {}

"""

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
    - slides:
        - "A bedroom that puts you to sleep"
        - "Cool enough to want the blanket"
        - "Dark enough to lose your hand"
        - "Change one thing this week"
      caption: "Your bedroom does half the work. #sleep"
    - slides:
        - "How to nap and still sleep tonight"
        - "Lie down soon after lunch"
        - "Set an alarm for 20 minutes"
        - "Step outside when it rings"
      caption: "Short and early is the trick. #sleep #naps"
    - slides:
        - "The last hour of the day"
        - "Write tomorrow's list"
        - "Switch off the big light"
        - "Read until the page blurs"
      caption: "A good night starts in the evening. #sleep #habits"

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
    - posts:
        - "A status update that nobody reads is a diary. Ask who needs it before you write the next one."
    - posts:
        - "Block the hour before you need it. An empty calendar is an invitation to everyone else."
    - posts:
        - "Finish one thing before lunch. Five things at ninety percent have shipped nothing."

  # Or let a model write each post: set OPENROUTER_API_KEY, delete `scripts`, and uncomment these lines.
  # topic: "Calm, focused work in small teams"
  # audience: "Founders and team leads"
  # tone: "Plain and a little dry"
  # banned_phrases: ["game changer"]
"""


def starter(kind: Kind, automation_id: str, timezone: str, accounts: Sequence[str] = ()) -> str:
    """YAML that is valid as it stands and needs no key. A bad id, zone or account is an InputError."""
    frame = partial(
        _FRAME.substitute,
        kind=kind,
        id=json.dumps(automation_id),
        timezone=json.dumps(timezone, ensure_ascii=False),
        accounts=json.dumps(list(accounts), ensure_ascii=False),
        example_accounts='"x:@acme", "threads:@acme"' if kind == "text" else '"tiktok:@acme", "instagram:@acme"',
        body=_TEXT if kind == "text" else _SLIDESHOW,
    )
    [plain] = parse_text(frame(video=""), "")
    platforms = filter(None, map(platform_of, plain.accounts))
    needs_video = kind == "slideshow" and any(not LIMITS[platform].images for platform in platforms)
    text = frame(video=_VIDEO if needs_video else "")
    if problems := limit_problems(parse_text(text, "")):
        advice = ". Start without this account, and add it to the file together with that option"
        raise InputError(
            replace(problem, source="", message=problem.message + advice * problem.field.startswith("options"))
            for problem in problems
        )
    return text
