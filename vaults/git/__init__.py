"""Bare git repositories. Users' text reaches git on standard input or in files, never as an argument.

`GitRunner` starts git, `RepositoryReader` adds the queries, and `Repository` adds the commands that write.
"""

from vaults.git.objects import ABSENT_MODE, BRANCH, FILE_MODES, FOLDER_MODE, NO_COMMIT, Signature, TreeEntry
from vaults.git.repository import OURS_LABEL, THEIRS_LABEL, Repository
from vaults.git.runner import IGNORE_OPERATOR_CONFIG, MAX_COMMAND_SECONDS, GitError, encode_lines, encode_range

__all__ = [
    "ABSENT_MODE",
    "BRANCH",
    "FILE_MODES",
    "FOLDER_MODE",
    "IGNORE_OPERATOR_CONFIG",
    "MAX_COMMAND_SECONDS",
    "NO_COMMIT",
    "OURS_LABEL",
    "THEIRS_LABEL",
    "GitError",
    "Repository",
    "Signature",
    "TreeEntry",
    "encode_lines",
    "encode_range",
]
