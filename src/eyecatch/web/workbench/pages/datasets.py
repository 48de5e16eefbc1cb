"""The pages that list, register and show datasets."""

from pathlib import Path

from starlette.datastructures import QueryParams

from eyecatch import data
from eyecatch.api import describing
from eyecatch.data.events_spec import EventsSpec
from eyecatch.data.labelled.spec import PairsSpec
from eyecatch.data.reading import Layout
from eyecatch.data.registry import version_folders
from eyecatch.media import MODALITIES, EncoderSettings
from eyecatch.web.workbench import gallery
from eyecatch.web.workbench.fields import fields_of
from eyecatch.web.workbench.gate import LARGEST_UPLOAD
from eyecatch.web.workbench.pages import Page
from eyecatch.web.workbench.pages.queries import Subject, read
from eyecatch.web.workbench.run_index import RunIndex

FINER = (
    "history_length",
    "history_delay",
    "history_separator",
    "negatives",
    "negative_rate",
    "min_count",
    "item_digits",
    "user_digits",
    "allow_leaks",
)


def datasets(index: RunIndex, query: QueryParams) -> Page:
    runs = [entry.record.dataset_name for entry in index.entries()]
    rows = [
        (each, describing.dataset_line(each), runs.count(each.name))
        for each in data.list_datasets(index.home)
    ]
    return "datasets.html", {"rows": rows}


def register(index: RunIndex, query: QueryParams) -> Page:
    shares = ("valid_share", "test_share")
    return "register.html", {
        "layout": fields_of([Layout]),
        "events": fields_of([EventsSpec], ("positive_from", *shares)),
        "finer": fields_of([EventsSpec], FINER),
        "pairs": fields_of([PairsSpec], ("positive_from", *shares)),
        "classes": fields_of([PairsSpec], shares),
        "encoders": fields_of([EncoderSettings], MODALITIES),
        "largest_upload": LARGEST_UPLOAD,
        "folder": Path.cwd(),
    }


def dataset(index: RunIndex, query: QueryParams) -> Page:
    subject = read(Subject, query)
    shown = gallery.open_dataset(subject.name, index.home)
    values = {
        "dataset": shown,
        "subject": subject,
        "versions": [folder.name for folder in version_folders(shown.folder.parent)],
        "gallery": gallery.gallery(shown, subject.search, subject.page),
        "page_cards": gallery.PAGE_CARDS,
    }
    if isinstance(shown, data.LabelledDataset):
        facts = {"contents": describing.contents(shown), "splits": describing.count_facts(shown)}
        return "examples.html", values | facts
    return "dataset.html", values | {
        "splits": describing.split_facts(shown.summary),
        "matches": describing.match_facts(shown.summary),
        "features": describing.feature_facts(shown.summary),
    }
