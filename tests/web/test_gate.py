import json
import re
import subprocess
import sys

import httpx
import pytest
from starlette.testclient import TestClient

import eyecatch
from eyecatch.web.workbench import create_app
from eyecatch.web.workbench.pages import PAGES
from eyecatch.workspace import Workspace


def test_nothing_answers_without_the_token(client, stranger, token):
    described = client.get("/api/openapi.json").json()["paths"]
    calls = [
        (method, "/api" + re.sub(r"{\w+}", "1", path))
        for path in described
        for method in described[path]
    ]
    files = ["/static/icon.svg", "/plotly/plotly.min.js", "/api/openapi.json"]
    assert len(calls) > 30
    assert {client.get(path).status_code for path in files} == {200}
    for method, path in calls + [("get", path) for path in [*PAGES, *files]]:
        for headers in (
            {},
            {"Authorization": f"Bearer {token}x"},
            {"Cookie": f"eyecatch-7700={token}"},
        ):
            assert stranger.request(method, path, headers=headers).status_code == 401, path


def test_the_token_becomes_a_cookie_and_leaves_the_address(stranger, token):
    assert "isn&#39;t" not in stranger.get("/queue").text
    assert "That isn't" in stranger.get("/queue?token=wrong").text
    assert stranger.get(f"/api/runs?token={token}").status_code == 401
    answer = stranger.get(f"/?search=a+b&token={token}", follow_redirects=False)
    assert answer.headers["location"] == "/?search=a+b"
    assert token not in (cookie := answer.headers["set-cookie"])
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    page = stranger.get("/queue")
    assert page.status_code == 200
    assert "default-src 'self'" in page.headers["content-security-policy"]


@pytest.mark.parametrize("origin", [None, "null", "http://localhost:8000", "http://other.test"])
def test_another_page_cant_use_the_cookie(stranger, token, origin):
    stranger.get(f"/?token={token}")
    form, headers = {"command": "true"}, {"Origin": origin} if origin else {}
    assert stranger.post("/api/commands", json=form, headers=headers).status_code == 403
    assert stranger.get("/api/runs", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    assert eyecatch.list_jobs() == []
    assert stranger.post(
        "/api/commands", json=form, headers={"Origin": "http://localhost:7700"}
    ).is_success


def test_only_known_host_names_are_answered(client, workspace, token):
    headers = {"Host": "bench.test", "Authorization": f"Bearer {token}"}
    assert client.get("/", headers=headers).status_code == 403
    proxied = TestClient(create_app(Workspace(workspace), token, ["Bench.test"]))
    assert proxied.get("/", headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["localhost:7700", "bench.test:8443"])
def test_a_proxy_may_have_a_port_and_may_rewrite_the_host(workspace, token, host):
    proxied = TestClient(
        create_app(Workspace(workspace), token, ["bench.test:8443"]), f"http://{host}"
    )
    proxied.get(f"/?token={token}")
    for origin, status in (("https://bench.test:8443", 200), ("https://bench.test", 403)):
        assert proxied.post("/api/uploads", headers={"Origin": origin}).status_code == status


def test_a_link_cant_import_a_module(client, shop, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    assert client.get("/new?models=planted:Model").status_code == 200
    assert not (tmp_path / "imported").exists()


def test_a_large_body_is_refused(client):
    assert client.post("/api/commands", json={"command": "x" * (9 << 20)}).status_code == 413


def test_the_server_needs_no_torch_and_keeps_its_token_from_jobs(tmp_path, monkeypatch, token):
    monkeypatch.setenv("EYECATCH_TOKEN", token)
    command = [sys.executable, "-X", "importtime", "-m", "eyecatch", "ui", "--port", "0", "--json"]
    with (
        (imports := tmp_path / "imports").open("w") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        try:
            told = json.loads(server.stdout.readline())
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=told["url"], headers=headers, timeout=60) as http:
                assert {http.get(path).status_code for path in PAGES} == {200, 404}
                http.post("/api/commands", json={"command": "env"})
            assert eyecatch.wait_jobs([1], timeout=60)[0].state == "done"
        finally:
            server.terminate()
    assert told["token"] is None
    assert "EYECATCH_JOB=1" in (printed := eyecatch.job_logs(1).text)
    assert token not in printed
    assert "fastapi" in imports.read_text()
    assert not re.search(r"\| +torch$", imports.read_text(), re.MULTILINE)
