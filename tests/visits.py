"""Records of patients who come several times, and of those who come once."""

import numpy as np
import pandas as pd

FEATURES = ["a", "b", "c", "d"]


def visits(patient, noise=0.02, seed=1, gap=0.3):
    """Each patient keeps a label, and has much the same values at every visit."""
    rng = np.random.default_rng(seed)
    sick = rng.random(patient.max() + 1) < 0.4
    usual = rng.normal(size=(len(sick), 4)) + gap * sick[:, None]
    values = usual[patient] + noise * rng.normal(size=(len(patient), 4))
    return pd.DataFrame(values, columns=FEATURES), sick[patient]


def independent(n, seed=2):
    rng = np.random.default_rng(seed)
    sick = rng.random(n) < 0.4
    return pd.DataFrame(rng.normal(size=(n, 4)) + 0.7 * sick[:, None], columns=FEATURES), sick
