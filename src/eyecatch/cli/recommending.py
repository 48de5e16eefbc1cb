"""`eyecatch recommend`, `similar` and `explain`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import eyecatch
from eyecatch.api.changes import parse_changes
from eyecatch.cli.options import JsonOption, ModelArgument, RecallOption, WorkspaceOption
from eyecatch.errors import EyecatchError

if TYPE_CHECKING:
    from eyecatch.scoring.answers import Recommendations, Unknown

UserOption = Annotated[str | None, Option(metavar="ID", help="As in the click log.")]
CountOption = Annotated[int, Option("-k", metavar="K", help="How many items.")]
ContextOption = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Of the events' features. Can be repeated."),
]
HistoryOption = Annotated[
    list[str] | None,
    Option(metavar="ID", help="Stands in for the user's own. Repeat it, oldest first."),
]
AllowOption = Annotated[
    list[str] | None, Option(metavar="ID", help="Only these items. @FILE reads one a line.")
]
DenyOption = Annotated[list[str] | None, Option(metavar="ID", help="Never these. @FILE works too.")]
WhereOption = Annotated[
    list[str] | None,
    Option(metavar="FILTER", help="Such as brand=acme or price<=50. Repeated values are choices."),
]

app = typer.Typer()


@app.command()
def recommend(
    run: ModelArgument,
    user: UserOption = None,
    k: CountOption = 10,
    everyone: Annotated[bool, Option("--all", help="For every user, into the file of -o.")] = False,
    out: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT", help="A .csv, .tsv or .parquet file.")
    ] = None,
    context: ContextOption = None,
    history: HistoryOption = None,
    allow: AllowOption = None,
    deny: DenyOption = None,
    where: WhereOption = None,
    recall: RecallOption = None,
    candidates: Annotated[int, Option(min=1, metavar="N", help="How many it proposes.")] = 500,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List a user's best items, of those that they haven't met, or every user's."""
    from eyecatch.cli.display import print_json, print_text

    if (user is None and not history) == (out is None) or (everyone and not out):
        raise EyecatchError(
            "recommend is for one user, or for all.", "Give either --user ID, or --all -o OUT."
        )
    how = _filters(allow, deny, where)
    how.update(
        k=k, context=_context(context), recall=recall, candidates=candidates, workspace=workspace
    )
    if not out:
        return _print_items(eyecatch.recommend(run, user, history=history, **how), as_json)
    written = eyecatch.recommend_all(run, out, **how)
    return print_json(written) if as_json else print_text(f"Wrote {written.rows:,} rows to {out}.")


@app.command()
def similar(
    run: ModelArgument,
    item: Annotated[str, Argument(metavar="ITEM", help="Its id.")],
    k: CountOption = 10,
    allow: AllowOption = None,
    deny: DenyOption = None,
    where: WhereOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the items that a model finds most like one."""
    found = eyecatch.similar(run, item, k=k, workspace=workspace, **_filters(allow, deny, where))
    _print_items(found, as_json)


@app.command()
def explain(
    run: ModelArgument,
    user: UserOption = None,
    item: Annotated[str | None, Option(metavar="ID", help="The candidate.")] = None,
    k: CountOption = 10,
    context: ContextOption = None,
    history: HistoryOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Say which past items drove a score, or with no --item what each feature is worth."""
    from eyecatch.cli.display import print_json, print_table, print_text
    from eyecatch.formatting import percent

    if item is None:
        if user is not None or history or context:
            raise EyecatchError("there is no candidate to explain.", "Give --item ID.")
        return _print_importance(run, as_json, workspace)
    how: dict[str, Any] = {"k": k, "context": _context(context), "history": history}
    found = eyecatch.explain(run, user, item, workspace=workspace, **how)
    _note(found.unknown, found.assumed)
    if as_json:
        return print_json(found)
    print_text(f'"{found.item}" scores {found.score:.4f}.')
    if not found.reasons:
        return print("The model knows nothing of this user's past.")
    rows = [
        [r.id, "" if r.attention is None else percent(r.attention), f"{r.effect:+.4f}"]
        for r in found.reasons
    ]
    return print_table(["past item", "attention", "effect on the score"], rows)


def _print_importance(run: str, as_json: bool, workspace: Path | None) -> None:
    from eyecatch.cli.display import print_json, print_table

    found = eyecatch.importance(run, workspace=workspace)
    if as_json:
        return print_json(found)
    metric = {"auc": "AUC", "ndcg": "nDCG"}[found.metric]
    print(f"Test {metric} is {found.value:.4f}, on {found.rows:,} rows.")
    return print_table(["shuffled", "its fall", "±"], [[*dict(f).values()] for f in found.features])


def _print_items(found: "Recommendations", as_json: bool) -> None:
    from eyecatch.cli.display import print_json, print_table

    _note(found.unknown, found.assumed)
    if as_json:
        return print_json(found)
    return print_table(["item", "score"], [[item.id, item.score] for item in found.items])


def _note(unknown: "Unknown", assumed: Mapping[str, object]) -> None:
    from eyecatch.formatting import printable, setting
    from eyecatch.progress import notify

    if unknown.user:
        notify("note: the dataset has no such user, so this is for anyone new.")
    if names := [*unknown.items, *unknown.history, *(f"that {name}" for name in unknown.context)]:
        notify(f"note: new to the model: {printable(', '.join(names))}.")
    if typical := ", ".join(f"{name}={setting(value)}" for name, value in assumed.items()):
        notify(f"note: this is for the typical {printable(typical)}. --context sets another.")


def _context(given: Sequence[str] | None) -> dict[str, str]:
    return parse_changes(given, "--context", "device=phone")


def _filters(
    allow: list[str] | None, deny: list[str] | None, where: list[str] | None
) -> dict[str, Any]:
    wanted: dict[str, Any] = {}
    for text in where or []:
        found = re.fullmatch(r"([^<>=!]+)(<=|>=|=)([^=].*|)", text)
        name, sign, value = map(str.strip, found.groups()) if found else ("", "", "")
        known = wanted.setdefault(name, [] if sign == "=" else {})
        bound = {"<=": "max", ">=": "min"}.get(sign)
        if (
            not found
            or isinstance(known, list) == bool(bound)
            or (bound and (not value or bound in known))
        ):
            raise EyecatchError(
                f'--where "{text}" is no filter, or is at odds with another.',
                'Write it as in brand=acme, "price<=50" or "price>=10".',
            )
        if isinstance(known, list):
            known.append(value)
        else:
            known[bound] = value
    return {"allow": _ids(allow), "deny": _ids(deny), "where": wanted}


def _ids(given: list[str] | None) -> list[str] | None:
    if not given:
        return None
    files = [Path(each[1:]) for each in given if each.startswith("@")]
    try:
        listed = [line for path in files for line in path.read_text("utf-8-sig").splitlines()]
    except UnicodeDecodeError:
        raise EyecatchError("a file of ids isn't in UTF-8.", "Save it as UTF-8.") from None
    return listed + [each for each in given if not each.startswith("@")]
