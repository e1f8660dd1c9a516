"""The folder and the bucket behave alike."""

import os

import httpx
import pytest

from slotcast.context import open_media
from slotcast.store.media import MediaMissing
from slotcast.support.errors import InputError, PermanentError, WaitError
from slotcast.support.settings import load_settings


@pytest.mark.parametrize("kind", ["folder", pytest.param("bucket", marks=pytest.mark.slow)])
def test_a_store_keeps_lists_and_deletes(kind, request):
    if kind == "bucket":
        request.getfixturevalue("bucket")
    media, keys = open_media(load_settings()), ["bob/runs/1/a.jpg", "bob/runs/12/a.jpg", "bobby/é 50%#.ttf"]
    for key in keys:
        media.put(key, key.encode())
    assert [media.get(key).decode() for key in keys] == keys
    assert sorted(media.files_in("bob")) == keys[:2] and list(media.files_in("bobby")) == keys[2:]
    media.delete_folder("bob/runs/1")
    media.delete("bob/never-there")
    assert list(media.files_in("bob")) == keys[1:2]
    assert [media.has(key) for key in keys] == [False, True, True]
    with pytest.raises(MediaMissing):
        media.get(keys[0])
    with pytest.raises(PermanentError, match="not a media key"):
        media.get("bob/../bobby/a")


def test_objects_are_private_and_a_wrong_secret_makes_jobs_wait(bucket, monkeypatch):
    open_media(load_settings()).put("default/a", b"a")
    address = os.environ["SLOTCAST_MEDIA_URL"].replace("s3:/", bucket.url)
    assert httpx.get(f"{address}/default/a", trust_env=False).status_code == 403
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(WaitError, match="SignatureDoesNotMatch"):
        open_media(load_settings()).get("default/a")


@pytest.mark.parametrize("address", ["https://host/bucket", "s3://", "s3://key:secret@bucket", "s3://bucket/../x"])
def test_a_wrong_address_is_named(address, monkeypatch):
    monkeypatch.setenv("SLOTCAST_MEDIA_URL", address)
    with pytest.raises(InputError, match="SLOTCAST_MEDIA_URL: must look like"):
        open_media(load_settings())
