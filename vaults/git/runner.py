"""The only module that starts git."""

import errno
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, Self

from git.cmd import Git

# The operator's own git settings must not change what a vault holds.
IGNORE_OPERATOR_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

# Long enough to send a full vault over a slow line.
MAX_COMMAND_SECONDS = 1800

_CONFIG_OPTIONS = ("-c", "core.fsync=all", "-c", "uploadpack.allowFilter=true", "-c", "gc.autoDetach=false")
_BASE_ENVIRONMENT = {
    **IGNORE_OPERATOR_CONFIG,
    "GIT_LITERAL_PATHSPECS": "1",
    # The branch is read as a file, and git 3 would keep it in a reftable.
    "GIT_DEFAULT_REF_FORMAT": "files",
}
_DISK_FULL = re.compile(rb"(?m)^(?:fatal|error): .*(?:No space left on device|Disk quota exceeded|Out of diskspace)$")


class GitError(Exception):
    """A git command that failed.

    `reason` is git's own message. That message may name files, so it stays out of the exception's text, which is
    logged.
    """

    def __init__(self, command: str, status: int, reason: str) -> None:
        super().__init__(f"git {command} exited with {status}")
        self.status = status
        self.reason = reason


@dataclass(frozen=True)
class GitRunner:
    """Runs git commands in one bare repository.

    Attributes:
        path: The repository's folder.
        environment: Extra environment variables for every command.
        cat_file: The long-lived object reader, inside `keep_cat_file_open`.
        has_remote: Whether commands talk to a remote, through programs such as ssh that must end when git does.
    """

    path: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    cat_file: Git | None = None
    has_remote: bool = False

    def run(self, *arguments: str, stdin: bytes | IO[bytes] = b"") -> bytes:
        """Run a git command and return its standard output."""
        with self.stream(*arguments, stdin=stdin) as output:
            return output.read()

    @contextmanager
    def stream(self, *arguments: str, stdin: bytes | IO[bytes] = b"", check: bool = True) -> Iterator[IO[bytes]]:
        """Start a git command and yield its standard output.

        The end of the block waits for git. Git is killed if the block raises, or after `MAX_COMMAND_SECONDS`. With
        `check`, a failed command then raises `GitError`, or `OSError` if the disk is full.
        """
        with tempfile.TemporaryFile() as input_file:
            if isinstance(stdin, bytes):
                input_file.write(stdin)
                stdin = input_file
            # Git reads from the descriptor, which `seek` does not move when the position is within Python's buffer.
            stdin.flush()
            os.lseek(stdin.fileno(), 0, os.SEEK_SET)
            # GitPython's overloads of `execute` do not cover these arguments.
            git: Any = Git(self.path)
            command = ["git", *_CONFIG_OPTIONS, *arguments]
            # GitPython ends the process when this handle is collected, so a variable keeps the handle alive.
            handle = git.execute(
                command,
                istream=stdin,
                as_process=True,
                env=self._build_environment(),
                start_new_session=self.has_remote,
            )
            process: subprocess.Popen[bytes] = handle.proc
            assert process.stdout is not None
            deadline = threading.Timer(MAX_COMMAND_SECONDS, self._kill, [process])
            deadline.daemon = True
            deadline.start()
            try:
                yield process.stdout
            except BaseException:
                self._kill(process)
                raise
            finally:
                _, stderr = process.communicate()
                deadline.cancel()
        was_killed = process.returncode == -signal.SIGKILL
        if was_killed or (check and process.returncode):
            raise self._build_error(arguments[0], process.returncode, stderr)

    @contextmanager
    def keep_cat_file_open(self) -> Iterator[Self]:
        """Yield a view of the repository that reuses one `git cat-file` process until the block ends.

        Starting git costs more than reading a few objects.
        """
        cat_file = Git(self.path)
        cat_file.update_environment(**self._build_environment())
        try:
            yield replace(self, cat_file=cat_file)
        finally:
            cat_file.clear_cache()

    def _kill(self, process: subprocess.Popen[bytes]) -> None:
        """Kill git, and any program through which it talks to a remote, since that program holds git's pipes open."""
        if self.has_remote:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()

    def _build_environment(self) -> dict[str, str]:
        """Return the environment variables for a git command in this repository."""
        location = {"GIT_DIR": str(self.path), "GIT_OBJECT_DIRECTORY": str(self.path / "objects")}
        return {**_BASE_ENVIRONMENT, **location, **self.environment}

    def _build_error(self, command: str, status: int, stderr: bytes) -> OSError | GitError:
        """Return the exception for a failed command.

        A full disk gives an `OSError`, which no caller mistakes for an error in what was pushed. Git does not always
        name that cause, so the free space is checked too.
        """
        if _DISK_FULL.search(stderr) or not shutil.disk_usage(self.path).free:
            return OSError(errno.ENOSPC, f"git {command} found the disk full")
        return GitError(command, status, stderr.decode(errors="replace").strip() or "unknown")


def encode_lines(items: Iterable[str]) -> bytes:
    """Encode the items for git's standard input, one on each line."""
    return "".join(f"{item}\n" for item in items).encode()


def encode_range(old: str | None, new: str) -> bytes:
    """Encode the revision range `old..new` for git's standard input. With no `old`, it is all of `new`'s history."""
    return encode_lines([new, f"^{old}"] if old else [new])
