import math
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyecatch import EyecatchError
from eyecatch.tracking import Curves
from eyecatch.tracking.logs import LogReader, check_pattern
from eyecatch.tracking.logs.lines import LONGEST_LINE

# Each holds a step and a loss.
SPELLINGS = [
    "Iteration {}, loss = {}",
    "Iteration {}, loss: {}",
    "iteration   {} ,loss={}",
    "step {} loss {}",
    "step{}\tLoss :  {}.",
    "{{'step': {}, 'loss': '{}'}}",
    '{{"global_step": {}, "note": "test", "metrics": {{"loss": {}}}}}',
    "[{}]\tloss:{}",
    "batch_id: {}, loss is: [{}]",
    "Loss after iteration {}: {}",
    "step={} loss=tensor({}, grad_fn=<Mean>)",
    "\x1b[32mstep\x1b[0m {} | loss \x1b[1m{}\x1b[0m | eta 0:01:02 | took 0.3s",
    "I0102 10:11:12.123456  4242 fit.cpp:88] Iteration {} (5.2 iter/s, 19.1s/100 iters), loss = {}",
    "[10/12 10:00:00 d2.events]:  eta: 1:00:00  iter: {}  loss: {}",
    "[4242] INFO:root:step {}/1000 loss={}",
    " 5%|▌   | {}/1000 [00:01<00:19, 48.1it/s, loss={}]\r",
]

