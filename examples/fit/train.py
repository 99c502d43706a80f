r"""An ordinary project, which knows nothing of dcapi. In this folder, run:

dcapi run --project . --tag fit --grid a=0.5,2 --grid seed=1..3 \
  --out out/r.json --out 'figs/*.png' -- python3 train.py {a} {seed}
dcapi table --tag fit --read out/r.json
"""

import json
import math
import sys
from pathlib import Path

from fit import data, model, plot

a, seed = float(sys.argv[1]), int(sys.argv[2])
points = data.sample(a, seed, **json.loads(Path("config/data.json").read_text()))
slope = model.least_squares(points)
errors = model.residuals(points, slope)
rmse = math.sqrt(sum(error**2 for _, error in errors) / len(errors))

for folder in ("out", "figs"):
    Path(folder).mkdir(exist_ok=True)
Path("out/r.json").write_text(json.dumps({"slope": round(slope, 4), "rmse": round(rmse, 4)}) + "\n")
plot.scatter(Path("figs/points.png"), points)
plot.scatter(Path("figs/residuals.png"), errors)
