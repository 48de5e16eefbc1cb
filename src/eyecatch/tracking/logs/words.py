"""The vocabulary of training logs, and the names that metrics get."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

LONGEST_WORD = 100


class Counter(Enum):
    """What a number that says when counts. Of several on a line, the earliest here is the step."""

    GLOBAL = auto()
    """Never starts again within a training."""
    STEP = auto()
    """May start again with each epoch."""
    BATCH = auto()
    """Usually starts again with each epoch, even if no epoch is printed."""
    EPOCH = auto()


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


SPLITS = {
    **dict.fromkeys(_set("train training trn learn"), "train"),
    **dict.fromkeys(_set("valid val validation validate validating dev holdout"), "valid"),
    **dict.fromkeys(_set("eval evaluation evaluate evaluating"), "valid"),
    **dict.fromkeys(_set("test testing"), "test"),
}
HELD_OUT = ("valid/", "test/")
SPLIT_KEYS = _set("split mode phase stage set subset dataset")
COUNTERS = {
    **dict.fromkeys(_set("global_step global_steps num_updates total_timesteps"), Counter.GLOBAL),
    **dict.fromkeys(_set("step iter iteration it itr round update episode"), Counter.STEP),
    **dict.fromkeys(_set("steps iters iterations updates timesteps"), Counter.STEP),
    **dict.fromkeys(_set("batch batches batch_idx batch_id minibatch mini-batch"), Counter.BATCH),
    **dict.fromkeys(_set("epoch epochs ep"), Counter.EPOCH),
}
RATES = _set("lr learning_rate")
TIMES = _set("time timestamp wall_time walltime")

MEASURE = re.compile(
    r".*(loss|accuracy|entropy|error)(es)?|acc|auc|auroc|auprc|gauc|err|cost|ppl|perplexity|nll"
    r"|r?ms[el]e?|mae|mape|precision|prec|recall|f1|fscore|score|map|ap|m?iou|dice|n?dcg|mrr"
    r"|hit|hr|bleu|rouge[l]?|wer|cer|psnr|ssim|fid|elbo|kl|reward|rew|return|r2|top|objective|bpc"
)
SETTING = _set(
    "size seed weight weights decay momentum dropout epochs workers gpu gpus dim num n max min thr "
    "thresh threshold ratio fraction frac split coef factor scale mult alpha beta gamma eps lambda "
    "smoothing patience interval every per freq warmup total target tol margin type id next delta "
    "samples examples layers version"
)
"""Parts of the names of settings."""
NOT_A_CURVE = _set(
    "eta elapsed remaining left took best last prev previous pid rank wall progress instances"
)
LINKS = _set(
    "a an the is was of at on in for to with and after over by set subset current result results "
    "done end ended finished complete completed"
)
"""Words that stand around a name, and are no part of it."""
ASIDES = _set(
    "save saving saved loading loaded resuming resumed restoring from improve improved decreased "
    "increased reached stop stopping expected"
)
"""What follows these is about a value that was reported already, or about no value."""
DUMPS = _set("namespace config configuration args arguments hyperparameters hparams settings")
HEADING = _set("run running start starting begin metric metrics model data dataloader phase")
RESULTS = _set("result results metrics")

_PART = re.compile(r"[^\W_]+")
_MARK = re.compile(
    rf"(?:^|(?<=[_/.(-]))(?P<split>{'|'.join(SPLITS)})(?:_(?P<index>\d+))?(?:'s)?(?:$|[_/.)-])"
)
_CAMEL_MARK = re.compile(r"^([Tt]rain|[Vv]alid|[Vv]al|[Tt]est)(?=[A-Z][a-z])")


class Word(NamedTuple):
    """A word in lower case, without the part that marks a split."""

    text: str
    split: str | None
    which: str | None
    """The number of the held-out set, as in `validation_1`."""


@lru_cache(4096)
def word_of(text: str) -> Word:
    text = _CAMEL_MARK.sub(r"\1_", text).lower().replace(" ", "")
    if not (mark := _MARK.search(text)) or text.endswith("std_dev"):
        return Word(text, None, None)
    rest = (text[: mark.start()] + text[mark.end() :]).strip("_/.(-")
    return Word(rest, SPLITS[mark["split"]], mark["index"])


def counter_of(text: str) -> Counter | None:
    """Know `step`, and also `_step` and `trainer/global_step`, but not `ms/step`."""
    section, _, last = text.rpartition("/")
    counter = COUNTERS.get(last.strip("_"))
    return counter if not section or counter is Counter.GLOBAL else None


class Nature(Enum):
    """What a name says of its number."""

    MEASURE = auto()
    SETTING = auto()
    NOT_A_CURVE = auto()
    UNKNOWN = auto()


@lru_cache(4096)
def nature_of(name: str) -> Nature:
    parts = _PART.findall(name)
    if not NOT_A_CURVE.isdisjoint(parts) and not MEASURE.fullmatch(parts[-1]):
        return Nature.NOT_A_CURVE
    if name == "v_num" or not {"best", "last", "prev", "previous"}.isdisjoint(parts):
        return Nature.NOT_A_CURVE
    if not SETTING.isdisjoint(parts[1:] if parts[:1] == ["total"] and parts[1:] else parts):
        return Nature.SETTING
    if any(MEASURE.fullmatch(each) for part in parts for each in (part, part.rstrip("0123456789"))):
        return Nature.UNKNOWN if "time" in parts else Nature.MEASURE
    return Nature.UNKNOWN


def metric_name(name: str, split: str | None) -> str:
    """A learning rate belongs to no split, whatever stands before it on its line."""
    return f"{split}/{name}" if split and name not in RATES else name
