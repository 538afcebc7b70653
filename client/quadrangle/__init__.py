"""The client for people and agents. It speaks only HTTP."""

from quadrangle.client import Client
from quadrangle.errors import QuadrangleError

__all__ = ["Client", "QuadrangleError"]
