"""Prepare a click log as a careful user of pandas would: in memory, and with no checks."""

import sys

import numpy as np
import pandas as pd

source, folder = sys.argv[1:]
texts = dict.fromkeys(("user", "item", "device"), "string[pyarrow]")
log = pd.read_csv(source, engine="pyarrow", dtype=texts)
for name in texts:
    log[name], ids = pd.factorize(log[name])
    pd.DataFrame({"id": ids}).to_parquet(f"{folder}/{name}.parquet")
log = log.sort_values("time", kind="stable", ignore_index=True)
train = log[: int(0.8 * len(log))]
log["price"] = (log["price"] - train["price"].mean()) / train["price"].std()
for name in texts:
    np.save(f"{folder}/{name}-counts.npy", np.bincount(train[name]))

# A history is a stretch of its user's clicks, which ends before the row's own second.
by_user = log[["user", "time", "item", "clicked"]].sort_values("user", kind="stable")
before = by_user["clicked"].cumsum() - by_user["clicked"]
new_user = by_user["user"].diff() != 0
end = before.where(new_user | (by_user["time"].diff() != 0)).ffill()
log["end"], log["length"] = end, (end - before.where(new_user).ffill()).clip(upper=50)
np.save(f"{folder}/histories.npy", by_user["item"][by_user["clicked"] == 1])
for name in log:
    np.save(f"{folder}/{name}.npy", log[name].to_numpy())
print("{}")
