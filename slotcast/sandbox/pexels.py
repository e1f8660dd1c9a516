"""A stand-in for Pexels. Every search finds the same plain pictures, unless its words hold `nothing`."""

import io
from typing import Any

from slotcast.sandbox.wire import Reply, Request, Route, only, require, retry_header

PARAMETERS = ("query", "orientation", "size", "color", "locale", "page", "per_page")


class PexelsSandbox:
    """Read `searches_left`, and set `total` and `files`. The routes under `pexels.` are `search` and `file`."""

    def __init__(self, root: str) -> None:
        self.url = f"{root}/pexels"
        self.key = "sandbox-pexels-key"
        self.total = 100  # photos that a search finds
        self.searches_left = 200
        self.files: dict[int, bytes] = {}  # by id, in place of a plain picture

    def routes(self) -> list[Route]:
        return [
            Route("pexels.search", "GET", "/pexels/v1/search", self._search),
            Route("pexels.file", "GET", r"/pexels/photos/(\d+)\.jpeg", self._file),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        return Reply({"status": status, "message": message}, status, retry_header(retry_after))

    def _search(self, request: Request) -> Reply:
        require(request.headers.get("authorization") == self.key, "Unauthorized", 401)
        require(self.searches_left > 0, "Too Many Requests", 429)
        self.searches_left -= 1
        query = request.query
        only(query, PARAMETERS)
        require(query.get("query"), "No query param given")
        require(query.get("orientation", "square") in ("landscape", "portrait", "square"), "bad orientation")
        require(query.get("page", "1").isdigit() and query.get("per_page", "1").isdigit(), "bad page")
        page, size = int(query.get("page", 1)), int(query.get("per_page", 15))
        require(page >= 1 and 1 <= size <= 80, "per_page is at most 80")
        total = 0 if "nothing" in query["query"] else self.total
        photos = [self._photo(id_, query["query"]) for id_ in range((page - 1) * size + 1, min(page * size, total) + 1)]
        more = {"next_page": f"{self.url}/v1/search?page={page + 1}"} if page * size < total else {}
        return Reply({"page": page, "per_page": size, "total_results": total, "photos": photos, **more})

    def _photo(self, id_: int, words: str) -> dict[str, Any]:
        return {
            "id": id_,
            "url": f"https://pexels.example/photo/{id_}/",
            "photographer": f"Photographer {id_}",
            "alt": f"A picture of {words}",
            "src": {"original": f"{self.url}/photos/{id_}.jpeg"},
        }

    def _file(self, request: Request) -> Reply:
        from PIL import Image

        require("authorization" not in request.headers, "the key is not for the file host")
        id_, output = int(request.parts[0]), io.BytesIO()
        Image.new("RGB", (180, 320), (id_ * 37 % 256, id_ * 91 % 256, id_ * 13 % 256)).save(output, "JPEG")
        return Reply(self.files.get(id_, output.getvalue()), headers={"Content-Type": "image/jpeg"})
