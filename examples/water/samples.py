"""53 simulated water samples: two coordinates each, and whether they are polluted."""

import numpy as np

SAMPLES = 53

random = np.random.default_rng(1)
east, north = random.uniform(0, 10, (2, SAMPLES)).round(2)
polluted = 0.8 * east + north + random.logistic(0, 0.7, SAMPLES) > 9
