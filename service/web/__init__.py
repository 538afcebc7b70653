"""The web pages."""

from fastapi import FastAPI

from service.dispatch import Dispatcher


def create_site(dispatcher: Dispatcher, setup_code: str | None) -> FastAPI:
    return FastAPI(openapi_url=None)
