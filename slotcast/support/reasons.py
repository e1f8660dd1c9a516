"""Why a run, a publication or a job is in its state. Logic reads the code; only people read the sentence."""

from enum import StrEnum
from typing import NamedTuple

from slotcast.support.advice import Advice, Note, Step


class Code(StrEnum):
    """Stored in the database, so a value never changes."""

    ERROR = "error"  # a failure that has no code of its own

    # What a person can mend
    NO_KEY = "no_key"  # the target of these three is the key's name
    KEY_REFUSED = "key_refused"
    NO_CREDIT = "no_credit"
    SUBSCRIPTION_LAPSED = "subscription_lapsed"
    ACCOUNT_DOWN = "account_down"  # disconnected, unknown or signed out; the target is its name
    NO_PHOTOS = "no_photos"  # the target is a collection, or one picture as COLLECTION/FILE
    NO_ASSET = "no_asset"  # the target is `kind:name`
    FILES_LOST = "files_lost"
    SPEND_CAP = "spend_cap"
    RUN_OUT = "run_out"  # of scripts or hooks; the target is the automation

    # On its way
    STARTED = "started"
    RESTARTED = "restarted"  # by a mend
    NEEDS_REVIEW = "needs_review"
    SENT_BACK = "sent_back"  # by a reviewer, who wants it changed
    TOO_LATE = "too_late"
    MISSED = "missed"
    NOT_MENDED = "not_mended"  # in time, and the owner has been told
    NO_ARTICLE = "no_article"

    # Stopped by a person or an edit
    REJECTED = "rejected"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"  # the target of these three is the automation whose slot a one-off post gave back
    EDITED = "edited"
    SLOT_MOVED = "slot_moved"
    AUTOMATION_PAUSED = "automation_paused"
    AUTOMATION_DELETED = "automation_deleted"
    EVERYTHING_PAUSED = "everything_paused"
    ACCOUNT_PAUSED = "account_paused"
    QUEUE_PAUSED = "queue_paused"  # or everything, or its accounts: the post waits in line with no time
    ACCOUNT_REMOVED = "account_removed"
    LEFT_OUT = "left_out"  # by the account's own cap or ramp
    DAY_USED = "day_used"
    SLOT_USED = "slot_used"
    SLOT_TAKEN = "slot_taken"  # by the one-off post that is the target

    # What became of a post
    BY_HAND = "by_hand"
    FOUND_OUT = "found_out"  # it failed but might have been out, and a person says that it is
    ADOPTED = "adopted"  # after a restore
    TWIN = "twin"
    DUPLICATED = "duplicated"
    OUT_OF_REACH = "out_of_reach"
    DELETED_THERE = "deleted_there"
    MOVED_THERE = "moved_there"
    OVERDUE = "overdue"
    NOT_PUBLISHED = "not_published"
    NOT_WITHDRAWN = "not_withdrawn"
    WITHDRAWN_TOO_LATE = "withdrawn_too_late"
    MAYBE_OUT = "maybe_out"
    UNCONFIRMED = "unconfirmed"  # for a direct post, the target is its platform
    CUT_SHORT = "cut_short"  # a thread of which only the first parts are out
    DROPPED = "dropped"
    COMMENT_FAILED = "comment_failed"


# A person's own decisions, which only a person takes back.
TURNED_DOWN = (Code.REJECTED, Code.SKIPPED, Code.CANCELLED)
# Only a service or the media store can say that one of these is mended. For the others, the database can.
MENDED_OUTSIDE = {Code.KEY_REFUSED, Code.NO_CREDIT, Code.SUBSCRIPTION_LAPSED, Code.ACCOUNT_DOWN, Code.FILES_LOST}
MENDABLE = {*MENDED_OUTSIDE, Code.NO_KEY, Code.NO_PHOTOS, Code.NO_ASSET, Code.SPEND_CAP, Code.RUN_OUT}


def advice_for(code: str | None, target: str | None) -> Advice | None:
    """What follows from a code, so that a stored reason needs no advice of its own."""
    match code:
        case Code.NO_KEY | Code.KEY_REFUSED:
            return Step.SETTINGS()
        case Code.NO_PHOTOS if target:
            return Step.ADD_PHOTOS(target.partition("/")[0])
        case Code.NO_ASSET if target:
            return Step.ADD_ASSET(target.partition(":")[2])
        case Code.ACCOUNT_DOWN | Code.LEFT_OUT:
            return Step.ACCOUNTS()
        case Code.UNCONFIRMED if target:
            return Step.NETWORK(target)
        case Code.RUN_OUT if target:
            return Step.EDIT_AUTOMATION(target)
    return None


class Reason(NamedTuple):
    code: Code
    text: str
    target: str | None = None  # what it is about, such as a key's name or an account's id

    @property
    def mendable(self) -> bool:
        return self.code in MENDABLE

    @property
    def note(self) -> Note:
        return Note(self.text, advice_for(self.code, self.target))

    def saying(self, text: str) -> "Reason":
        return self._replace(text=text)
