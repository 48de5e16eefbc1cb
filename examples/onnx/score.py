"""Score a user's candidates from a bundle, with onnxruntime and NumPy alone.

python score.py BUNDLE USER ITEM... [COLUMN=VALUE...]
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime

UNKNOWN, BLANK = 0, 1

bundle, user, words = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
items = [word for word in words if "=" not in word]
context = dict(word.split("=", 1) for word in words if "=" in word)

vocabulary = json.loads((bundle / "onnx" / "vocabulary.json").read_bytes())
user_indices, item_indices = (
    {id: index for index, id in enumerate(vocabulary.get(role, []))} for role in ("users", "items")
)
index = user_indices.get(user, UNKNOWN)
offsets, clicks = (
    np.load(bundle / "data" / "histories" / f"{n}.npy") for n in ("offsets", "items")
)
end = offsets[index + 1]
inputs = {
    "user": np.array([index]),
    "history": clicks[max(offsets[index], end - vocabulary["history_length"]) : end].astype(int),
    "items": np.array([item_indices.get(item, UNKNOWN) for item in items]),
}
for column, value in context.items():
    if (rows := vocabulary["context"].get(column)) is None:
        inputs[f"context.{column}"] = np.array([float(value or "nan")])
    else:
        values = [rows.get(each, UNKNOWN) for each in value.split("|")] if value else [BLANK]
        inputs[f"context.{column}"] = np.array(values)

[scores] = onnxruntime.InferenceSession(bundle / "onnx" / "model.onnx").run(["scores"], inputs)
for item, score in zip(items, scores, strict=True):
    print(item, score)
