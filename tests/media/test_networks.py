import json

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import constants, hf_hub_download
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn import functional

from eyecatch.errors import EyecatchError
from eyecatch.media import IMAGE, MediaStore, find_media

MEAN, STD = [0.2, 0.5, 0.7], [0.1, 0.3, 0.6]
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
VISION = {**TINY, "image_size": 32, "patch_size": 8}


@pytest.fixture
def save(tmp_path):
    """Save a model with a processor for 32 pixels, and return its folder."""
    torch.manual_seed(0)

    def save(model):
        model.eval().save_pretrained(tmp_path / "model")
        size = {"height": 32, "width": 32}
        processor = hf.ViTImageProcessorPil(size=size, image_mean=MEAN, image_std=STD)
        processor.save_pretrained(tmp_path / "model")
        return tmp_path / "model"

    return save


def tiny_resnet():
    model = hf.ResNetModel(hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 24], depths=[1, 1]))
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_mean.normal_()
            module.running_var.uniform_(0.5, 2)
    return model


def inputs(paths, mean=MEAN, std=STD):
    pictures = (np.stack([Image.open(path) for path in paths]) / 255 - mean) / std
    return torch.tensor(pictures, dtype=torch.float32).permute(0, 3, 1, 2)


def assert_near(features, reference):
    """Equal but for bf16's rounding, which is far less than the gap between two pictures."""
    reference = reference.detach().numpy()
    assert features.shape == reference.shape
    error = np.linalg.norm(features - reference, axis=1)
    assert (error < 0.03 * np.linalg.norm(reference, axis=1)).all()
    assert error.max() < 0.25 * np.linalg.norm(reference[0] - reference[1])


@pytest.mark.parametrize("bf16", [True, False])
def test_chosen_layers_match_the_plain_model(bf16, draw, encode, save, monkeypatch):
    if not bf16:
        monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    paths, model = draw(3), tiny_resnet()
    features, _ = encode(paths, save(model), image_layer=[1, -1], image_size=32)
    states = model(inputs(paths), output_hidden_states=True).hidden_states
    assert_near(features, torch.cat([states[1].mean((2, 3)), states[-1].mean((2, 3))], dim=1))


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
def test_a_model_of_images_and_text_uses_its_vision_half(family, draw, encode, save):
    config = getattr(hf, f"{family}Config")(vision_config=VISION, text_config=TINY)
    paths, model = draw(3), getattr(hf, f"{family}Model")(config)
    folder = save(model)
    assert_near(encode(paths, folder)[0], model.vision_model(inputs(paths)).pooler_output)
    assert encode(paths, folder, image_size=48)[0].shape == (3, 16)


def test_a_pooler_that_the_checkpoint_lacks_is_not_used(draw, encode, save):
    paths, model = draw(3), hf.ViTForImageClassification(hf.ViTConfig(**VISION))
    features, _ = encode(paths, save(model))
    assert_near(features, model.vit(inputs(paths)).last_hidden_state.mean(1))


def test_a_masked_autoencoder_sees_the_whole_picture(draw, encode, save, tmp_path):
    paths, folder = draw(2), save(hf.ViTMAEModel(hf.ViTMAEConfig(**VISION)))
    again, _ = encode(paths, folder, store=tmp_path / "another")
    assert_near(encode(paths, folder)[0], torch.tensor(again))


def test_the_cache_tells_layers_sizes_and_weights_apart(draw, encode, save, tmp_path):
    paths, folder = draw(2), save(tiny_resnet())
    for settings in ({}, {"image_layer": 0}, {"image_size": 48}):
        assert [encode(paths, folder, **settings)[1] for _ in range(2)] == [2, 0]
    assert encode(paths, folder, image_layer=[0])[1] == 0
    assert encode(paths, folder.rename(tmp_path / "moved"))[1] == 0
    assert encode(paths, save(tiny_resnet()))[1] == 2


def test_a_cached_repeat_loads_no_torch_even_with_a_broken_file(draw, encode, save, start_encoding):
    good, broken = draw(2)
    broken.write_bytes(b"")
    encode([good], folder := save(tiny_resnet()))
    after = "print(features.present.sum(), {'torch', 'transformers'} & set(sys.modules))"
    assert start_encoding(folder, after=after).communicate() == ("1 set()\n", "")


