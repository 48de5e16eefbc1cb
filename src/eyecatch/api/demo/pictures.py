"""Drawing the simulated shop's products."""

from colorsys import hsv_to_rgb

import numpy as np
from PIL import Image, ImageDraw

SIDE = 96
# fmt: off
OUTLINES = {
    "shirt": [(35, 14), (50, 22), (65, 14), (94, 32), (84, 48), (73, 42), (73, 88), (27, 88),
              (27, 42), (16, 48), (6, 32)],
    "dress": [(38, 6), (50, 14), (62, 6), (64, 24), (59, 40), (84, 94), (16, 94), (41, 40),
              (36, 24)],
    "trousers": [(30, 6), (70, 6), (78, 94), (57, 94), (50, 38), (43, 94), (22, 94)],
    "boot": [(20, 14), (50, 14), (52, 56), (88, 68), (92, 86), (16, 86)],
    "hat": [(32, 30), (68, 30), (73, 58), (96, 62), (96, 70), (4, 70), (4, 62), (27, 58)],
}
# fmt: on


def draw_product(kind: str, hue: float, striped: bool, random: np.random.Generator) -> Image.Image:
    """Draw one product on white. No two are quite alike in shade, size or place."""
    shade = hsv_to_rgb(hue, random.uniform(0.55, 0.9), random.uniform(0.7, 0.95))
    cloth = Image.new("RGB", (SIDE, SIDE), tuple(round(255 * part) for part in shade))
    if striped:
        for top in range(int(random.integers(12)), SIDE, 12):
            ImageDraw.Draw(cloth).rectangle((0, top, SIDE, top + 3), fill="ivory")
    corners = (np.array(OUTLINES[kind]) - 50) * random.uniform(0.8, 0.95)
    outline = (corners + SIDE / 2 + random.uniform(-3, 3, 2)).ravel().tolist()
    mask = Image.new("L", cloth.size)
    ImageDraw.Draw(mask).polygon(outline, fill=255)
    picture = Image.composite(cloth, Image.new("RGB", cloth.size, "white"), mask)
    ImageDraw.Draw(picture).polygon(outline, outline="dimgray")
    return picture
