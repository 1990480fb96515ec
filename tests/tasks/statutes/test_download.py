import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from bakeoff.core.errors import BakeoffError
from bakeoff.tasks.statutes import download
from bakeoff.tasks.statutes.download import download_missing

FIRST = "501AC0000009001_20190501_000000000000000"
SECOND = "501AC0000009002_20190501_000000000000000"
LAW = (
    '<Law><LawBody><LawTitle>月見法</LawTitle><MainProvision><Article Num="1"><Paragraph Num="1">'
    "<Sentence>月を見る。</Sentence></Paragraph></Article></MainProvision></LawBody></Law>"
).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.times.append(time.monotonic())
        status, body, *length = self.server.replies.pop(0) if self.server.replies else (200, LAW)
        self.send_response(status)
        self.send_header("Content-Length", str(length[0] if length else len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    """Gives its `replies` (status, body and perhaps a false length) in order, and then always a law."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.times, server.replies = [], [], []
        server.url = f"http://127.0.0.1:{server.server_port}/api/2"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_missing_revisions_are_fetched_and_each_once(server, tmp_path):
    (tmp_path / f"{FIRST}.xml").write_text("mine")
    assert download_missing(tmp_path, [FIRST, SECOND, SECOND], server.url) == [tmp_path / f"{SECOND}.xml"]
    assert server.paths == [f"/api/2/law_file/xml/{SECOND}"]
    assert (tmp_path / f"{FIRST}.xml").read_text() == "mine"
    assert (tmp_path / f"{SECOND}.xml").read_bytes() == LAW


@pytest.mark.parametrize("suffix", ["xml", "XML"])
def test_nothing_is_requested_when_nothing_is_missing(server, tmp_path, suffix):
    (tmp_path / f"{FIRST}.{suffix}").write_bytes(LAW)
    assert download_missing(tmp_path, [FIRST], server.url) == []
    assert server.paths == []


def test_a_bare_law_id_is_fetched_into_a_new_folder(server, tmp_path):
    download_missing(tmp_path / "data" / "laws", ["321CONSTITUTION"], server.url + "/")
    assert server.paths == ["/api/2/law_file/xml/321CONSTITUTION"]
    assert (tmp_path / "data/laws/321CONSTITUTION.xml").read_bytes() == LAW


def test_requests_are_a_second_apart(server, tmp_path):
    download_missing(tmp_path, [FIRST, SECOND], server.url)
    assert server.times[1] - server.times[0] >= 1


@pytest.mark.parametrize("revision", ["民法", "", f"../{FIRST}", f"{FIRST}.xml", f"{FIRST}\n", FIRST[:24]])
def test_a_bad_id_is_refused_before_any_request(server, tmp_path, revision):
    with pytest.raises(BakeoffError, match="is no e-Gov revision id"):
        download_missing(tmp_path, [FIRST, revision], server.url)
    assert server.paths == []


def test_transient_faults_are_retried(server, tmp_path):
    server.replies = [(503, b""), (429, b""), (200, LAW[:40], len(LAW))]
    [path] = download_missing(tmp_path, [FIRST], server.url, pause=0)
    assert path.read_bytes() == LAW
    assert len(server.paths) == 4


@pytest.mark.parametrize(
    ("replies", "cause"),
    [
        ([(404, b'{"code": "404001"}')], "HTTP 404 Not Found; check the id"),
        ([(500, b"")] * 4, "HTTP 500 Internal Server Error; try again later"),
        ([(200, b"<!DOCTYPE html><html><br></html>")], "a web page, not a law"),
        ([(200, b"<error><code>1</code></error>")], "not an e-Gov law"),
        ([(200, LAW[:40])], "malformed XML"),
        ([(200, b"")], "empty"),
    ],
)
def test_a_failure_names_its_cause_and_keeps_only_finished_files(server, tmp_path, replies, cause):
    server.replies = [(200, LAW), *replies]
    with pytest.raises(BakeoffError, match=f"{SECOND}.xml: .*{cause}.*by hand"):
        download_missing(tmp_path, [FIRST, SECOND], server.url, pause=0)
    assert [path.name for path in tmp_path.iterdir()] == [f"{FIRST}.xml"]
    assert len(server.paths) == 1 + len(replies)


def test_a_server_that_is_down_is_reported(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(BakeoffError, match=r"check the network.*by hand"):
        download_missing(tmp_path, [FIRST], server.url, pause=0)


def test_an_oversized_answer_is_refused(server, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "MAX_BYTES", 2**20)
    server.replies = [(200, LAW.ljust(2**20 + 1))]
    with pytest.raises(BakeoffError, match="over 1 MB"):
        download_missing(tmp_path, [FIRST], server.url)


def test_a_folder_that_cannot_be_written_is_reported(server, tmp_path):
    (tmp_path / "laws").write_text("a file")
    with pytest.raises(BakeoffError, match="writable folder"):
        download_missing(tmp_path / "laws", [FIRST], server.url)


def test_a_law_with_no_articles_is_kept_for_the_reader_to_skip(server, tmp_path):
    server.replies = [(200, LAW.replace(b'<Article Num="1">', b"").replace(b"</Article>", b""))]
    assert download_missing(tmp_path, [FIRST], server.url) == [tmp_path / f"{FIRST}.xml"]
