"""Fetching the models from a mirror of Hugging Face, which a local server stands in for."""

import hashlib
import http.server
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

from testkit.paths import ROOT

CONTENT = b"weights" * 1000
DIGEST = hashlib.sha256(CONTENT).hexdigest()
FETCH_SCRIPT = f"""
import pathlib, sys
import models.pretrained
models.pretrained.WEIGHTS_SHA256 = {DIGEST!r}
from deploy.fetch_models import fetch
fetch(pathlib.Path(sys.argv[1]), extras="")
"""


@contextmanager
def mock_server(headers):
    """Run a server that answers every path with CONTENT. Yield its address and the list of its requests."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(200)
            for name, value in {"Content-Length": len(CONTENT), **headers}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(CONTENT)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def test_the_mirror_alone_is_used_and_damaged_weights_are_fetched_again(tmp_path):
    with mock_server({}) as (xet, xet_requests):
        headers = {
            "ETag": f'"{DIGEST}"',
            "X-Repo-Commit": "a" * 40,
            "X-Xet-Hash": "b" * 64,
            "X-Xet-Refresh-Route": f"{xet}/token",
            "Link": f'<{xet}/token>; rel="xet-auth"',
        }
        with mock_server(headers) as (mirror, _):
            environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "GREENG"))}
            environment |= {"HF_ENDPOINT": mirror, "HF_HOME": str(tmp_path / "hf")}

            def fetch_and_check():
                command = [sys.executable, "-c", FETCH_SCRIPT, tmp_path / "models"]
                subprocess.run(command, env=environment, cwd=ROOT, timeout=60)
                assert xet_requests == []
                assert [file.read_bytes() for file in tmp_path.glob("models/*/model.safetensors")] == [CONTENT]

            fetch_and_check()
            (cached,) = tmp_path.glob("hf/hub/*/snapshots/*/model.safetensors")
            for file in cached, tmp_path / "models/backbone/model.safetensors":
                file.write_bytes(CONTENT[::-1])
            fetch_and_check()
