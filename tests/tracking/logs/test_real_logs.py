"""Logs of public projects, each against regular expressions written for that file alone."""

import ast
import csv
import re

import pytest

N = r"(-?[\d.]+(?:e-?\d+)?)"
CAFFE = {
    "loss": rf"Iteration \d+, loss = {N}",
    "lr": rf"Iteration \d+, lr = {N}",
    "train/loss": rf"Train net output #0: loss = {N}",
    "test/loss": rf"Test net output #\d: loss = {N}",
}
RANKING = "valid/normalized_discounted_cumulative_gain"
DETECTION = ["lr", "time", "data_time", "memory", "loss_cls", "loss_bbox", "loss_centerness"]
EXPECTED = {
    "caffe-1": CAFFE | {"test/accuracy": rf"#0: accuracy = {N}"},
    "caffe-3": CAFFE,
    "darknet-1": {
        "loss": rf"\n \d+: {N},",
        "avg_loss": rf"{N} avg loss",
        "rate": rf"{N} rate,",
        "precision": rf"precision = {N}",
        "recall": rf"recall = {N}",
        "average_iou": rf"average IoU = {N}",
        **{name.lower(): rf"0.25, TP.*?(?<= ){name} = {N}" for name in ("FP", "FN")},
        "tp": rf"0.25, TP = {N}",
        "f1-score": rf"F1-score = {N}",
        "map@0.50": rf"_precision \(mAP@0.50\) = {N}",
    },
    "fuxictr-1": {
        "train/loss": rf"Train loss: {N}",
        "auc": rf"(?s)AUC: {N}(?=.*Train/val)",
        "logloss": rf"(?s)logloss: {N}(?=.*Train/val)",
        "train/auc": rf"Train/val.*\n.*AUC: {N}",
        "train/logloss": rf"Train/val.*\n.*logloss: {N}",
        "valid/auc": rf"Train/val.*\n.*\n.*AUC: {N}",
        "valid/logloss": rf"Train/val.*\n.*\n.*logloss: {N}",
        "test/auc": rf"(?s)Test evaluation.*AUC: {N}",
        "test/logloss": rf"(?s)Test evaluation.*logloss: {N}",
    },
    "keras-1": {
        "loss": rf"loss: {N}",
        f"{RANKING}@3(0.0)": rf"@3\(0.0\): {N}",
        f"{RANKING}@5(0.0)": rf"@5\(0.0\): {N}",
        "valid/mean_average_precision(0.0)": rf"precision\(0.0\): {N}",
    },
    "lightning-1": {
        "valid/loss": rf"val_loss={N}",
        "valid/acc": rf"val_acc={N}",
        "test/loss": rf"val_loss +{N}",
        "test/acc": rf"val_acc +{N}",
    },
    "mmdetection-2": {name: rf"\s{name}: {N}," for name in [*DETECTION, "loss"]}
    | {"grad_norm": rf"grad_norm: {N}"}
    | {
        f"valid/bbox_map{size}": rf"bbox_mAP{size}: {N}"
        for size in ("", "_50", "_75", "_s", "_m", "_l", "_copypaste")
    },
    "xgboost-1": {"test/auc": rf"test-auc:{N}"},
}


@pytest.fixture
def log(real_data):
    return lambda name: (real_data / "train-logs" / f"{name}.log").read_bytes().decode()


def values(curves):
    return {name: list(points.values()) for name, points in curves.items()}


def find(patterns, text):
    return {name: [float(x) for x in re.findall(each, text)] for name, each in patterns.items()}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_real_log_gives_its_values_and_no_others(read, log, name):
    assert values(read(log(name))) == find(EXPECTED[name], log(name))


@pytest.mark.parametrize(
    ("name", "metric", "pattern"),
    [
        ("caffe-1", "test/loss", r"Iteration (\d+), Testing"),
        ("caffe-3", "loss", r"Iteration (\d+), loss"),
        ("darknet-1", "avg_loss", r"\n (\d+): "),
        ("keras-1", "loss", r"Epoch (\d+)/"),
        ("xgboost-1", "test/auc", r"\[(\d+)\]\t"),
    ],
)
def test_a_real_log_gives_its_steps(read, log, name, metric, pattern):
    assert list(read(log(name))[metric]) == [int(step) for step in re.findall(pattern, log(name))]


def test_two_trainings_in_one_log_stay_apart(read, log):
    patterns = {
        "train/loss": rf"\tLoss: {N}",
        "train/average_loss": rf"train loss: {N}",
        "valid/loss": rf"Validation loss: {N}",
        "valid/acc": rf"Validation .* acc: {N}",
        "test/loss": rf"Test loss: {N}",
        "test/acc": rf"Test loss.* acc: {N}",
    }
    _, first, second = log("pytorch-1").split(">>> Training")
    again = {f"{name} (2)": each for name, each in find(patterns, second).items()}
    curves = read(log("pytorch-1"))
    assert values(curves) == find(patterns, first) | again
    assert list(curves["train/loss (2)"])[3:6] == [38400, 45000, 57800]


def test_a_real_table_gives_every_cell(read, log):
    rows = list(csv.DictReader(log("keras-4").splitlines()))
    assert read(log("keras-4")) == {
        name.replace("val_", "valid/"): {int(row["epoch"]): float(row[name]) for row in rows}
        for name in rows[0].keys() - {"epoch"}
    }


def test_real_dicts_give_every_entry(read, log):
    expected = {}
    for found in re.findall(r"\{'(?:loss|train_runtime)'.*\}", log("huggingface-2")):
        for name, value in ast.literal_eval(found).items():
            expected.setdefault(name.replace("train_", "train/"), []).append(float(value))
    assert values(read(log("huggingface-2"))) == expected
