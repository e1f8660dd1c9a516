"""Stock photos from Pexels."""

import re
from collections.abc import Container
from typing import Any, NamedTuple

import httpx

from slotcast.providers.service import Service, expect, json_request, one_line
from slotcast.support.errors import PermanentError
from slotcast.support.settings import PEXELS_KEY

SERVICE = Service("Pexels", PEXELS_KEY, "PEXELS_API_URL", key_statuses=(401, 403))
TIMEOUT, DOWNLOAD_TIMEOUT = 20.0, 120.0
PER_PAGE = 80  # the most that it gives
MOST_PAGES = 5  # of the 200 requests that a key has for an hour
RATE_LIMITED = "Pexels allows a key 200 searches an hour and 20,000 a month, and those are used up. Try again later."


class StockPhoto(NamedTuple):
    name: str
    file: str
    page: str
    credit: str
    description: str


class Pexels:
    def __init__(self, key: str, url: str | None = None) -> None:
        self._headers = {"Authorization": SERVICE.checked_key(key)}
        self._url = SERVICE.checked_url(url or "https://api.pexels.com").removesuffix("/v1")

    def search(self, words: str, count: int, held: Container[str] = ()) -> list[StockPhoto]:
        """Up to `count` upright photos, best first, without those whose page is in `held`."""
        photos: dict[str, StockPhoto] = {}
        for page in range(1, MOST_PAGES + 1):
            response = self._search(query=words, orientation="portrait", per_page=PER_PAGE, page=page)
            with SERVICE.reading():
                answer = response.json()
                photos |= {photo.name: photo for photo in map(_photo, answer["photos"]) if photo.page not in held}
                if len(photos) >= count or not answer.get("next_page"):
                    break
        return list(photos.values())[:count]

    def download(self, photo: StockPhoto) -> bytes:
        return SERVICE.transfer("GET", photo.file, DOWNLOAD_TIMEOUT).content

    def _search(self, **query: object) -> httpx.Response:
        response = SERVICE.send(json_request("GET", f"{self._url}/v1/search", self._headers, query=query), TIMEOUT)
        if response.is_success:
            return response
        raise PermanentError(RATE_LIMITED) if response.status_code == 429 else SERVICE.refusal(response)


def _photo(row: dict[str, Any]) -> StockPhoto:
    page = expect(str, row["url"])
    if not re.fullmatch(r"https://\S{1,1000}", page):  # it becomes a link
        raise ValueError(page)
    credit = f"Photo by {one_line(row['photographer'])[:200]} on Pexels"
    file, description = expect(str, row["src"]["original"]), one_line(row.get("alt") or "")[:400]
    return StockPhoto(f"pexels-{expect(int, row['id'])}.jpg", file, page, credit, description)
