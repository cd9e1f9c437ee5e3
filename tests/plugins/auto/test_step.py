"""``step`` skips to the stage that a case has reached, and still ends as ``decide`` does."""

from unittest import mock

import numpy as np
import pytest

import costfa
from clinic import PRICES, Lab, patients
from costfa.plugin import Model


@pytest.mark.parametrize("share_on_file", [0, 0.4])
def test_each_step_asks_one_stage_model_at_most(share_on_file):
    classes = ("a", "b", "c")
    model = costfa.CostAwareClassifier(PRICES, method="auto", error_cost=60)
    model.fit(*patients(300, classes=classes))
    new = patients(60, seed=1, classes=classes)[0]
    on_file = new.where(np.random.default_rng(0).random(new.shape) < share_on_file)
    batch = model.decide(on_file, source=Lab(new))
    asked, rounds = [], []
    for case in new.index:
        bought, now = {}, None
        rounds.append(0)
        while not isinstance(now, costfa.Decision):
            with mock.patch.object(
                Model, "predict_proba", autospec=True, side_effect=Model.predict_proba
            ) as spy:
                now = model.step(bought, on_file=on_file.loc[case].to_dict())
            asked.append(spy.call_count)
            rounds[-1] += 1
            bought |= {name: new.loc[case, name] for name in getattr(now, "features", ())}
        assert (now.cost, now.reason) == (batch.cost[case], batch.reason[case])
        np.testing.assert_array_equal(now.proba, batch.proba[case])
    assert max(rounds) > 3
    assert max(asked) == 1
