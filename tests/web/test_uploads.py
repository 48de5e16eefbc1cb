import io
import os
import tomllib
import zipfile
from pathlib import Path

import pytest

import eyecatch


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.fixture
def send(client):
    id = client.post("/api/uploads").json()["id"]
    return lambda name, body: client.put(f"/api/uploads/{id}", params={"name": name}, content=body)


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()
    )


def test_a_zip_is_unpacked_without_its_wrapping_and_its_stray_files(send):
    files = {
        "photos/a/1.jpg": "1",
        "photos\\é.jpg": "2",
        "__MACOSX/._1.jpg": "",
        "photos/.DS_Store": "",
    }
    assert files_in(send("photos.zip", zipped(files)).json()["folder"]) == ["a/1.jpg", "é.jpg"]


def test_several_tables_are_read_as_one(send, client):
    assert send("a [1].csv", b"user,item\nu,i\n").json()["tables"].endswith("a [1].csv")
    path = send("b.csv", b"user,item\nv,j\n").json()["tables"]
    guess = client.post("/api/previews", json={"table": "events", "path": path}).json()
    assert [(each["role"], each["cells"]) for each in guess["columns"]] == [
        ("user", ["u"]),
        ("item", ["i"]),
    ]


@pytest.mark.parametrize(
    ("name", "body", "cause"),
    [
        ("../out.csv", b"", "can't name"),
        ("/out.csv", b"", "can't name"),
        ("a/out.csv", b"", "is a path"),
        ("x" * 300, b"", "can't name"),
        ("a.zip", zipped({"ok": "", "../../out": ""}), "can't name"),
        ("a.zip", zipped({"..\\out": ""}), "can't name"),
        ("a.zip", zipped({"a": "", "a/b": ""}), "twice"),
        ("a.zip", zipped({"zeros": bytes(80 << 20)}), "would grow"),
        ("a.zip", zipped({"a": "1"}, zipfile.ZIP_BZIP2), "rare way"),
        ("a.zip", zipped({"a": "1" * 999})[:-30], "can't be unpacked"),
        ("a.zip", zipped({}), "no files"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value[:12],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(send, tmp_path, name, body, cause):
    assert cause in send(name, body).json()["error"]
    assert files_in(tmp_path) == []


def test_a_link_in_a_zip_becomes_a_plain_file(send):
    (link := zipfile.ZipInfo("link")).external_attr = 0o120777 << 16
    path = Path(send("a.zip", zipped({link: "../.."})).json()["tables"])
    assert not path.is_symlink()
    assert path.read_text() == "../.."


def test_an_upload_over_the_limit_is_refused_unread(client):
    answer = client.put("/api/uploads/x?name=a", headers={"Content-Length": str(21 << 30)})
    assert answer.status_code == 413


def test_old_uploads_go_unless_a_job_or_a_dataset_names_them(client, send, shop_files, workspace):
    path = send("clicks.csv", (shop_files / "clicks.csv").read_bytes()).json()["tables"]
    unused = workspace / "uploads" / client.post("/api/uploads").json()["id"]
    events = {"path": path, "item": "product", "label": "clicked"}
    os.utime(Path(path).parent, (0, 0))
    client.post("/api/datasets", json={"name": "shop", "events": events})

    def a_week_later():
        for folder in unused.parent.iterdir():
            os.utime(folder, (0, 0))
        client.post("/api/uploads")
        return Path(path).exists()

    assert a_week_later()
    assert not unused.exists()
    eyecatch.run_worker(until_empty=True)
    assert eyecatch.list_runs() == []
    eyecatch.remove_jobs()
    assert a_week_later()
    eyecatch.remove_dataset("shop")
    assert not a_week_later()


def test_a_spec_means_the_same_from_any_folder(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    spec = {
        "name": "shop",
        "events": {"path": "a.csv", "item": "i", "test_share": "0.2"},
        "items": {"path": "in/b.csv", "image_column": "file"},
        "encoders": {"audio": "openai/whisper-tiny"},
    }
    written = tomllib.loads(client.post("/api/datasets/check", json=spec).json()["spec"])
    assert written["events"] == {"path": [str(tmp_path / "a.csv")], "item": "i", "test_share": 0.2}
    assert written["items"]["images"] == str(tmp_path / "in")
    assert written["encoders"] == spec["encoders"]
    spec["events"]["test_share"] = "20"
    assert client.post("/api/datasets", json=spec).json()["key"] == "events.test_share"


@pytest.mark.parametrize(
    ("table", "text", "roles"),
    [
        (
            "items",
            "title,sku,file,price\nRed hat,a,a.jpg,1.5\nCap,b,b.jpg,2",
            ["text", "id", "image_column", "numeric"],
        ),
        ("users", "id,country\n1,SE\n2,NO", ["id", "categorical"]),
        ("pairs", "answer,question,ok\nb,a,1\nd,c,0", ["right", "left", "label"]),
        ("classes", "class,path\ncat,a.png\ndog,b.png", ["label", "file"]),
    ],
)
def test_other_tables_get_guessed_roles(send, client, table, text, roles):
    look = {"table": table, "path": send("t.csv", text.encode()).json()["tables"]}
    assert [
        each["role"] for each in client.post("/api/previews", json=look).json()["columns"]
    ] == roles
