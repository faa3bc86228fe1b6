import hashlib
import io
import socket
import tarfile
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from mia_engine.data.catalogue import DATASETS
from mia_engine.data.dataset import Download
from mia_engine.data.download import find, obtain
from mia_engine.errors import InputError

CONTENT = b"1,2,3\n" * 50_000
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def site():
    files, asked = {}, []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = files.get(self.path[1:], b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield SimpleNamespace(
            files=files, asked=asked, url=f"http://127.0.0.1:{server.server_port}"
        )
        server.shutdown()


def dataset(*download):
    return replace(DATASETS["adult"], downloads=(Download(*download),))


def packed(name, files):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
    else:
        with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
            for path, content in files.items():
                entry = tarfile.TarInfo(path)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def kept(home):
    return [path.name for path in home.rglob("*") if path.is_file()]


def test_a_download_shows_progress_and_happens_once(site):
    site.files["a.csv"] = CONTENT
    wanted, shares = dataset(f"{site.url}/a.csv", CHECKSUM), []
    assert find(wanted) is None
    for _ in range(2):
        folder = obtain(wanted, lambda share, _: shares.append(share))
    assert (folder / "a.csv").read_bytes() == CONTENT
    assert site.asked == ["/a.csv"]
    assert shares == sorted(shares)
    assert 0 < shares[0] < shares[-1] == 1


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_only_the_wanted_members_are_kept(site, home, name):
    files = {"raw/a.csv": CONTENT, "cooked/a.csv": b"other", "../readme": b"text"}
    site.files[name] = packed(name, files)
    folder = obtain(dataset(f"{site.url}/{name}", None, {"a.csv": CHECKSUM}), lambda *_: None)
    assert (folder / "a.csv").read_bytes() == CONTENT
    assert kept(home) == ["a.csv"]


@pytest.mark.parametrize("name", ["a.csv", "a.zip", "a.tar.gz"])
@pytest.mark.parametrize("cut", [None, 60])
def test_a_wrong_or_cut_file_is_not_kept(site, home, name, cut):
    site.files[name] = packed(name, {"a.csv": CONTENT + b"more"})[:cut]
    checks = (CHECKSUM,) if name == "a.csv" else (None, {"a.csv": CHECKSUM})
    with pytest.raises(InputError, match="checksum"):
        obtain(dataset(f"{site.url}/{name}", *checks), lambda *_: None)
    assert kept(home) == []


def test_a_missing_file_or_a_refused_connection_says_what_to_do(site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url in (site.url, f"http://127.0.0.1:{closed.getsockname()[1]}"):
            with pytest.raises(InputError, match=r"Could not download adult.*MIA_DATA"):
                obtain(dataset(f"{url}/a.csv", CHECKSUM), lambda *_: None)


def test_the_users_own_copy_comes_first(site, tmp_path, monkeypatch):
    (tmp_path / "adult").mkdir()
    (tmp_path / "adult" / "a.csv").write_bytes(CONTENT)
    monkeypatch.setenv("MIA_DATA", str(tmp_path))
    assert obtain(dataset(f"{site.url}/a.csv", CHECKSUM), lambda *_: None) == tmp_path / "adult"
    assert site.asked == []
