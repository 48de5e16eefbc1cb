"""Checking classified files, splitting them, and storing them."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from eyecatch.data import reading
from eyecatch.data.labelled.dataset import LabelledSummary, rows_file
from eyecatch.data.labelled.files import writing_files
from eyecatch.data.labelled.listing import Listed, list_folder, modality_of, read_list
from eyecatch.data.labelled.spec import ClassesSpec
from eyecatch.data.labelled.splitting import draw_splits
from eyecatch.data.split import SPLITS
from eyecatch.data.storage import write_table
from eyecatch.errors import EyecatchError, suggest
from eyecatch.media import AUDIO, IMAGE, MODALITIES, Modality, check_media, walk_media

NAMED_FILES = 5


class _File(NamedTuple):
    label: str
    path: str
    digest: str
    split: str


def build_classes(spec: ClassesSpec, base: Path, folder: Path, scratch: Path) -> LabelledSummary:
    """Write the splits' rows into `folder`, with a copy of each file that can be decoded."""
    listed = _list_files(spec, base, scratch)
    modality = _choose_modality(spec, [each for _, each in listed])
    files, unreadable = _store(listed, modality, folder)
    given = {split for split, _ in listed}
    for split in given - {file.split for file in files}:
        raise EyecatchError(
            f"no {modality.noun} of {split} can be read. One is {unreadable[0]}.",
            "Check the files. A list's paths are relative to its own folder.",
        )
    classes = _classes(files)
    labels = {name: label for label, name in enumerate(classes)}
    # Copies of one file go by one digest, and so fall on one side.
    strata = {file.digest: labels[file.label] for file in files if file.split == "train"}
    places = draw_splits([*strata], np.array([*strata.values()]), spec, given, "files a class")
    drawn = {digest: SPLITS[place] for digest, place in zip(strata, places, strict=True)}
    files = [f._replace(split=drawn[f.digest]) if f.split == "train" else f for f in files]
    counts = {}
    for split in SPLITS:
        names, paths, digests, _ = zip(*(f for f in files if f.split == split), strict=True)
        rows = pa.table({"path": paths, "digest": digests, "label": [labels[n] for n in names]})
        write_table(rows_file(folder, split), rows.to_reader())
        counts[split] = dict.fromkeys(classes, 0) | Counter(names)
    return LabelledSummary(
        rows={split: sum(each.values()) for split, each in counts.items()},
        counts=counts,
        classes=classes,
        modality=modality.name,
        warnings=_warnings(files, unreadable),
    )


def _list_files(spec: ClassesSpec, base: Path, scratch: Path) -> list[tuple[str, Listed]]:
    modalities = [MODALITIES[spec.modality]] if spec.modality else [IMAGE, AUDIO]
    listed: list[tuple[str, Listed]] = []
    for split, paths in spec.paths.items():
        for path in paths:
            place = base / os.path.expanduser(path)  # noqa: PTH111 - Path's raises on "~nobody"
            if not place.is_dir():
                with reading.connect(scratch / "database") as db:
                    lists = reading.find_files([path], base)
                    listed += [(split, f) for f in read_list(db, lists, spec, spec, labelled=True)]
                continue
            inner = _split_folders(place) if isinstance(spec.path, list) else {}
            for folder, name in (inner or {place: split}).items():
                listed += [(name, f) for f in list_folder(folder, modalities, labelled=True)]
    return listed


def _split_folders(folder: Path) -> dict[Path, str]:
    """Return the splits, if the folders within are splits and not classes."""
    found = {each: reading.SPLITS.get(each.name.lower()) for each in _folders_in(folder)}
    splits = {each: SPLITS[place] for each, place in found.items() if place is not None}
    # A train is a class too, so it takes a second split to tell, or classes within it.
    inner = {each: {child.name for child in _folders_in(each)} for each in found}
    trains = [each for each, name in splits.items() if name == "train"]
    alike = [each for each in found if any(len(inner[each] & inner[t]) > 1 for t in trains)]
    if not trains or not (len(splits) > 1 or len(found) == 1 or alike[1:]):
        return {}
    for other in (each for each in found if each not in splits):
        if any(any(walk_media(modality, other)) for modality in (IMAGE, AUDIO)):
            raise EyecatchError(
                f"{other} lies beside {trains[0].name}, but isn't named as a split is.",
                "Name it valid or test, move it, or give path as a table of train, valid and test.",
            )
    return splits


def _folders_in(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("[!.]*/") if each.name != "__MACOSX")


def _choose_modality(spec: ClassesSpec, listed: list[Listed]) -> Modality:
    if spec.modality:
        return MODALITIES[spec.modality]
    found = {modality: each.path for each in listed if (modality := modality_of(each.path))}
    if len(found) != 1:
        both = " and ".join(map(str, found.values()))
        raise EyecatchError(
            f"there are both photos and clips, such as {both}."
            if found
            else f'no file is named as a photo or a clip is. One is "{listed[0].name}".',
            'Set modality to "image" or "audio" under [classes].',
        )
    return next(iter(found))


def _store(
    listed: list[tuple[str, Listed]], modality: Modality, folder: Path
) -> tuple[list[_File], list[str]]:
    """Return the readable files, in an order of their own, and what is wrong with the others."""
    files, unreadable = [], []
    with writing_files(folder) as add:
        for batch in check_media(modality, [each.path for _, each in listed]):
            for checked in batch:
                split, each = listed[checked.position]
                if checked.problem:
                    unreadable.append(f"{each.path} ({checked.problem})")
                else:
                    files.append(_File(each.label or "", each.name, checked.digest, split))
            add({checked.digest: checked.content for checked in batch if not checked.problem})
    return sorted(files), unreadable


def _classes(files: list[_File]) -> list[str]:
    classes = {file.label for file in files if file.split == "train"}
    for file in files:
        if file.label not in classes:
            raise EyecatchError(
                f'{file.split} has the class "{file.label}", of which train has no file.',
                f"Add some, or remove the class. {suggest(file.label, sorted(classes))}",
            )
    if len(classes) < 2:
        raise EyecatchError(
            f'there is only one class, "{files[0].label}".',
            "Give the folder that holds a folder for each class, or a list with two or more.",
        )
    numbered = all(name.isdecimal() for name in classes)
    return sorted(classes, key=lambda name: (len(name) * numbered, name))


def _warnings(files: list[_File], unreadable: list[str]) -> list[str]:
    trained, chosen_by = ({f.digest for f in files if f.split == split} for split in SPLITS[:2])
    labels = {file.digest: file.label for file in files}
    named = {
        "can't be read, and are left out": unreadable,
        "are held out, but train has copies of them": [
            file.path for file in files if file.split != "train" and file.digest in trained
        ],
        "of test have copies in valid": [
            file.path for file in files if file.split == "test" and file.digest in chosen_by
        ],
        "have copies in another class": [f.path for f in files if f.label != labels[f.digest]],
    }
    return [describe_files(names, problem) for problem, names in named.items() if names]


def describe_files(names: list[str], problem: str) -> str:
    more = ", ..." if len(names) > NAMED_FILES else "."
    return f"{len(names):,} of the files {problem}: {', '.join(names[:NAMED_FILES])}{more}"
