import re
from pathlib import Path

import pytest

from eyecatch.models import MODELS, settings_class

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("model", MODELS)
def test_every_setting_is_documented_with_its_default(model):
    pages = {page.name: page.read_text() for page in (ROOT / "docs").glob("*.md")}
    sections = [part for page in pages.values() for part in re.split(r"^(?=## )", page, flags=re.M)]
    # A later row overrides an earlier one, so the model's own section comes last.
    text = pages["training.md"] + pages["models.md"].partition("## `logistic`")[0]
    text += "".join(part for part in sections if part.startswith(f"## `{model}`\n"))
    documented = dict(re.findall(r"^\| `(\w+)` \| `?([\w.,/-]+)`? \|", text, re.MULTILINE))
    stated = {key: documented[key] for key in settings_class(model).model_fields}
    typed = {key: None if value == "none" else value for key, value in stated.items()}
    assert settings_class(model).parse(typed, "docs") == settings_class(model)()


def test_links_between_pages_lead_somewhere():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_code_on_the_page_about_runs_works():
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "runs.md").read_text(), re.DOTALL
    ):
        exec(code, names)
    assert len(names["run"].curves.read("train/loss")) == 100


def test_the_code_on_the_page_about_graphs_works(capsys):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "graph.md").read_text(), re.DOTALL)
    exec(code, names := {})
    assert names["result"].tolist() == [[2, 2], [3, 3]]
    assert capsys.readouterr().out.endswith("mean 1.00\n")
