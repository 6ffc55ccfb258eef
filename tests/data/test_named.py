import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gdl_jax import GdlError
from gdl_jax.data import named


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A loopback server holding a two-file set12, and the paths that were asked of it."""
    files, asked = tmp_path / "server" / named.ORIGINS["set12"], []
    files.mkdir(parents=True)
    for name in ("01.png", "02.png"):
        (files / name).write_text(name)
    hashes = (f"{f.name} {hashlib.sha256(f.read_bytes()).hexdigest()}\n" for f in files.iterdir())
    (tmp_path / "set12.txt").write_text("".join(hashes))

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if (files.parent / "busy").exists() and self.path not in asked:
                self.send_response(429)
                return self.end_headers()
            super().do_GET()

        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(Handler, directory=tmp_path / "server")
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(named, "HASHES", tmp_path)
        monkeypatch.setattr(named.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
        monkeypatch.setenv("GDL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("GDL_DATA", str(tmp_path / "local"))
        yield files, asked
        server.shutdown()


def test_a_set_is_downloaded_once_from_its_pinned_commit(origin):
    _, asked = origin
    for _ in range(2):
        assert [f.read_text() for f in named.named_files("set12", "--data")] == ["01.png", "02.png"]
    assert asked == [f"/{named.ORIGINS['set12']}/0{n}.png" for n in (1, 2)]


def test_a_busy_server_is_asked_again(origin):
    (origin[0].parent / "busy").touch()
    assert len(named.named_files("set12", "--data")) == 2
    assert len(origin[1]) == 4


def test_gdl_data_comes_first(origin, tmp_path):
    (tmp_path / "local/set12").mkdir(parents=True)
    (tmp_path / "local/set12/mine.png").touch()
    assert [file.name for file in named.named_files("set12", "--data")] == ["mine.png"]
    assert not origin[1]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda f: f.write_text("?"), "hash"), (lambda f: f.unlink(), "HTTPError 404")],
)
def test_a_failed_download_keeps_nothing_bad_and_names_a_way_out(origin, tmp_path, spoil, cause):
    spoil(origin[0] / "02.png")
    with pytest.raises(GdlError, match=f"{cause}.*--data=builtin"):
        named.named_files("set12", "--data")
    assert [file.name for file in (tmp_path / "cache/data/set12").iterdir()] == ["01.png"]


@pytest.mark.parametrize("name", named.ORIGINS)
def test_the_hashes_are_those_of_the_real_files(shared, name):
    expected = dict(
        line.split() for line in (named.HASHES / f"{name}.txt").read_text().splitlines()
    )
    files = (shared / "data" / name).iterdir()
    assert {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files} == expected
