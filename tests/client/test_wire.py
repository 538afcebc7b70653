import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from quadrangle import QuadrangleError
from quadrangle.connection import Connection
from quadrangle.hooks.wire import Wire

OK = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
WHOLE = OK + b'Content-Length: 8\r\n\r\n{"a": 1}'


@contextmanager
def answering(reply, certificate=None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def call(url):
    return Wire(Connection(url, "qda_token", None, None)).call("me.get")


@pytest.mark.parametrize("reply", [WHOLE, OK + b'Transfer-Encoding: chunked\r\n\r\n8\r\n{"a": 1}\r\n0\r\n\r\n'])
def test_a_reply_is_read_however_a_proxy_frames_it(home, reply):
    with answering(reply) as url:
        assert call(url) == {"a": 1}


@pytest.mark.parametrize("reply", [WHOLE[:-2], b"", b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"])
def test_a_broken_reply_counts_as_an_outage(home, reply):
    with answering(reply) as url, pytest.raises(QuadrangleError) as error:
        call(url)
    assert error.value.code == "unreachable"


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_https_needs_a_trusted_certificate_for_that_very_host(home, monkeypatch, variable):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    pem, key = home / "server.pem", ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        ["openssl", "req", "-x509", *key, *names, "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    with answering(WHOLE, pem) as url:
        with pytest.raises(QuadrangleError, match="CERTIFICATE_VERIFY_FAILED"):
            call(url)
        subprocess.run(["openssl", "rehash", home], check=True)
        monkeypatch.setenv(variable, str(pem if variable == "SSL_CERT_FILE" else home))
        assert call(url) == {"a": 1}
        with pytest.raises(QuadrangleError, match="mismatch"):
            call(url.replace("127.0.0.1", "localhost"))
