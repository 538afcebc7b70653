"""A key of a known format is one secret, whatever its body happens to spell. The keys are made for the test."""

import pytest

from policy.credentials.scanner import CredentialScanner
from tests.support.samples import another_key


@pytest.mark.slow
def test_a_private_key_is_reported_once():
    scanner = CredentialScanner()
    # About one key in six has a line that looks like a labelled value.
    for _ in range(30):
        assert len(list(scanner.find_in_file(another_key().encode(), allowed=()))) == 1
