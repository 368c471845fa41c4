import json
import subprocess
import textwrap
from contextlib import suppress

import pytest

from tests.programs import ROADPULSE


class Project:
    """A user's folder: roadpulse.toml, modules and posts. Commands run from another folder, with --config."""

    def __init__(self, folder):
        self.folder = folder / "project"
        self.folder.mkdir()
        self.config = self.folder / "roadpulse.toml"
        self.started = []

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))
        return self.folder / name

    def posts(self, texts):
        posts = [{"id": f"p{n}", "created_at": "2024-05-06T07:00:00Z", "text": text} for n, text in enumerate(texts)]
        return self.write("posts.jsonl", "".join(json.dumps(post) + "\n" for post in posts))

    def start(self, *args, **options):
        command = [*ROADPULSE, *map(str, args), "--config", self.config]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        self.started.append(subprocess.Popen(command, cwd=self.folder.parent, **pipes | options))
        return self.started[-1]

    def annotate(self, texts, *args, **options):
        return self.lines(self.start("annotate", self.posts(texts), *args, **options))

    @staticmethod
    def lines(process):
        output, messages = process.communicate()
        assert process.returncode == 0, messages
        return [json.loads(line) for line in output.split("\n")[:-1]]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    yield project
    for process in project.started:
        process.kill()
        with suppress(ValueError):
            process.communicate()
