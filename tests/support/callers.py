"""One token, driving the product as its users do: over HTTP and with stock git."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

_GIT_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Tester",
    "GIT_AUTHOR_EMAIL": "tester@example.edu",
    "GIT_COMMITTER_NAME": "Tester",
    "GIT_COMMITTER_EMAIL": "tester@example.edu",
    "no_proxy": "*",
}


@dataclass(frozen=True)
class Caller:
    server: object
    org: str
    email: str
    token: str | None
    token_id: str | None = None

    @property
    def headers(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def post(self, operation, fields, headers=()):
        return self.server.http.post(f"/api/v1/{operation}", json=fields, headers={**self.headers, **dict(headers)})

    def __call__(self, operation, /, **fields):
        """Run an operation that must succeed."""
        reply = self.post(operation, fields)
        assert reply.status_code == 200, f"{operation}: {reply.text}"
        return reply.json()

    def refused(self, code, operation, /, **fields):
        """Run an operation that must fail with this error code, and return the problem."""
        reply = self.post(operation, fields)
        assert reply.json().get("code") == code, f"{operation}: {reply.text}"
        return reply.json()

    def listed(self, operation, /, **fields):
        page = self(operation, **fields)
        return page["items"] + (self.listed(operation, **{**fields, "cursor": page["next"]}) if page["next"] else [])

    def search(self, query, **fields):
        return self("recall.search", query=query, **fields)["items"]

    def invite(self, name, *, password=None, **fields):
        email = f"{name.split()[0].lower()}@{self.org}.example.edu"
        code = self("people.invite", email=email, name=name, **fields)["code"]
        accepted = Caller(self.server, self.org, email, None)("invites.accept", code=code, password=password)
        return Caller(self.server, self.org, email, accepted["token"])

    def new_token(self, kind, **fields):
        made = self("tokens.create", **{"name": f"Test {kind}", "kind": kind, **fields})
        return Caller(self.server, self.org, self.email, made["token"], made["id"])

    def agent(self, **fields):
        return self.new_token("agent", **fields)

    def remote(self, vault):
        return f"{self.server.url.replace('://', f'://any:{self.token}@')}/git/{self.org}/{vault}.git"

    def try_clone(self, vault, *options):
        """The checkout, and how `git clone` ended."""
        checkout = Checkout(Path(tempfile.mkdtemp(dir=self.server.settings.data.parent, prefix="checkout-")))
        clone = ("-c", "init.defaultBranch=main", "clone", *options, self.remote(vault), ".")
        return checkout, checkout.attempt(*clone)

    def clone(self, vault, *options):
        checkout, ended = self.try_clone(vault, *options)
        assert ended.returncode == 0, ended.stderr
        return checkout


@dataclass(frozen=True)
class Checkout:
    folder: Path

    def attempt(self, *arguments, feed=None, **variables):
        environment = {**os.environ, **_GIT_ENVIRONMENT, **variables}
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": 120}
        return subprocess.run(["git", *arguments], cwd=self.folder, env=environment, input=feed, **options)

    def git(self, *arguments, feed=None, **variables):
        ended = self.attempt(*arguments, feed=feed, **variables)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout.strip()

    def commit(self, files, message="vault backup", **variables):
        """Write {path: text, bytes, or None to delete} and commit it."""
        for path, content in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink()
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "-m", message, **variables)
        return self

    def push(self):
        """Push, which must succeed, and return what git printed."""
        ended = self.attempt("push", "origin", "HEAD:main")
        assert ended.returncode == 0, ended.stderr
        return ended.stderr

    def refused_push(self, *arguments):
        """Push, which must fail and leave the branch where it was, and return what git printed."""
        before = self.git("ls-remote", "origin")
        ended = self.attempt("push", *(arguments or ("origin", "HEAD:main")))
        assert ended.returncode != 0, ended.stderr
        assert self.git("ls-remote", "origin") == before
        return ended.stderr

    def pull(self):
        self.git("pull", "--no-rebase", "--no-edit", "origin", "main")
        return self

    def read(self, path):
        return (self.folder / path).read_bytes().decode()
