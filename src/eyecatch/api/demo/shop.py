"""A simulated shop, whose shoppers click on what looks right to them."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from eyecatch.api.demo.pictures import OUTLINES, draw_product

OPENING = np.datetime64("2026-03-01T00:00:00")
SECONDS = 30 * 86400
LATE_SHARE = 0.2


def write_shop(
    folder: Path, *, products: int = 1000, shoppers: int = 2000, impressions: int = 120_000
) -> None:
    """Write photos, a table of products, a month's click log, and their spec."""
    random = np.random.default_rng(0)
    kinds = random.integers(len(OUTLINES), size=products)
    hues, stripes = random.random(products), random.random(products) < 0.3
    prices = random.lognormal(3.4, 0.5, products).round(2)
    names = np.array([f"P{number:04}" for number in range(products)])
    (folder / "photos").mkdir(parents=True)
    for name, kind, hue, striped in zip(names, kinds, hues, stripes, strict=True):
        picture = draw_product(list(OUTLINES)[kind], hue, striped, random)
        picture.save(folder / "photos" / f"{name}.png")

    # The last products arrive after the training split's end, so nobody has clicked them before.
    arrivals = np.zeros(products)
    late = round(products * LATE_SHARE)
    arrivals[-late:] = np.linspace(0.82, 0.92, late) * SECONDS
    times = np.sort(random.integers(SECONDS, size=impressions))
    item = random.integers(np.searchsorted(arrivals, times, side="right"))
    user = random.integers(shoppers, size=impressions)
    on_phone = random.random(impressions) < 0.6

    favourite_hue, favourite_kind = random.random(shoppers), random.choice(kinds, shoppers)
    appeal = (
        2.5 * np.cos(2 * np.pi * (hues[item] - favourite_hue[user]))
        + 2.0 * (kinds[item] == favourite_kind[user])
        + random.normal(0, 1, shoppers)[user] * stripes[item]
        + random.normal(0, 0.6, products)[item]
        - 0.3 * np.log(prices[item] / 30)
        + 0.2 * on_phone
        - 2.4
    )
    clicks = {
        "time": OPENING + times,
        "shopper": np.array([f"S{number:04}" for number in range(shoppers)])[user],
        "product": names[item],
        "device": np.where(on_phone, "phone", "desktop"),
        "clicked": (random.logistic(size=impressions) < appeal).astype(np.int8),
    }
    catalogue = {
        "product": names,
        "price": prices,
        "arrival": np.where(arrivals, "late", "opening"),
    }
    plain = csv.WriteOptions(quoting_style="none")
    csv.write_csv(pa.table(clicks), folder / "clicks.csv", plain)
    csv.write_csv(pa.table(catalogue), folder / "products.csv", plain)
    shutil.copyfile(Path(__file__).with_name("shop.toml"), folder / "shop.toml")
