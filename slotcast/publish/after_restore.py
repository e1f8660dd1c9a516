"""What the install that a backup came from may have done with a direct post, unseen, before the hold was lifted."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from propcache.api import cached_property
from sqlalchemy import Connection, select

from slotcast.publish.direct_post import DirectPost, was_asked_about
from slotcast.schemas.automation import Automation
from slotcast.slots import instants, timetable_of
from slotcast.store.posts import settings_of
from slotcast.store.states import SendState
from slotcast.store.tables import publications, sends
from slotcast.store.tables.direct import restores
from slotcast.store.tables.sources import articles
from slotcast.support.errors import NotFoundError

RESTORED = "Slotcast was restored from a backup, and the old install may have published it."
SAME_ARTICLE = "Slotcast was restored from a backup, and the old install may have posted about the same article."
MOVED_FROM = timedelta(days=7)  # how far ahead a slot may have been that a person moved to before the restore
CATCHING_UP = timedelta(minutes=10)  # a run that is planned this soon after the restore, the old install had too


def doubt(conn: Connection, post: DirectPost) -> None:
    """Have it looked for first, if it could be out. What no look can settle is asked about at once."""
    if not (last := conn.execute(select(restores).order_by(restores.c.lifted_at.desc()).limit(1)).first()):
        return
    if not was_asked_about(conn, post.pub.id, since=last.lifted_at):
        _Gap(post, last.backup_at or last.lifted_at, last.lifted_at).act()


@dataclass
class _Gap:
    post: DirectPost
    backup_at: datetime
    lifted_at: datetime

    def act(self) -> None:
        post, due = self.post, self.post.earliest <= self.lifted_at or self.post.send.state != SendState.HELD
        if self._article_may_be_out:
            post.ask(SAME_ARTICLE)
        elif self._can_be_found(early=True) and post.earliest <= self.lifted_at + MOVED_FROM:
            self._look(since=self.backup_at)
        elif due and self._can_be_found(early=False):
            self._look(since=None)
        elif due or self._was_up_for_approval:
            post.ask(RESTORED)

    def _look(self, since: datetime | None) -> None:
        post = self.post
        post.enter(post.send.state)
        post.change(elsewhere_from=since, elsewhere_until=self.lifted_at)
        post.start_job(post.ready_by)

    def _can_be_found(self, early: bool) -> bool:
        """By its key, or else by its words. Away from its own time, those must be words that no other post has."""
        network, run = self.post.network, self.post.run
        if network.repeatable:
            return True
        written_since = run.media_at is None or run.media_at > self.backup_at
        reworded = written_since and run.slot and self._automation and self._automation.writes_anew
        return network.can_find and not reworded and not (early and self._shares_words)

    @cached_property
    def _automation(self) -> Automation | None:
        try:
            return settings_of(self.post.conn, self.post.run)
        except NotFoundError:
            return None

    @property
    def _shares_words(self) -> bool:
        pub, column = self.post.pub, publications.c
        others = select(sends.c.id).join(publications, column.id == sends.c.publication_id)
        others = others.where(column.owner_id == pub.owner_id, column.account_id == pub.account_id, column.id != pub.id)
        others = others.where(column.status != "withdrawn", sends.c.text == self.post.send.text)
        return self.post.conn.scalar(others.limit(1)) is not None

    @property
    def _was_up_for_approval(self) -> bool:
        """A person who approves a post can send it at once."""
        run = self.post.run
        return run.approved_at is not None and run.created_at <= self.lifted_at + CATCHING_UP

    @property
    def _article_may_be_out(self) -> bool:
        """At an earlier slot, whose words are unknown."""
        conn, run = self.post.conn, self.post.run
        source = (run.content or {}).get("source") or {}
        if not (source.get("article") and self._automation) or (run.media_at or self.lifted_at) < self.backup_at:
            return False
        own = {"owner_id": run.owner_id, "automation_id": run.automation_id, "key": source["key"]}
        dated = conn.scalar(select(articles.c.published_at).filter_by(**own))
        if dated is None or dated > self.lifted_at:
            return False
        passed = instants(timetable_of(self._automation), max(dated, self.backup_at), self.lifted_at)
        return any(slot != run.slot for slot in passed)
