"""The stand-ins, as clients that others wrote for the real services see them."""

import io

import pytest
import requests
import tweepy
from mastodon import Mastodon, MastodonAPIError, MastodonNotFoundError, MastodonUnauthorizedError

from tests.providers.support import movie, picture


class Towards(requests.Session):
    """Tweepy has no setting for its host, so the address is changed before a request is signed."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, url, **more):
        return super().request(
            method, self.url + url[url.index("/", len("https://")) :] if url.startswith("https") else url, **more
        )


def test_mastodon_py_posts_a_thread_with_media_and_reads_it_back(sandbox):
    server = sandbox.networks["mastodon"]
    account = server.add_account()
    client = Mastodon(access_token=account.answers["token"], api_base_url=server.url, session=Towards(server.url))
    me = client.account_verify_credentials()
    assert me.acct == "ada" and client.instance_v2().configuration.statuses.max_characters == 500
    assert "read:statuses" in client.app_verify_credentials().scopes

    photo = client.media_post(io.BytesIO(picture()), "image/jpeg", description="Navy")
    first = client.status_post("Q&A é", media_ids=[photo], visibility="public", idempotency_key="one")
    assert client.status_post("Other", visibility="public", idempotency_key="one").id == first.id
    clip = client.media_post(io.BytesIO(movie(5, 720, 1280)), "video/mp4")
    assert clip.url is None and client.media(clip).url
    second = client.status_post("Two", in_reply_to_id=first, media_ids=[clip], visibility="public")

    assert server.chains() == [["Q&A é", "Two"]] and server.published()[0].media == [("picture", picture(), "Navy")]
    assert [each.id for each in client.account_statuses(me, exclude_reblogs=True)] == [second.id, first.id]
    assert client.status_source(first).text == "Q&A é" and first.content == "<p>Q&amp;A é</p>"
    assert [each.replies_count for each in client.statuses([first, second])] == [1, 0] and first.created_at.tzinfo
    with pytest.raises(MastodonAPIError, match="422"):
        client.status_post("a" * 501, visibility="public")
    with pytest.raises(MastodonNotFoundError):
        client.status_post("Lost", in_reply_to_id="1", visibility="public")
    account.revoked = True
    with pytest.raises(MastodonUnauthorizedError):
        client.account_verify_credentials()


def test_tweepy_signs_posts_a_thread_and_reads_it_back(sandbox):
    x = sandbox.networks["x"]
    keys = x.add_account().answers
    client = tweepy.Client(None, keys["api_key"], keys["api_secret"], keys["token"], keys["token_secret"])
    client.session = Towards(x.url)
    me = client.get_me().data
    first = client.create_tweet(text="Q&A at example.com").data
    client.create_tweet(text="Two", in_reply_to_tweet_id=first["id"])
    assert me.username == "ada" and x.chains() == [["Q&A at example.com", "Two"]]

    fields = ["created_at", "entities", "referenced_tweets", "public_metrics"]
    reply, post = client.get_users_tweets(
        me.id, tweet_fields=fields, start_time="2020-01-01T00:00:00Z", user_auth=True
    ).data
    assert reply.referenced_tweets[0].id == post.id and post.public_metrics["reply_count"] == 1 and post.created_at
    assert post.text == f"Q&amp;A at {post.entities['urls'][0]['url']}"
    with pytest.raises(tweepy.Forbidden, match="duplicate content"):
        client.create_tweet(text="Two")
    with pytest.raises(tweepy.BadRequest):
        client.create_tweet(text="Quoted", quote_tweet_id=first["id"])
    client.access_token_secret = "wrong"
    with pytest.raises(tweepy.Unauthorized):
        client.get_me()
