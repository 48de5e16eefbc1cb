"""VGG16 up to FC6 (Simonyan and Zisserman 2015): the raw features of the DICM paper."""

from collections import OrderedDict
from pathlib import Path

import torch
from safetensors import safe_open
from torch import nn

from eyecatch.media.network import NetworkEncoder

STAGES = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
SIDE = 224
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def load_vgg(weights: Path) -> NetworkEncoder:
    """Load a checkpoint in timm's layout, which holds FC6 as a 7x7 convolution."""
    with torch.device("meta"):
        network = _build()
    with safe_open(weights, "pt") as file:
        state = {
            name: file.get_tensor(name.replace("fc6", "pre_logits.fc1")).reshape(blank.shape)
            for name, blank in network.state_dict().items()
        }
    network.load_state_dict(state, assign=True)
    mean, std = torch.tensor(IMAGENET_MEAN), torch.tensor(IMAGENET_STD)
    return NetworkEncoder(network, SIDE, torch.diag(1 / (255 * std)), -mean / std)


def _build() -> nn.Module:
    features = nn.Sequential()
    channels = 3
    for stage in STAGES:
        for width in stage:
            features.extend([nn.Conv2d(channels, width, 3, padding=1), nn.ReLU(inplace=True)])
            channels = width
        features.append(nn.MaxPool2d(2))
    fc6 = nn.Linear(channels * 7 * 7, 4096)
    return nn.Sequential(OrderedDict(features=features, flat=nn.Flatten(), fc6=fc6, relu=nn.ReLU()))