def test_loading_a_model_prints_nothing(draw, save, start_encoding):
    draw(1)
    folder = save(hf.ViTForImageClassification(hf.ViTConfig(**VISION)))
    assert start_encoding(folder).communicate() == ("", "")


def test_a_layer_that_does_not_exist_is_refused(draw, encode, save):
    with pytest.raises(EyecatchError, match="image_layer is 3, but the image encoder has 3 hidden"):
        encode(draw(1), save(tiny_resnet()), image_layer=3)


def test_a_text_model_is_refused(draw, encode, save):
    with pytest.raises(EyecatchError, match="is a bert model, not an image model"):
        encode(draw(1), save(hf.BertModel(hf.BertConfig(**TINY))))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("config.json", "not a model's folder"),
        ("model.safetensors", "can't be loaded"),
        ("preprocessor_config.json", "no usable image processor"),
    ],
)
def test_an_incomplete_folder_is_refused(name, message, draw, encode, save):
    folder = save(tiny_resnet())
    (folder / name).unlink()
    with pytest.raises(EyecatchError, match=message):
        encode(draw(1), folder)


def test_missing_or_damaged_weights_are_refused(draw, encode, save):
    file = save(tiny_resnet()) / "model.safetensors"
    weights = {name: value.clone() for name, value in load_file(file).items()}
    first = "embedder.embedder.convolution.weight"
    save_file({**weights, first: weights[first] * torch.nan}, file)
    with pytest.raises(EyecatchError, match="not finite"):
        encode(draw(1), file.parent)
    del weights[first]
    save_file(weights, file)
    with pytest.raises(EyecatchError, match=f"no weights for {first}"):
        encode(draw(1), file.parent)


def test_code_that_comes_with_a_model_is_not_run(draw, encode, save, tmp_path):
    folder = save(tiny_resnet())
    config = {"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(EyecatchError, match="custom code"):
        encode(draw(1), folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["nobody/nothing", "not/a/valid id"])
def test_a_model_that_cannot_be_found_is_explained(name, draw, encode, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(EyecatchError, match=f'"{name}" is not a folder'):
        encode(draw(1), name)


def test_an_update_on_the_hub_does_not_change_a_workspaces_features(
    draw, encode, save, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    cache = tmp_path / "hub/models--shop--net"
    for folder in ("refs", "snapshots"):
        (cache / folder).mkdir(parents=True)
    paths = draw(2)
    for count, commit in enumerate(["a" * 40, "b" * 40], start=1):
        save(tiny_resnet()).rename(cache / "snapshots" / commit)
        (cache / "refs/main").write_text(commit)
        features, encoded = encode(paths[:count], "shop/net")
        assert encoded == 1
    original, _ = encode(paths, cache / "snapshots" / ("a" * 40), store=tmp_path / "another")
    assert_near(features, torch.tensor(original))
    with MediaStore(store) as images:
        assert images.revision("shop/net") == "a" * 40


@pytest.fixture
def photos(real_data, tmp_path):
    """Two real photos, as squares that need no fitting."""
    paths = [tmp_path / "first.png", tmp_path / "second.png"]
    originals = list(find_media(IMAGE, real_data / "ml-100k-posters").values())
    for original, path in zip(originals, paths, strict=False):
        Image.open(original).convert("RGB").resize((224, 224)).save(path)
    return paths


def imagenet_inputs(paths):
    return inputs(paths, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("microsoft/resnet-18", {"image_layer": -1, "image_size": 224}),
        ("facebook/dinov2-small", {}),
    ],
)
def test_pretrained_models_match_transformers(name, settings, photos, encode):
    reference = hf.AutoModel.from_pretrained(name)(imagenet_inputs(photos)).pooler_output
    assert_near(encode(photos, name, **settings)[0], reference.flatten(1))


def test_vgg_matches_its_checkpoint_applied_layer_by_layer(photos, encode):
    features, _ = encode(photos, "vgg16-fc6")
    weights = load_file(hf_hub_download("timm/vgg16.tv_in1k", "model.safetensors"))

    def convolve(state, name, padding):
        kernel, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return functional.conv2d(state, kernel, bias, padding=padding).relu()

    state = imagenet_inputs(photos)
    for stage in [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)]:
        for layer in stage:
            state = convolve(state, f"features.{layer}", 1)
        state = functional.max_pool2d(state, 2)
    assert_near(features, convolve(state, "pre_logits.fc1", 0).flatten(1))
