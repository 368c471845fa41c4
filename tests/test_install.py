"""roadpulse as a user gets it: installed in a fresh environment, away from the checkout, and run with no network."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.posts import recording
from tests.programs import Running, require

ROOT = Path(__file__).parents[1]

NO_NETWORK = """
import os, sys

def refuse(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = args[0] if event.startswith("socket.get") else args[1]
        if (address[0] if isinstance(address, tuple) else address) not in ("127.0.0.1", "::1", "localhost"):
            os.write(2, f"Reached for the network: {address}".encode())
            os._exit(99)

sys.addaudithook(refuse)
"""

SPACY = """
import spacy

nlp = spacy.blank("en")
nlp.add_pipe("roadpulse", config={"region": "colombo"})
nlp.to_disk("saved")
(doc,) = spacy.load("saved").pipe(["Huge jam at Borella"])
print(doc._.traffic.level, *doc.spans["places"])
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """A repository of what git would commit, so that nothing left lying in this one can help."""
    git, copy = require("git", "apt install git"), tmp_path / "checkout"
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit --no-gpg-sign -m test"):
        run(git, *step.split(), cwd=copy)
    return copy


@pytest.mark.timeout(600)
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_demo_and_replay_work_once_installed(form, checkout, tmp_path):
    package = f"git+{checkout.as_uri()}"
    if form == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, checkout)
        (package,) = tmp_path.glob("*.whl")
    python = tmp_path / "fresh/bin/python"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "fresh")
    pip = sys.executable, "-m", "pip", "--python", python
    run(*pip, "install", "--quiet", "--no-compile", "-c", ROOT / "constraints.txt", package)
    shutil.rmtree(checkout)
    (packages,) = tmp_path.glob("fresh/lib/*/site-packages")
    (packages / "no_network.py").write_text(NO_NETWORK)
    (packages / "no_network.pth").write_text("import no_network")
    assert not (packages / "web").exists()

    command = python.with_name("roadpulse")
    alerts = run(command, "replay", recording(tmp_path / "posts.jsonl", 200), "--no-serve", cwd=tmp_path)
    assert "jam" in {json.loads(line)["rule"] for line in alerts.splitlines()}
    assert run(python, "-c", SPACY, cwd=tmp_path) == "heavy Borella\n"
    assert (packages / "roadpulse/py.typed").exists()
    with Running(tmp_path, "demo", "--speed", "max", "--port", 0, command=[command]) as demo:
        demo.says("The replay is over")
        page = httpx.get(demo.url)
        files = re.findall(r'(?:src|href)="(static/[^"]+)"', page.text)
        assert files and all(httpx.get(page.url.join(file)).is_success for file in files)
        assert httpx.get(f"{demo.url}/static/swagger-ui-bundle.js").is_success
        assert httpx.get(f"{demo.url}/api/conditions.geojson").json()["features"]
        assert demo.interrupt() == 0
    shutil.rmtree(tmp_path / "fresh")
