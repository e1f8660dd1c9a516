from tests.web.conftest import api, stranger, url  # noqa: F401
