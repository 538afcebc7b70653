import socket
import tomllib

import pytest

from quadrangle import Client, QuadrangleError, edits


def code_of(url, token):
    with pytest.raises(QuadrangleError) as refusal, Client(url, token) as client:
        client.call("me.get")
    return refusal.value.code


def test_lists_are_followed_to_their_end_and_a_repeated_write_counts_once(campus, server):
    events = [{"text": f"Note {number}"} for number in range(5)]
    with Client(server.url, campus.mia.token) as client:
        for _ in range(2):
            client.call("memory.record", events=events, idempotency_key="première")
        assert [{"text": event["text"]} for event in client.items("memory.list", limit=2)] == events


def test_a_wrong_address_or_token_is_a_named_error(campus, server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert code_of(f"http://127.0.0.1:{deaf.getsockname()[1]}", "token") == "unreachable"
    assert code_of(f"{server.url}/elsewhere", campus.mia.token) == "unreachable"
    assert code_of("kb.example.edu", campus.mia.token) == "invalid"
    assert code_of(server.url, f"“{campus.mia.token}”") == "unauthenticated"
    assert code_of(server.url, campus.mia.token[:-1]) == "unauthenticated"


@pytest.mark.parametrize("saved", ["One\nNew", "One\rNew\r", "One\r\nNew\r\n\r\n  \r\n"])
def test_a_file_takes_the_pages_line_ends_and_its_ending(saved):
    assert edits.replacing("One\nTwo\n", saved) == "One\nNew\n"


def test_the_servers_package_has_every_dependency_of_the_client_that_it_includes(pytestconfig):
    server, client = (
        tomllib.loads((pytestconfig.rootpath / folder / "pyproject.toml").read_text())["project"]["dependencies"]
        for folder in (".", "client")
    )
    assert set(client) <= set(server)
