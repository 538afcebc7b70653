"""Clone and push beside plain `git http-backend`, and a push and an approval as a vault grows tenfold."""

import argparse
import os
import random
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.served import Caller, served, taking_turns

_ENVIRONMENT = {
    **os.environ,
    **{f"GIT_{role}_{part}": "bench" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "no_proxy": "*",
}
_WORDS = ["".join(random.Random(number).choices("aeioubdklmnprst", k=7)) for number in range(5000)]
_IN_A_FOLDER, _ROUNDS = 200, 21


def git(folder: Path, *arguments: str | Path) -> None:
    subprocess.run(
        ["git", "-c", "gc.auto=0", *arguments], cwd=folder, env=_ENVIRONMENT, check=True, capture_output=True
    )


def text(seed: int, pages: int) -> str:
    dice = random.Random(seed)
    lines = (f"{' '.join(dice.choices(_WORDS, k=30))} [[page{dice.randrange(pages)}]]\n\n" for _ in range(3))
    return f"# Page {seed}\n\n{''.join(lines)}"


def make_checkout(folder: Path, pages: int) -> Path:
    for number in range(pages):
        (folder / f"folder{number // _IN_A_FOLDER}").mkdir(parents=True, exist_ok=True)
        (folder / f"folder{number // _IN_A_FOLDER}/page{number}.md").write_text(text(number, pages))
    git(folder, "init", "--initial-branch=main")
    commit(folder)
    return folder


def commit(folder: Path) -> None:
    git(folder, "add", "--all")
    git(folder, "commit", "--message=vault backup")


@contextmanager
def http_backend(root: Path) -> Iterator[str]:
    """Git's own CGI program with its default settings, and without authentication."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self) -> None:
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command, "REMOTE_USER": "bench"}
            request |= {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()}
            request |= {"CONTENT_TYPE": self.headers.get("content-type", ""), "GIT_HTTP_EXPORT_ALL": "1"}
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            environment = {**_ENVIRONMENT, **request, "GIT_PROJECT_ROOT": str(root)}
            reply = subprocess.run(["git", "http-backend"], env=environment, input=body, capture_output=True).stdout
            head, _, content = reply.partition(b"\r\n\r\n")
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n%s\r\n\r\n%s" % (len(content), head, content))

        do_GET = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def pusher(checkout: Path, address: str) -> Callable[[int], None]:
    """The commits are made beforehand, so only the push is timed."""
    return lambda number: git(checkout, "push", address, f"HEAD~{_ROUNDS - 1 - number}:refs/heads/main")


def approver(steward: Caller, team: str, pages: int) -> Callable[[int], object]:
    changes = ({"path": f"folder1/page{_IN_A_FOLDER + n}.md", "content": text(-n - 1, pages)} for n in range(_ROUNDS))
    ids = [steward("proposals.create", team=team, summary="A change", **change)["id"] for change in changes]
    return lambda number: steward("proposals.approve", id=ids[number], revision=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[2000, 20_000], help="pages, each at least 400")
    sizes = parser.parse_args().sizes
    with (
        tempfile.TemporaryDirectory() as name,
        served(embedding_model="off") as server,
        http_backend(Path(name)) as plain,
    ):
        root, admin, clones, pushes = Path(name), server.admin, [], []
        for pages in sizes:
            checkout, team = make_checkout(root / str(pages), pages), f"team{pages}"
            admin("teams.create", slug=team, name=team, steward="admin@example.edu", template=False)
            addresses = (f"http://any:{admin.token}@127.0.0.1:{admin.port}/git/bench/{team}.git", f"{plain}/{team}.git")
            git(root, "init", "--bare", "--initial-branch=main", f"{team}.git")
            for remote in (addresses[0], root / f"{team}.git"):
                git(checkout, "push", remote, "main")
            for number in range(_ROUNDS):
                (checkout / f"folder0/page{number}.md").write_text(text(pages + number, pages))
                commit(checkout)
            clones += [
                lambda _, url=url: git(root, "clone", "--bare", url, tempfile.mkdtemp(dir=root)) for url in addresses
            ]
            pushes += [pusher(checkout, url) for url in addresses]
        cloned, pushed = taking_turns(clones, range(7)), taking_turns(pushes, range(_ROUNDS))
        approved = taking_turns([approver(admin, f"team{pages}", pages) for pages in sizes], range(_ROUNDS))
    for at, pages in enumerate(sizes):
        for what, (ours, theirs) in (("clone", cloned[2 * at : 2 * at + 2]), ("push", pushed[2 * at : 2 * at + 2])):
            print(
                f"{pages:,} pages: {what} {ours:.0f} ms, git http-backend {theirs:.0f} ms ({ours / theirs:.2f} times)"
            )
        print(f"{pages:,} pages: approval {approved[at]:.0f} ms")
    print(
        f"Larger to smaller: push with indexing {pushed[2] / pushed[0]:.2f}, approval {approved[1] / approved[0]:.2f}"
    )


if __name__ == "__main__":
    main()