LOGS = {
    "keras, redrawn and then evaluated": (
        "Epoch 1/2\n\r1/9 [=>.....] - ETA: 3s - loss: 0.9\b\b\r9/9 [=======] - ETA: 0s - loss: 0.8"
        "\b\b\r9/9 [=======] - 2s 9ms/step - loss: 0.7 - val_loss: 0.75\n"
        "Epoch 2/2\n9/9 ━━━━━━ 1s 3ms/step - loss: 0.5 - val_loss: 0.6\n3/3 - 0s - loss: 0.65\n",
        {"loss": {1: 0.7, 2: 0.5}, "valid/loss": {1: 0.75, 2: 0.6}, "test/loss": {2: 0.65}},
    ),
    "lightning": (
        "Epoch 0:  50%|█ | 2/4 [00:01<00:01, 2it/s, v_num=3, loss=0.9]\r"
        "Validation DataLoader 0:  50%|█ | 1/2 [00:00<00:00, 9it/s]\x1b[A\r"
        "Epoch 0: 100%|██| 4/4 [00:02<00:00, 2it/s, v_num=3, loss=0.8, val_loss=0.85]\r"
        "Epoch 1:  50%|█ | 2/4 [00:01<00:01, 2it/s, v_num=3, loss=0.7, val_loss=0.85]\r"
        "Epoch 1: 100%|██| 4/4 [00:02<00:00, 2it/s, v_num=3, loss=0.6, val_loss=0.65]\n",
        {"loss": {2: 0.9, 4: 0.8, 6: 0.7, 8: 0.6}, "valid/loss": {4: 0.85, 8: 0.65}},
    ),
    "lightgbm, with its best round again": (
        "[LightGBM] [Info] Start training from score 0.5\n"
        "[1]\ttraining's l2: 0.5\tvalid_1's auc: 0.7\n[2]\ttraining's l2: 0.4\tvalid_1's auc: 0.6\n"
        "Early stopping, best iteration is:\n[1]\ttraining's l2: 0.5\tvalid_1's auc: 0.7\n",
        {"train/l2": {1: 0.5, 2: 0.4}, "valid/auc": {1: 0.7, 2: 0.6}},
    ),
    "xgboost, with two sets": (
        "[0]\tvalidation_0-rmse:0.5\tvalidation_1-rmse:0.6\n",
        {"valid/rmse_0": {0: 0.5}, "valid/rmse": {0: 0.6}},
    ),
    "catboost": (
        "0:\tlearn: 0.6\ttest: 0.7\tbest: 0.7 (0)\ttotal: 50ms\tremaining: 4.9s\n"
        "1:\tlearn: 0.5\ttest: 0.6\tbest: 0.6 (1)\ttotal: 1m 2s\tremaining: 1m 4s\n",
        {"train/value": {0: 0.6, 1: 0.5}, "test/value": {0: 0.7, 1: 0.6}},
    ),
    "nanogpt": (
        "step 0: train loss 4.2, val loss 4.3\niter 0: loss 4.1, time 100.5ms, mfu -100.00%\n",
        {"train/loss": {0: 4.2}, "valid/loss": {0: 4.3}, "loss": {0: 4.1}, "mfu": {0: -100}},
    ),
    "timm, whose evaluation counts its own batches": (
        "Train: 0 [  50/100 ( 50%)]  Loss: 6.9 (6.95)\nTest: [ 0/9]  Acc@1: 1.5\n"
        "Test: [ 9/9]  Acc@1: 2.5\nTrain: 1 [  50/100 ( 50%)]  Loss: 5.9 (6.2)\n"
        "Test: [ 0/9]  Acc@1: 7.5\nTest: [ 0/9]  Acc@5: 9.5\n",
        {
            "train/loss": {50: 6.9, 150: 5.9},
            "test/acc@1": {50: 2.5, 150: 7.5},
            "test/acc@5": {150: 9.5},
        },
    ),
    "fairseq": (
        "INFO | train_inner | epoch 001:  100 / 500 loss=9.5, num_updates=100, wall=12\n"
        "INFO | valid | epoch 001 | valid on 'valid' subset | loss 8.5 | num_updates 500\n",
        {"loss": {100: 9.5}, "valid/loss": {500: 8.5}},
    ),
    "mxnet": (
        "Epoch[0] Batch [20]\taccuracy=0.5\nEpoch[0] Validation-accuracy=0.6\n"
        "Epoch[1] Batch [20]\taccuracy=0.7\n",
        {"accuracy": {20: 0.5, 40: 0.7}, "valid/accuracy": {20: 0.6}},
    ),
    "recbole": (
        "epoch 0 training [time: 1.2s, train loss: 23.5]\nvalid result: \nndcg@10 : 0.1\n"
        "test result: OrderedDict([('ndcg@10', 0.2)])\n",
        {"train/loss": {0: 23.5}, "valid/ndcg@10": {0: 0.1}, "test/ndcg@10": {0: 0.2}},
    ),
    "unnamed epochs and batches": (
        "[1,  2000] loss: 2.5\n[1,  4000] loss: 2.0\n[2,  2000] loss: 1.5\n"
        "Test set: Accuracy: 980/1000 (98%)\n",
        {"loss": {2000: 2.5, 4000: 2.0, 6000: 1.5}, "test/accuracy": {6000: 98}},
    ),
    "a count that runs on through epochs": (
        "epoch 1 step 10 loss 0.5\nepoch 2 step 20 loss 0.4\nepoch 2 loss 0.45\n",
        {"loss": {10: 0.5, 20: 0.4}, "loss_epoch": {20: 0.45}},
    ),
    "an aligned table with prints between its rows": (
        "epoch  train_loss  valid_loss  time\n0  0.5  0.6  00:12\n"
        "Better loss now\n1  0.4  0.5  00:11",
        {"train/loss": {0: 0.5, 1: 0.4}, "valid/loss": {0: 0.6, 1: 0.5}},
    ),
    "a table with spaces in its header": (
        "  Iter   Train Loss   Remaining Time\n   1   1.5   0.50s\n   2   1.25   0.40s\n",
        {"train/loss": {1: 1.5, 2: 1.25}},
    ),
    "a table with a bar after each row": (
        "  Epoch  GPU_mem  box_loss\n  1/9  2.5G  1.5:  50%|█ | 4/8 [00:01<00:01, 4it/s]\r"
        "  1/9  2.5G  1.25: 100%|██| 8/8 [00:02<00:00, 4it/s]\n",
        {"box_loss": {1: 1.25}},
    ),
    "csv with gaps": (
        "step,loss,val_loss\r\n1,0.5,\r\n1,,0.6\r\n2,0.4,\r\n",
        {"loss": {1: 0.5, 2: 0.4}, "valid/loss": {1: 0.6}},
    ),
    "csv with text for a number": ("step,loss\n1,about 0.5\n2,0.4\n", {"loss": {2: 0.4}}),
    "csv with decimal commas": ("step;loss\n1;0,5\n", {"loss": {1: 0.5}}),
    "a box of names and values": (
        "---\n| rollout/ |  |\n|  ep_rew_mean | 20.5 |\n| time/ |  |\n|  total_timesteps | 2048 |\n"
        "| train/ |  |\n|  loss | 6.5 |\n-----\n",
        {"ep_rew_mean": {2048: 20.5}, "train/loss": {2048: 6.5}},
    ),
    "a split given as a value": (
        '{"step": 1, "loss": 0.5, "split": "val"}\n',
        {"valid/loss": {1: 0.5}},
    ),
    "fractional epochs": (
        "{'loss': 0.5, 'epoch': 0.5}\n{'eval_loss': 0.6, 'epoch': 0.5}\n{'loss': 0.4, 'epoch': 1}",
        {"loss": {0: 0.5, 1: 0.4}, "valid/loss": {0: 0.6}, "epoch": {0: 0.5, 1: 1}},
    ),
    "no steps": (
        "loss: 0.5\nloss: 0.5\nval_loss: 0.6\nloss: 0.4\n",
        {"loss": {0: 0.5, 1: 0.5, 2: 0.4}, "valid/loss": {1: 0.6}},
    ),
    "unknown names that change": (
        "wobble: 0.5\nrho: 0.9\nwobble: 0.4\nrho: 0.9\nwobble: 0.3\nrho: 0.9\n",
        {"wobble": {0: 0.5, 1: 0.4, 2: 0.3}},
    ),
    "an evaluation's running mean, not its last batch": (
        "Train: 0 [7/8] Loss: 2.5 (2.75) 40.5/s LR: 0.5\nVal: [3/3] Loss: 1.5 ( 1.25)\n",
        {"train/loss": {7: 2.5}, "lr": {7: 0.5}, "valid/loss": {7: 1.25}},
    ),
    "an evaluation's summary that names no split": (
        "Epoch [1][8/8] acc 0.9\nTest [2/3] acc 0.5\n=> acc 0.6\nEpoch [2][8/8] acc 0.95\n",
        {"acc": {8: 0.9, 16: 0.95}, "test/acc": {8: 0.6}},
    ),
    "an evaluation's summary that names its epoch": (
        "Epoch 1 [8/8] loss 0.9\nEval epoch 1 [2/3] loss 0.5\nEval epoch 1 loss 0.6\n",
        {"loss": {8: 0.9}, "valid/loss": {8: 0.6}},
    ),
    "an evaluation's summary that repeats both numbers": (
        "step 4 loss 0.9\nTest [3/3] loss 0.5 (0.6)\nAveraged: loss 0.5 (0.7)\n",
        {"loss": {4: 0.9}, "test/loss": {4: 0.7}},
    ),
    "an evaluation that only a heading tells from training": (
        "Epoch 1/2\nstep 8/8 loss 0.9\nStart validation\nstep 1/3 loss 0.5\nstep 3/3 loss 0.6\n"
        "Epoch 2/2\nValidating\nstep 8/8 loss 0.8\n",
        {"loss": {8: 0.9, 16: 0.8}, "valid/loss": {8: 0.6}},
    ),
    "stepless training after an evaluation": (
        "loss: 0.9\nTest [2/3] loss 0.5\nloss: 0.8\n",
        {"loss": {0: 0.9, 1: 0.8}, "test/loss": {0: 0.5}},
    ),
    "a heading for two splits": (
        "epoch 1 auc 0.7\n-- train/test results --\nauc 0.9\nauc 0.6\n",
        {"auc": {1: 0.7}, "train/auc": {1: 0.9}, "test/auc": {1: 0.6}},
    ),
    "a heading that names its subject": (
        "step 5 auc 0.7\nValidation results for shoes:\nauc 0.6\n",
        {"auc": {5: 0.7}, "valid/auc": {5: 0.6}},
    ),
    "conditions in a name": (
        "step 1 f1@cut=0.3: 0.75\nRecall @[ IoU=0.3 | k= 5 ] = 0.25\n",
        {"f1@cut=0.3": {1: 0.75}, "recall@[iou=0.3|k=5]": {1: 0.25}},
    ),
    "the best value, quoted in a sentence": (
        "epoch 3 val acc 0.5\nKeeping the best weights with val acc: 0.8\n",
        {"valid/acc": {3: 0.5}},
    ),
    "two tables of one width, with bars that have no walls": (
        "Epoch  mem  loss\n1/2  3G  0.5: 100% ━━━ 6/6\n"
        "Class  Instances  f1: 100% 2/2 [00:01]\nall  9  0.7\n",
        {"loss": {1: 0.5}, "f1": {1: 0.7}},
    ),
    "a row with text for its step": (
        "epoch,loss,acc\n1,2,3\nsum,4,5\n",
        {"loss": {1: 2}, "acc": {1: 3}},
    ),
    "csv with grouped digits": (
        "step;loss\n1 000;2 345,5\n2000;1.234,5\n",
        {"loss": {1000: 2345.5, 2000: 1234.5}},
    ),
    "settings that are named like measures": (
        "seed: 3\niou: 0.6\nname: a\nkl_penalty: 0.3\nworkers: 2\nerror: 0.1\nstep 1 loss 0.5\n",
        {"loss": {1: 0.5}},
    ),
    "one result after the settings": ("seed: 3\nacc: 0.5\n", {"acc": {0: 0.5}}),
    "stepless reports after the settings": (
        "seed: 3\nloss: 0.5\nval_loss: 0.6\nloss: 0.4\n",
        {"loss": {0: 0.5, 1: 0.4}, "valid/loss": {0: 0.6}},
    ),
    "a step twice": ("step 1 loss 0.5\nstep 1 loss 0.4\n", {"loss": {1: 0.4}}),
    "two trainings": (
        "step 1 loss 0.5\nstep 2 loss 0.4\nstep 1 loss 0.9\n",
        {"loss": {1: 0.5, 2: 0.4}, "loss (2)": {1: 0.9}},
    ),
    "settings and asides": (
        "Namespace(epoch=10, lr=0.1, loss=0.5)\nlr: 0.1\nloss_weight: 0.5\nepoch: 90\nseed: 1\n"
        "batch_size=32, epoch=3, dropout=0.5\n{'precision': 32, 'gamma': 0.9}\n"
        "val_loss improved from 0.5 to 0.4\nBest epoch 3: loss 0.3\nloss: 0.25\nloss: 0,5\n",
        {"loss": {0: 0.25}},
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_and_spacing_change_nothing(read, spelling):
    points = {50: 1.4715, 100: 0.9, 150: 6.05e-06, 200: -0.5, 250: -math.inf, 300: 2}
    log = "".join(spelling.format(*point) + "\nsome other print\n" for point in points.items())
    assert read(log) == {"loss": points}


@pytest.mark.parametrize("name", LOGS)
def test_a_log_gives_its_curves_whole_or_a_character_at_a_time(read, name):
    log, curves = LOGS[name]
    assert read(log) == read(*log) == curves


def test_a_loss_that_diverges_is_kept(read):
    assert math.isnan(read("step 1 loss 0.5\nstep 2 loss NaN\n")["loss"][2])


def test_times_come_from_the_line_or_else_from_the_clock_when_live(tmp_path):
    for live in (False, True):
        LogReader(tmp_path / str(live), live=live).feed("2020-01-02T03:04:05Z loss=.5\nloss=.4\n")
        first, second = Curves(tmp_path / str(live)).read("loss")["time"]
        assert first == datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC).timestamp()
        assert abs(second - time.time()) < 60 if live else math.isnan(second)


@pytest.mark.parametrize(
    ("log", "remarks"),
    [
        ("step,loss,note\n1,0.5 (0.1),fine\n2,-,fine\n3,,fine\n", []),
        ("step,loss\n1,0.5\n2,lost\n3,0.4x2\n", ['skipped: 2, first "lost" under "loss"']),
        ("step 1 loss 0.5\nstep 2 loss 0.4\nstep 1 loss 0.9\n", ["The steps go back"]),
    ],
)
def test_what_is_skipped_or_set_apart_is_remarked_on(tmp_path, log, remarks):
    (reader := LogReader(tmp_path)).feed(log)
    assert all(part in whole for part, whole in zip(remarks, reader.remarks(), strict=True))


def test_a_pattern_takes_its_lines_and_the_grammar_the_rest(read):
    curves = read("<3|0.5>\n<x|y>\nacc: 0.9\n", patterns=[r"<(?P<step>.+)\|(?P<val_loss>.+)>"])
    assert curves == {"valid/loss": {3: 0.5}, "acc": {3: 0.9}}


@pytest.mark.parametrize("pattern", ["(", r"(\d+)", r"(?P<step>\d+)"])
def test_a_useless_pattern_is_refused(pattern):
    with pytest.raises(EyecatchError, match="pattern"):
        check_pattern(pattern)


@pytest.mark.parametrize(
    "unit", ["1", " ", "a ", "a:1 ", "[1]", "1,", "a-", "|", "\x1b]", "it/s", "@[", "1% "]
)
def test_long_lines_take_linear_time(read, unit):
    line, start = unit * (LONGEST_LINE // len(unit) - 1) + "=", time.process_time()
    assert "loss" in read(f"step,acc\n{line}\n{line * 50}\nloss: 0.5")
    assert time.process_time() - start < 1


PARTS = [word for log, _ in LOGS.values() for word in log.split(" ")] + ["9" * 400, "1e999", "\n"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PARTS) | st.binary().map(lambda b: b.decode(errors="replace"))))
def test_any_text_is_read_the_same_in_pieces_as_whole(read, parts):
    pieces = [f"{part} " for part in parts]
    assert repr(read(*pieces)) == repr(read("".join(pieces)))
