"""The four outcomes that a patient can have. Every array of cells is in this order."""

from typing import Literal, TypeAlias

import numpy as np

Outcome: TypeAlias = Literal["efficacy", "toxicity"]

CELLS = ("neither", "efficacy_only", "toxicity_only", "both")
EFFICACY, TOXICITY = np.array([0.0, 1.0, 0.0, 1.0]), np.array([0.0, 0.0, 1.0, 1.0])
MARGINS = {"efficacy": EFFICACY, "toxicity": TOXICITY}
ASSOCIATION = np.array([1.0, -1.0, -1.0, 1.0])  # of the log cells, the log odds ratio
