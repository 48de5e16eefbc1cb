"""Small datasets with a planted answer, and tiny encoders that need no download."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
from PIL import Image

import eyecatch

TOPICS = 12
WORDS = [f"{kind}{number}" for kind in ("ask", "tell", "filler") for number in range(TOPICS)]


def write_questions(folder):
    """An answer shares no word with its question, so their topics' words must be learned."""
    random, rows = np.random.default_rng(0), []
    for number in range(160):
        topics = random.permutation(TOPICS)[:4]
        for topic in topics[number % 10 == 0 :]:
            filler = " ".join(random.choice(WORDS[-TOPICS:], random.integers(3)))
            rows.append([f"ask{topics[0]} {number}", f"tell{topic} {filler}", topic == topics[0]])
    pd.DataFrame(rows, columns=["q", "a", "good"]).to_csv(folder / "pairs.csv", index=False)


def write_stripes(folder):
    """Stripes run down or across, or there are none. Their places and colours tell nothing."""
    random = np.random.default_rng(0)
    for name, shape in {"down": (1, 16), "across": (16, 1), "plain": (1, 1)}.items():
        (folder / name).mkdir(parents=True)
        for number in range(50):
            pixels = random.integers(0, 230, (*shape, 3)) + random.integers(0, 25, (16, 16, 3))
            Image.fromarray(pixels.astype(np.uint8)).save(folder / name / f"{number}.png")


def write_glides(folder):
    """Both classes have the same pitches, in opposite orders."""
    random = np.random.default_rng(0)
    for name, order in {"rising": 1, "falling": -1}.items():
        (folder / name).mkdir(parents=True)
        for number in range(30):
            pitch = np.linspace(
                *random.uniform([300, 1500], [600, 3000]), random.integers(2e3, 4e3)
            )
            wave = np.sin(2 * np.pi * pitch[::order].cumsum() / 8000)
            soundfile.write(folder / name / f"{number}.wav", wave / 2, 8000)


def write_encoders(folder):
    import transformers as hf

    torch.manual_seed(0)
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    tokenizer = hf.BertTokenizer(vocab={word: row for row, word in enumerate(vocabulary)})
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    bert = hf.BertModel(hf.BertConfig(vocab_size=len(vocabulary), num_hidden_layers=1, **sizes))
    resnet = hf.ResNetModel(hf.ResNetConfig(embedding_size=32, hidden_sizes=[64], depths=[1]))
    processor = hf.ViTImageProcessorPil(size={"height": 16, "width": 16})
    for name, parts in {"bert": (bert, tokenizer), "resnet": (resnet, processor)}.items():
        for part in parts:
            part.save_pretrained(folder / name)


@pytest.fixture(scope="package")
def files(tmp_path_factory):
    """The sources of `questions`, `stripes` and `glides`, and the workspace `home` with them."""
    folder = tmp_path_factory.mktemp("labelled")
    write_questions(folder)
    write_stripes(folder / "stripes")
    write_glides(folder / "glides")
    write_encoders(folder)
    tables = {
        "questions": '[pairs]\npath = "pairs.csv"\nleft = "q"\nright = "a"\nlabel = "good"',
        "stripes": '[classes]\npath = "stripes"',
        "glides": '[classes]\npath = "glides"',
    }
    encoders = '[encoders]\ntext = "bert"\nimage = "resnet"\nimage_size = 16'
    for name, table in tables.items():
        spec = folder / f"{name}.toml"
        spec.write_text(f'name = "{name}"\n{table}\ntest_share = 0.2\n{encoders}')
        eyecatch.add_dataset(spec, workspace=folder / "home")
    return folder


@pytest.fixture(autouse=True)
def workspace(files, monkeypatch):
    """These tests share one workspace, so that each model is trained once."""
    monkeypatch.setenv("EYECATCH_WORKSPACE", str(files / "home"))
    return files / "home"
