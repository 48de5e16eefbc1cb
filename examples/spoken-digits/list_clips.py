"""Write `clips.csv` beside this script, from file names such as `7_jackson_3.wav`."""

import csv
import sys
from pathlib import Path

HERE = Path(__file__).parent

clips = sorted(HERE.glob("data/fsdd/*_*_*.wav"))
if not clips:
    sys.exit(f"There are no clips in {HERE / 'data' / 'fsdd'}. The README says where to get them.")
with (HERE / "clips.csv").open("w", newline="") as file:
    rows = ([clip.relative_to(HERE), *clip.stem.split("_")[:2]] for clip in clips)
    csv.writer(file).writerows([["path", "digit", "speaker"], *rows])
