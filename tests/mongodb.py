"""A real MongoDB: one small server, on loopback."""

import subprocess
from contextlib import suppress

import pymongo

from tests.programs import eventually, free_port, require


class MongoDB:
    """`options` go to mongod."""

    def __init__(self, folder, *options):
        how = "micromamba create -p DIR -c conda-forge mongodb, and link DIR/bin/mongod into the PATH"
        self._folder, self.port = folder, free_port()
        self._command = [require("mongod", how), "--dbpath", folder, "--port", str(self.port), *options]
        self._command += ["--bind_ip", "127.0.0.1", "--nounixsocket", "--wiredTigerCacheSizeGB", "0.25"]
        self.client = pymongo.MongoClient("127.0.0.1", self.port, serverSelectionTimeoutMS=5000, tz_aware=True)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()

    def start(self):
        with (self._folder / "output").open("wb") as output:
            self._process = subprocess.Popen(self._command, stdout=output, stderr=output)
        eventually(self._is_up, 120)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def url(self, name):
        return f"mongodb://127.0.0.1:{self.port}/test/{name}"

    def documents(self, name, query=None):
        return list(self.client.test[name].find(query))

    def drop(self, name):
        self.client.test[name].drop()

    def _is_up(self):
        assert self._process.poll() is None, (self._folder / "output").read_text()[-2000:]
        with suppress(pymongo.errors.ConnectionFailure):
            return self.client.admin.command("ping")
