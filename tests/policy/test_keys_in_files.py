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


def test_a_line_of_a_certificate_is_no_label():
    body = "3MSWRqgbJ8NGJKJXdm2gmn65B5yPw9LnNzoXyJiIYZSwj9Mxn7qGZntFOqa3QJE5\n"
    body += "QTZqkdDl/te71GsPK3+GzESgEknDjz6Nd5tOW+0wrHLGtNAf3h+quVevbtMCf6Od\n"
    certificate = f"-----BEGIN CERTIFICATE-----\n{body}-----END CERTIFICATE-----\n"
    assert not list(CredentialScanner().find_in_file(certificate.encode(), allowed=()))
