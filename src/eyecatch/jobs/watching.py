"""How far a running job is, and what a failed one said last."""

import re
from contextlib import suppress

from pydantic import BaseModel, ConfigDict

from eyecatch.jobs.job import Job
from eyecatch.jobs.output import read_output
from eyecatch.jobs.store import Store

TAIL_BYTES = 4000
TQDM = re.compile(r"(?m)^(.*?):? *(\d{1,3})%\|[^|]*\|[^\[]*\[[\d:]+<((?:\d+:){1,2}\d+)?")
OUR_ERROR = re.compile(r"(?m)^error: (.*(?:\n {7}.*)*)")
ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\))")


class Progress(BaseModel):
    """What a job's progress bar shows."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    stage: str
    share: float | None = None
    seconds_left: float | None = None
    may_end_early: bool = False
    """Training ends when validation stops improving, so its time left is only a bound."""


def progress_of(store: Store, job: Job) -> Progress | None:
    """Read our own bars' report, or else the last tqdm bar among the job's latest lines."""
    if job.state != "running":
        return None
    with suppress(OSError, ValueError):
        return Progress.model_validate_json(store.report(job).read_bytes())
    if not (bars := TQDM.findall("\n".join(_tail(store, job).splitlines()[-3:]))):
        return None
    stage, percent, left = bars[-1]
    seconds = sum(int(part) * 60**place for place, part in enumerate(left.split(":")[::-1]) if part)
    return Progress(stage=stage, share=int(percent) / 100, seconds_left=seconds if left else None)


def last_words(store: Store, job: Job) -> str | None:
    """Return a failed job's error message, or else its last line, as a traceback's is."""
    if job.state != "failed" or not job.exit_status:
        return None
    tail = _tail(store, job).rpartition(f"[eyecatch: attempt {job.attempts}]")[2].strip()
    if errors := OUR_ERROR.findall(tail):
        return "\n".join(map(str.strip, errors[-1].splitlines()))
    return tail.splitlines()[-1] if tail else None


def _tail(store: Store, job: Job) -> str:
    return ESCAPES.sub("", read_output(store.log(job), -TAIL_BYTES, TAIL_BYTES, ended=True).text)
