import pytest

from tests.support.campus import PAGE, TEXT


@pytest.fixture
def propose():
    """Propose a page to `platform`, and return the id and revision that name it to a reviewer."""

    def create(caller, content=TEXT + "More\n", **fields):
        request = {"team": "platform", "path": PAGE, "content": content, "summary": "A change", **fields}
        made = caller("proposals.create", **request)
        return {"id": made["id"], "revision": made["revision"]}

    return create
