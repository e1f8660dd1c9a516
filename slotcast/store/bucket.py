"""Media in an S3-compatible bucket. Objects are private: others read one only by a signed link."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property  # noqa: TID251  (its lock keeps threads from making a store each)
from typing import TYPE_CHECKING, Any

from slotcast.store.media import MediaMissing, checked, content_type
from slotcast.support.errors import InputError, Problem, WaitError
from slotcast.support.secrets import redact
from slotcast.support.settings import Settings

if TYPE_CHECKING:
    from obstore.store import S3Store


class BucketMedia:
    def __init__(self, bucket: str, prefix: str, settings: Settings) -> None:
        # Only AWS itself hands out credentials by role, so for another server there is nowhere else to look.
        if settings.aws_endpoint_url or settings.aws_access_key_id or settings.aws_secret_access_key:
            unset = [name for name in ("aws_access_key_id", "aws_secret_access_key") if not getattr(settings, name)]
            if unset:
                raise InputError(Problem(name.upper(), "is not set, but the media store needs it") for name in unset)
        self.bucket, self.prefix, self.settings = bucket, prefix, settings
        self.url = f"s3://{bucket}/{prefix}".rstrip("/")

    def put(self, key: str, data: bytes) -> None:
        with self._reaching() as store:
            # A signed link serves this type, and Meta refuses media with a wrong one.
            store.put(checked(key), data, attributes={"Content-Type": content_type(key)}, use_multipart=False)

    def get(self, key: str) -> bytes:
        with self._reaching() as store:
            try:
                return bytes(store.get(checked(key)).bytes())
            except FileNotFoundError:
                raise MediaMissing(self.locate(key)) from None

    def has(self, key: str) -> bool:
        with self._reaching() as store, suppress(FileNotFoundError):
            store.head(checked(key))
            return True
        return False

    def size(self, key: str) -> int:
        with self._reaching() as store:
            try:
                return store.head(checked(key))["size"]
            except FileNotFoundError:
                raise MediaMissing(self.locate(key)) from None

    def signed_link(self, key: str, lasts: timedelta) -> str:
        from obstore import sign

        with self._reaching() as store:
            return sign(store, "GET", checked(key), lasts)

    def delete(self, key: str) -> None:
        with self._reaching() as store, suppress(FileNotFoundError):
            store.delete(checked(key))

    def delete_folder(self, prefix: str) -> None:
        for key in list(self.files_in(prefix)):
            self.delete(key)

    def locate(self, key: str) -> str:
        return f"{self.url}/{checked(key)}"

    def files_in(self, prefix: str) -> Iterator[str]:
        with self._reaching() as store:
            for page in store.list(checked(prefix), chunk_size=1000):
                yield from (entry["path"] for entry in page)

    @cached_property
    def _store(self) -> "S3Store":
        """Made on first use, since a pass never needs it."""
        from obstore.store import S3Store

        settings, endpoint = self.settings, (self.settings.aws_endpoint_url or "").rstrip("/")
        given = {
            "access_key_id": settings.aws_access_key_id,
            "secret_access_key": settings.aws_secret_access_key,
            "session_token": settings.aws_session_token,
            "region": settings.aws_region,
            "endpoint": endpoint,
        }
        config: dict[str, Any] = {name: value for name, value in given.items() if value}
        return S3Store(
            self.bucket,
            prefix=self.prefix or None,
            client_options={"allow_http": endpoint.startswith("http://"), "timeout": timedelta(seconds=120)},
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=30)},  # after that, the job waits
            disable_bulk_delete=True,  # not every server has it
            **config,
        )

    @contextmanager
    def _reaching(self) -> Iterator["S3Store"]:
        from obstore.exceptions import BaseError

        try:
            yield self._store
        except (BaseError, OSError) as error:
            code = re.search(r"<Code>(\w+)</Code>", str(error))
            cause = code[1] if code else redact(str(error).partition("\n")[0])[:300]
            raise WaitError(
                f"The media store {self.url} is not usable ({cause}). Check SLOTCAST_MEDIA_URL and the AWS_* variables."
            ) from None
