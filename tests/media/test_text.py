import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizer

from eyecatch.errors import EyecatchError
from eyecatch.media import AUDIO, TEXT, EncoderSettings, encode_media
from eyecatch.media.sentences import MAX_TOKENS

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "red", "blue", "wool", "scarf"]


@pytest.fixture
def bert(tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 16}
    config = BertConfig(vocab_size=len(WORDS), num_hidden_layers=1, **sizes)
    BertModel(config).save_pretrained(folder := tmp_path / "bert")
    BertTokenizer(vocab={word: i for i, word in enumerate(WORDS)}).save_pretrained(folder)
    return folder


def test_ngrams_go_by_spelling_and_not_by_case_spacing_or_neighbours(features_of):
    texts = ["red wool scarf", "RED  Wool\tscarf", "woollen scarves", "tennis", "羊毛围巾", "围巾"]
    features = features_of(TEXT, texts)
    _, same, related, unrelated, *_ = features @ features[0]
    assert same == pytest.approx(1)
    assert min(related, features[4] @ features[5]) > 0.25 > 2 * abs(unrelated)
    np.testing.assert_array_equal(features_of(TEXT, ["tennis"])[0], features[3])


def test_equal_texts_are_encoded_once_and_blank_ones_are_reported(store):
    texts = ["scarf", " \n", "scarf ", ""]
    for encoded in (1, 0):
        with encode_media(TEXT, texts, EncoderSettings(text="ngrams"), store) as features:
            assert (features.encoded, features.unreadable) == (encoded, {1: "blank", 3: "blank"})


def test_batched_texts_match_the_plain_model_on_each_alone(bert, features_of, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS[5:], size)) for size in [900, *range(20, 0, -1)]]
    model, tokenizer = AutoModel.from_pretrained(bert), AutoTokenizer.from_pretrained(bert)
    for text, found in zip(texts, features_of(TEXT, texts, bert), strict=True):
        tokens = tokenizer(text, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        expected = model(**tokens).last_hidden_state[0].mean(0).detach()
        np.testing.assert_allclose(
            found, expected, atol=0.03 if torch.cuda.is_available() else 1e-5
        )


def test_a_folder_with_no_tokenizer_is_refused(bert, features_of):
    for file in bert.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(EyecatchError, match="has no usable tokenizer"):
        features_of(TEXT, ["scarf"], bert)


def test_a_text_model_is_refused_for_audio(bert, features_of, real_data):
    with pytest.raises(EyecatchError, match="is a bert model, not an audio model"):
        features_of(AUDIO, [real_data / "fsdd" / "0_george_0.wav"], bert)


def test_the_default_encoder_finds_real_titles_by_meaning(real_data, features_of):
    lines = (real_data / "ml-100k" / "u.item").read_text("latin-1").splitlines()
    titles = [line.split("|")[1] for line in lines[:200]]
    wanted = {"a galactic battle": "Star Wars (1977)", "dinosaurs": "Jurassic Park (1993)"}
    features = features_of(TEXT, [*titles, *wanted], EncoderSettings().text)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    nearest = (features[len(titles) :] @ features[: len(titles)].T).argmax(axis=1)
    assert [titles[each] for each in nearest] == list(wanted.values())
