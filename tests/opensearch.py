"""A real OpenSearch: one small node, on loopback."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import httpx

from tests.programs import eventually, free_port, require

_JVM = ["-Xms256m", "-Xmx256m", "-XX:TieredStopAtLevel=1", "21-:-javaagent:agent/opensearch-agent.jar"]


class OpenSearch:
    def __enter__(self):
        how = "micromamba create -p DIR -c conda-forge opensearch, and link DIR/bin/opensearch into the PATH"
        self._program = Path(require("opensearch", how)).resolve()
        self._folder = Path(tempfile.mkdtemp(prefix="opensearch-"))
        self.port = free_port()
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", trust_env=False, timeout=60)
        settings = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "transport.port": free_port(),
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        for part in ("agent", "bin", "lib", "modules"):  # It writes in its home, so it gets one of its own.
            (self._folder / part).symlink_to(self._program.parents[1] / part)
        config = self._folder / "config"
        config.mkdir()
        shutil.copy(self._program.parents[1] / "config/log4j2.properties", config)
        (config / "opensearch.yml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
        (config / "jvm.options").write_text("\n".join([*_JVM, f"-Djava.io.tmpdir={self._folder}"]))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        for path in [self._folder, config] if self._user else []:
            shutil.chown(path, self._user)
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.http.close()
        shutil.rmtree(self._folder)

    def start(self):
        variables = dict.fromkeys(["OPENSEARCH_HOME", "OPENSEARCH_TMPDIR"], str(self._folder))
        if (java := self._program.parents[3] / "lib/jvm").is_dir():  # Conda's, which is found only when activated.
            variables["OPENSEARCH_JAVA_HOME"] = str(java)
        with (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                [self._program], cwd="/", env=os.environ | variables, user=self._user, stdout=output, stderr=output
            )
        try:
            eventually(self._is_up, 240)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()

    def url(self, index):
        return f"opensearch://127.0.0.1:{self.port}/{index}"

    def search(self, index, **body):
        def ask():
            self.http.post(f"/{index}/_refresh")
            reply = self.http.post(f"/{index}/_search?ignore_unavailable=true", json={"size": 10_000, **body})
            return reply.status_code != 503 and reply  # A new index's shard takes a moment to start.

        return eventually(ask).raise_for_status().json()

    def documents(self, index, **body):
        return [hit["_source"] for hit in self.search(index, **body)["hits"]["hits"]]

    def drop(self, index):
        self.http.delete(f"/{index}").raise_for_status()

    def _is_up(self):
        assert self._process.poll() is None, (self._folder / "output").read_text()
        with suppress(httpx.TransportError):
            return self.http.get("/_cluster/health?wait_for_status=yellow").is_success
