"""The server: its guards, its state, and swaps under load."""

import base64
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families

import eyecatch


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture
def ask(store):
    def post(client, path="/score", **fields):
        answer = client.post(path, json={"context": store.context, **fields})
        assert answer.status_code == 200, answer.text
        return answer.json()

    return post


@pytest.mark.parametrize(
    ("path", "body", "status", "named"),
    [
        ("/score", {"items": ["a"], "context": {"hour": 1, "flags": []}}, 422, "context.device"),
        (
            "/score",
            {"items": ["a"], "context": {"device": 1, "hour": "x", "flags": ""}},
            422,
            "hour",
        ),
        ("/score", {"user": "a"}, 422, "items"),
        ("/score", {"items": ["a"] * 10_001}, 422, "items"),
        ("/score", {"items": [], "history": ["a"] * 10_001}, 422, "history"),
        ("/score", {"items": [[]]}, 422, "items.0"),
        ("/score", {"items": [], "usr": "a"}, 422, "usr"),
        ("/score", b'{"items": [', 400, "body"),
        ("/score", b'{"items": ["\\ud800"]}', 422, "items"),
        ("/score", b" " * (9 << 20), 413, "body"),
        ("/score", iter([b" " * (1 << 20)] * 9), 413, "body"),
        ("/recommend", {"k": 0}, 422, "k"),
        ("/events", {"events": [{"user": " ", "item": "a"}]}, 422, "events.0.user"),
        ("/items", {"items": [{"id": "a", "image": "%"}]}, 422, "items.0.image"),
        ("/items", {"items": [{"id": "a", "attributes": {"prize": 1}}]}, 422, 'mean "price"'),
        ("/items", {"items": [{"id": "a", "image": "anVuaw=="}]}, 422, "not an image"),
        ("/recommend", {"where": {"price": {"mn": 1}}}, 422, "where.price.mn"),
        ("/swap", {"bundle": "/no/such/folder"}, 422, "no bundle"),
        ("/swap", {"bundle": "x" * 4096}, 422, "too long"),
        ("/swap", {"bundle": "/" + "x" * 4095}, 422, "no bundle"),
        ("/rollback", {}, 422, "no swap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_a_refusal_that_names_its_field(
    path, body, status, named, bundle, serving
):
    with serving(bundle("din")) as client:
        sent = {"json": body} if isinstance(body, dict) else {"content": body}
        answer = client.post(path, headers={"Content-Type": "application/json"}, **sent)
    assert answer.status_code == status
    assert named in answer.json()["error"]


@pytest.mark.parametrize("public", [False, True])
def test_the_token_guards_changes_and_all_calls_from_elsewhere(public, bundle, serving):
    with serving(bundle("item-knn"), public=public) as client:
        assert client.get("/health", headers={"Host": "shop.example"}).status_code == 200
        client.headers["Authorization"] = "Bearer another-token-entirely"
        assert client.post("/recommend", json={}).status_code == (401 if public else 200)
        assert client.get("/metrics", headers={"Host": "shop.example"}).status_code == 401
        for path in ("/events", "/items", "/swap", "/rollback"):
            assert client.post(path, json={}).status_code == 401


def test_unknown_ids_are_reported_and_counted(store, bundle, serving, ask):
    with serving(bundle("din")) as client:
        items = [*store.items["product"][:3], "x"]
        context = store.context | {"device": "fridge"}
        unknown = ask(client, user="new", items=items, history=["y"], context=context)["unknown"]
        assert unknown == {"user": True, "items": ["x"], "history": ["y"], "context": ["device"]}
        ask(client, user=store.user, items=items)
        families = text_string_to_metric_families(client.get("/metrics").text)
    [rates] = (each.samples for each in families if each.name == "eyecatch_unknown_rate")
    assert {each.labels["kind"]: each.value for each in rates}.items() >= {
        "user": 0.5,
        "item": 0.25,
    }.items()


@pytest.mark.parametrize("name", ["din", "item-knn"])
def test_clicks_join_histories_at_once_and_for_good(name, store, bundle, serving, ask):
    folder, items = bundle(name), store.items["product"].tolist()
    events = [{"user": "new", "item": item} for item in items[:12]]
    events += [
        {"user": store.user, "item": items[5]},
        {"user": "new", "item": items[20], "clicked": False},
    ]
    with serving(folder) as client:
        before = ask(client, user=store.user, items=items)["scores"]
        assert client.post("/events", json={"events": events}).json() == {"added": 14}
        scores = {
            user: ask(client, user=user, items=items)["scores"] for user in ("new", store.user)
        }
        assert scores[store.user] != before
        assert scores["new"] == pytest.approx(
            ask(client, history=items[:12], items=items)["scores"]
        )
        listed = {item["id"] for item in ask(client, "/recommend", user="new", k=1000)["items"]}
        assert set(items) - listed == {*items[:12], items[20]}
    with serving(folder) as client:
        assert ask(client, user="new", items=items)["scores"] == scores["new"]
    for user, expected in scores.items():
        scored = eyecatch.load_model(folder).score(store.rows(items, user))
        assert scored == pytest.approx(expected, abs=1e-5)


def test_a_newer_bundle_takes_over_what_its_dataset_lacks_and_no_more(
    store, bundle, serving, ask, tmp_path
):
    old, home = bundle("dicm"), shutil.copytree(store.home, tmp_path / "home")
    items, photo = store.items["product"].tolist(), next(store.photos.rglob("*.*"))
    day = store.clicks[:300].assign(time=pd.date_range("2100-01-01", periods=300, freq="min"))
    day.loc[0, ["shopper", "product", "clicked"]] = "new", items[0], "1"
    day.loc[1, ["shopper", "product", "clicked"]] = "new", "twin", "0"
    eyecatch.append_dataset("store", day, items=store.items[2:3].assign(price=7), workspace=home)
    settings = {"max_steps": 5}
    run = eyecatch.train(
        "store", warm_start=store.run("dicm"), settings=settings, workspace=home
    ).run
    eyecatch.export(run, new := tmp_path / "new", workspace=home)

    with serving(old) as client:
        client.post("/items", json={"items": [{"id": "twin", "image": encoded(photo)}]})
        dear = [{"id": id, "attributes": {"price": 9999}} for id in ("twin", items[1], items[2])]
        client.post("/items", json={"items": dear})
        clicks = [items[0], "twin"]
        client.post("/events", json={"events": [{"user": "new", "item": each} for each in clicks]})
        before = ask(client, user="new", items=["twin", *items])
        assert client.post("/swap", json={"bundle": str(new)}).json()["model"]["run"] == run
        after = ask(client, user="new", items=["twin", *items])
        assert after["scores"] != before["scores"]
        assert after == ask(client, user="new", history=clicks, items=["twin", *items])
        assert after["unknown"]["items"] == []
        found = ask(client, "/recommend", where={"price": {"min": 9000}})["items"]
        assert {item["id"] for item in found} == {"twin", items[1]}
        client.post("/items", json={"items": [{"id": "later"}]})
        assert client.post("/rollback").json()["model"]["run"] == store.run("dicm")
        assert ask(client, user="new", items=["twin", *items]) == before
    for folder in (old, new):
        assert eyecatch.load_model(folder).score_items(None, ["twin", "later"]).unknown.items == []


def test_a_swap_that_would_fail_requests_needs_force(bundle, serving, tmp_path):
    first, needy = bundle("item-knn"), str(bundle("din"))
    with serving(first, state=tmp_path / "state") as client:
        client.post("/events", json={"events": [{"user": "a", "item": "b"}]})
        assert "context" in client.post("/swap", json={"bundle": needy}).json()["error"]
        assert client.post("/swap", json={"bundle": needy, "force": True}).status_code == 200
    assert [path.parent.name for path in tmp_path.rglob("added.sqlite")] == ["state"]


def test_a_plain_table_is_scored_a_row_at_a_time(add_log, serving):
    table = pd.DataFrame({"x": range(200), "y": [0, 1, 1, 0] * 50})
    run = eyecatch.train(add_log(table, label="y", numeric=["x"]), "logistic").run
    with serving(run) as client:
        scores = client.post("/score", json={"context": {"x": 17}}).json()["scores"]
    assert scores == pytest.approx(eyecatch.load_model(run).score(table[17:18]))


def test_no_request_fails_and_no_click_is_lost_in_a_swap_or_a_kill(store, bundle, server, ask):
    first, second, items = bundle("din"), bundle("dicm"), store.items["product"].tolist()
    process, client = server(first, "--recall", bundle("two-tower"))
    done = Event()

    def shop(user):
        clicked = 0
        while not done.is_set() and clicked < len(items) - 10:
            event = {"user": user, "item": items[clicked]}
            assert client.post("/events", json={"events": [event]}).status_code == 200
            clicked += 1
            assert len(ask(client, "/recommend", user=user, candidates=20)["items"]) == 10
        return clicked

    with ThreadPoolExecutor(4) as pool:
        shoppers = {user: pool.submit(shop, user) for user in "abcd"}
        statuses = [
            client.post(path, json={"bundle": str(second)}).status_code
            for path in ("/swap", "/rollback", "/swap")
        ]
        done.set()
    assert statuses == [200] * 3
    unseen = {user: set(items[each.result() :]) for user, each in shoppers.items()}
    for user, expected in unseen.items():
        assert {
            each["id"] for each in ask(client, "/recommend", user=user, k=999)["items"]
        } == expected
    process.kill()
    process.wait()
    for folder in (first, second):
        model = eyecatch.load_model(folder)
        assert {
            user: {i.id for i in model.recommend(user, k=999).items} for user in unseen
        } == unseen


def test_schemathesis_finds_no_server_error(bundle, server, tmp_path):
    _, client = server(bundle("dicm"))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{client.base_url}/openapi.json",
    ]
    command += ["--header", f"Authorization: {client.headers['Authorization']}", "--seed", "0"]
    command += ["--checks", "not_a_server_error", "--max-examples", "20", "--phases", "fuzzing"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert 'path="/items",status="200"' in client.get("/metrics").text
