"""What the operator sets. Each field is also a `QUADRANGLE_*` environment variable."""

from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import limits
from platformdirs import user_data_path
from pydantic import BaseModel, Field, HttpUrl, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from core.shapes import Slug


class MirrorRemote(BaseModel, extra="forbid", frozen=True):
    """`url` may hold `{org}` and `{team}`. With `vaults`, only those, each as `org/team`, may use it."""

    url: SecretStr
    zone: Slug
    vaults: list[str] | None = None


class ModelEndpoint(BaseModel, extra="forbid", frozen=True):
    """An OpenAI-compatible server. `url` ends before `/chat/completions`, and `model` is what that server calls it."""

    url: HttpUrl
    model: str
    zone: Slug
    api_key: SecretStr | None = None
    fallbacks: list[Slug] = Field(default_factory=list)
    timeout: float = Field(120, gt=0, le=3600)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QUADRANGLE_", env_ignore_empty=True, frozen=True)

    data: Path = Field(
        default_factory=lambda: user_data_path("quadrangle"),
        description="The folder for the embedded database and the repositories. Default: your user's data folder.",
    )
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8420, ge=1, le=65535, description="The port to listen on.")
    public_url: str | None = Field(
        None, description="The address that people use, for links and cookies. Default: `http://HOST:PORT`."
    )
    database_url: str | None = Field(None, description="A `postgresql://` URL. Default: SQLite in the data folder.")
    embedding_model: str = Field(
        "Xenova/all-MiniLM-L6-v2", description="A name or an absolute folder, as docs/serving.md describes, or `off`."
    )
    qdrant_url: str | None = Field(None, description="A Qdrant server. Default: Qdrant Edge in the data folder.")
    qdrant_api_key: SecretStr | None = Field(None, description="The key of that server.")
    mirrors: dict[Slug, MirrorRemote] = Field(
        default_factory=dict,
        description="The remotes that teams may mirror to, as JSON that docs/serving.md describes.",
    )
    models: dict[Slug, ModelEndpoint] = Field(
        default_factory=dict, description="The language models, as JSON that docs/routines.md describes."
    )
    default_model: str | None = Field(None, description="The one of those for routines that name none. Default: none.")
    zone: Slug = Field("on-prem", description="This server's residency zone, which is also that of every human.")
    rate_limit: str = Field("1200/minute", description="Calls for each token. `off` lifts every rate limit.")
    trusted_proxies: str | None = Field(
        None, description="Comma-separated addresses whose `X-Forwarded-For` is believed. Default: none."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="`info` logs each call.")

    @field_validator("data")
    @classmethod
    def _absolute(cls, folder: Path) -> Path:
        return folder.expanduser().resolve()

    @field_validator("public_url")
    @classmethod
    def _origin_only(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.lower())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/") or parts.query:
            raise ValueError("must be a scheme and a host without a path, such as https://kb.example.edu")
        default_port = {"http": 80, "https": 443}[parts.scheme]
        return f"{parts.scheme}://{parts.netloc.removesuffix(f':{default_port}')}"

    @field_validator("database_url")
    @classmethod
    def _postgresql_only(cls, url: str | None) -> str | None:
        if url and not url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
            raise ValueError("must start with postgresql://; leave it unset for SQLite")
        return url

    @field_validator("rate_limit")
    @classmethod
    def _rate(cls, rate: str) -> str:
        if rate != "off":
            limits.parse(rate)
        return rate

    @field_validator("models")
    @classmethod
    def _routes(cls, models: dict[str, ModelEndpoint]) -> dict[str, ModelEndpoint]:
        if {"default", "none"} & models.keys():
            raise ValueError("no model may be called default or none")
        for name, endpoint in models.items():
            for fallback in endpoint.fallbacks:
                if fallback == name or fallback not in models or models[fallback].zone != endpoint.zone:
                    raise ValueError(f"{name}'s fallback {fallback} must be another model in the zone {endpoint.zone}")
        return models

    @field_validator("default_model")
    @classmethod
    def _registered(cls, name: str | None, given: ValidationInfo) -> str | None:
        if name is not None and name not in given.data.get("models", [name]):
            raise ValueError("must be one of QUADRANGLE_MODELS")
        return name

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return self.public_url or f"http://{f'[{host}]' if ':' in host else host}:{self.port}"
