"""The client's one error."""

from typing import Any


class QuadrangleError(Exception):
    """`code` is the server's, or `unreachable` if no Quadrangle answered. `problem` is the whole error document."""

    def __init__(self, code: str, detail: str, **more: Any) -> None:
        super().__init__(detail)
        self.code = code
        self.problem = {"code": code, "detail": detail, **more}
