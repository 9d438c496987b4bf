import email.utils
import gzip
import os
import signal
import ssl
import threading
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from wayfolk.llm.served.connection import Connection


@pytest.fixture
def serve():
    """Return the port of a server that echoes each request, after whatever `first` does to its handler."""
    with ExitStack() as stack:

        def serve(first=lambda handler: None, *, headers=(), tls=None):
            class Handler(BaseHTTPRequestHandler):
                def do_POST(self):
                    echo = gzip.compress(self.rfile.read(int(self.headers["Content-Length"])))
                    first(self)
                    with suppress(OSError):
                        self.send_response(200)
                        for name, value in [("Content-Encoding", "gzip"), *headers]:
                            self.send_header(name, value)
                        self.send_header("Content-Length", len(echo))
                        self.end_headers()
                        self.wfile.write(echo)

                def log_message(self, *arguments):
                    pass

            server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.02,)).start()
            stack.callback(server.shutdown)
            return server.server_port

        yield serve


def post(url, body=None, timeout_s=20):
    with closing(Connection(url, "", timeout_s=timeout_s)) as connection:
        return connection.post(body or {})


def test_any_text_goes_and_comes_back_whole(serve):
    body = {"text": "São Paulo \0 東京 🚋" * 100_000}
    assert post(f"http://127.0.0.1:{serve()}", body).json() == body


def test_certificate_must_be_trusted_and_be_the_servers_own(serve, tmp_path, monkeypatch):
    authority = trustme.CA()

    def address_with_certificate_for(name):
        authority.issue_cert(name).configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        return f"https://127.0.0.1:{serve(tls=tls)}"

    with pytest.raises(ConnectionError, match="certificate"):
        post(url := address_with_certificate_for("127.0.0.1"))
    authority.cert_pem.write_to_path(tmp_path / "own.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
    assert post(url).status == 200
    with pytest.raises(ConnectionError, match="certificate"):
        post(address_with_certificate_for("another.invalid"))


@pytest.mark.parametrize("variable", ["http_proxy", "HTTP_PROXY", "ALL_PROXY"])
def test_proxy_is_used_for_any_machine_but_this(serve, monkeypatch, variable):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    asked = []
    monkeypatch.setenv(variable, f"http://127.0.0.1:{serve(lambda it: asked.append(it.path))}")
    post(f"http://127.0.0.1:{serve()}/v1")
    post("http://model.invalid/v1")
    assert asked == ["http://model.invalid/v1"]


def test_wait_is_read_as_seconds_or_as_a_date(serve):
    def wait_told_by(value):
        return post(f"http://127.0.0.1:{serve(headers=[('Retry-After', value)])}").retry_after_s

    assert [wait_told_by(it) for it in ("7", "7.5", "soon")] == [7, 7, 0]
    assert 60 < wait_told_by(email.utils.formatdate(time.time() + 90, usegmt=True)) <= 90


def test_reply_that_is_late_is_told_from_a_server_that_is_not_there(serve):
    port = serve(lambda _: is_over.wait())
    is_over = threading.Event()
    with pytest.raises(TimeoutError):
        post(f"http://127.0.0.1:{port}", timeout_s=0.3)
    is_over.set()
    with pytest.raises(ConnectionError):
        post(f"http://127.0.0.1:{serve(lambda it: it.connection.shutdown(2))}")


def test_ctrl_c_does_not_wait_for_the_reply(serve):
    is_over, has_replied = threading.Event(), threading.Event()

    def interrupt(_):
        os.kill(os.getpid(), signal.SIGINT)
        is_over.wait(10)
        has_replied.set()

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            post(f"http://127.0.0.1:{serve(interrupt)}")
        assert not has_replied.is_set()
    finally:
        is_over.set()
        signal.signal(signal.SIGINT, usual)
