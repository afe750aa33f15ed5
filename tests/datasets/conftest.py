import csv
import http.server
import threading

import publishers
import pytest

import pyhybrid
from pyhybrid import predict
from pyhybrid.config import InputConfig
from pyhybrid.data import read_blocks
from pyhybrid.datasets import DATASETS


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "pyhybrid"


@pytest.fixture
def block_of():
    def block_of(path):
        (block,) = read_blocks(path, InputConfig())
        return block

    return block_of


@pytest.fixture
def fit(tmp_path, monkeypatch):
    monkeypatch.setattr("pyhybrid.reports.plots.plot_panels", lambda *_: None)  # for speed
    monkeypatch.setattr("pyhybrid.reports.plots.plot_learning_curve", lambda *_: None)
    tiny = {"out": tmp_path / "run", "scheme": 4, "layers": 1, "hidden": 8, "epochs": 1}
    return lambda data, **settings: pyhybrid.fit(data=data, **tiny | settings)


@pytest.fixture
def rows_of():
    return lambda path: list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture
def predicted(tmp_path, rows_of):
    def predicted(run, data):
        out = tmp_path / "predicted.csv"
        assert predict.main([str(run.path), "--data", str(data), "--out", str(out)]) == 0
        return rows_of(out)

    return predicted


class Publisher(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(name := self.path[1:])
        if name not in self.server.files:
            return self.send_error(404)
        content = publishers.encoded(name, self.server.files[name])
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + self.server.withheld))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def downloads():
    return publishers.downloads()


@pytest.fixture
def server(downloads, monkeypatch):
    """Stands in for every publisher, on the loopback."""
    with http.server.HTTPServer(("127.0.0.1", 0), Publisher) as server:
        server.files, server.requests, server.withheld = dict(downloads), [], 0
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name, entry in DATASETS.items():
            urls = {
                file: f"http://127.0.0.1:{server.server_port}/{file}" for file in entry.downloads
            }
            monkeypatch.setitem(DATASETS, name, entry._replace(downloads=urls))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()
