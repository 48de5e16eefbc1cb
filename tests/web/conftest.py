import json
import os
import shutil
import subprocess
import sys

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from starlette.testclient import TestClient

import eyecatch
from eyecatch.web.workbench import create_app
from eyecatch.workspace import Workspace

TOKEN = "a-token-for-the-tests"
PATIENCE = 120_000


@pytest.fixture
def stranger(workspace):
    """A client that has no token."""
    return TestClient(create_app(Workspace(workspace), TOKEN), base_url="http://localhost:7700")


@pytest.fixture
def token():
    return TOKEN


@pytest.fixture
def client(stranger):
    return TestClient(
        stranger.app, "http://localhost", headers={"Authorization": f"Bearer {TOKEN}"}
    )


@pytest.fixture(scope="session")
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on the PATH")
    return program


class Visit:
    """A browser, signed in to `eyecatch ui` in a process of its own."""

    def __init__(self, page, url):
        self.page, self.url, self.errors, self.requests = page, url, [], []
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda said: said.type == "error" and self.errors.append(said.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, path):
        self.page.goto(self.url + path)
        return self.page

    def check_access(self):
        """Fail on what axe finds serious, in light and in dark."""
        for scheme in ("dark", "light"):
            self.page.emulate_media(color_scheme=scheme)
            found = Axe().run(self.page).response["violations"]
            serious = [each for each in found if each["impact"] in ("serious", "critical")]
            assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == [], self.page.url


@pytest.fixture
def visit(chromium, tmp_path):
    command = [sys.executable, "-m", "eyecatch", "ui", "--port", "0", "--slots", "3", "--json"]
    expect.set_options(timeout=PATIENCE)
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as server:
        try:
            told = json.loads(server.stdout.readline())
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page()
                page.set_viewport_size({"width": 1440, "height": 900})
                (visit := Visit(page, told["url"])).open(f"/?token={told['token']}")
                yield visit
            assert [
                url for url in visit.requests if told["url"] not in url and url[:5] != "data:"
            ] == []
        finally:
            eyecatch.cancel_jobs(job.id for job in eyecatch.list_jobs())
            server.terminate()
    assert server.returncode == 0


@pytest.fixture
def log_run():
    """Log a finished run, whose curves are given as lists."""

    def log(name, curves, **about):
        with eyecatch.start_run(name, **about) as run:
            for metric, values in curves.items():
                for step, value in enumerate(values):
                    run.scalar(metric, value, step)
        return eyecatch.open_run(name)

    return log
