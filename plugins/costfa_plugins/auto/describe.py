"""A staged policy's summary in words."""

import numpy as np

from costfa.plugin import PolicyContext, money
from costfa_plugins import _reports
from costfa_plugins._reports import Data

_TESTS = {"confidence_below", "expected_cost_over"}


def describe(summary: Data, context: PolicyContext) -> str:
    """Return the certificate, the estimates, the stages to follow, and the frontier."""
    stages = [
        "At each stage, the model gives an answer and its confidence in it.",
        *_reports.answer_lines(summary, context.classes),
        *(line for stage in summary["stages"] for line in _stage(stage, context.classes)),
    ]
    source = "cross-validation on {:,} training cases that also chose the policy"
    return _reports.describe(summary, context, source, stages)


def _stage(stage: Data, classes: tuple[str, ...]) -> list[str]:
    lines = [
        f"Stage {stage['number']}, knowing {', '.join(stage['knowing']) or 'nothing'}. "
        f"{stage['reach']:.0%} of cases come here; {stage['stop']:.0%} stop here."
    ]
    for rule in stage["rules"]:
        if (
            rule["feature"]
            and (where := f"  Where {rule['feature']} is {rule['is']}:") not in lines
        ):
            lines.append(where)
        steps = rule["steps"]
        words = "; ".join(_step(step, only=len(steps) == 1) for step in steps)
        if len(rule["answers"]) < len(classes):
            words = f"for the answer {' or '.join(rule['answers'])}: {words}"
        elif words.startswith("get"):
            words = f"always {words}"
        lines.append(f"{'    ' if rule['feature'] else '  '}{words[0].upper()}{words[1:]}.")
    return lines


def _step(step: Data, only: bool) -> str:
    action = "stop" if only or not step.keys() & _TESTS else "refer"
    if step["get"]:
        names, price = ", then ".join(map(", ".join, step["order"])), money(step["price"])
        action = f"get {names} for {price} and go to stage {step['stage']}"
    if (least := step.get("confidence_below")) is not None:
        places = int(np.clip(3 - np.floor(np.log10(max(1 - least, 1e-9))), 4, 8))
        return f"if confidence is below {round(least, places)}, {action}"
    if (most := step.get("expected_cost_over")) is not None:
        return f"if the expected cost of an error is over {money(most)}, {action}"
    if (most := step.get("expected_brier_over")) is not None:
        return f"if the expected Brier score is over {most:.4g}, {action}"
    if "if" in step:
        return f"{action} if {step['if']}"
    return action if only else f"otherwise {action}"
