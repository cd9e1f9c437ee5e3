"""The biobank's commands, and the example of live requests, do what their pages say."""

import asyncio
import re
import shutil
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

import costfa
from costfa._cli.demo_files import write_demo_files
from shell import relay_script

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


@pytest.mark.skipif(not (shutil.which("bash") and shutil.which("awk")), reason="needs a shell")
def test_the_biobank_tutorial_runs_within_its_grant(command, tmp_path):
    write_demo_files(tmp_path)
    refusals = relay_script(blocks("studies.md", "sh"), command)
    assert ["--missing 'QNS'" in message for message in refusals] == [True], refusals

    grant, ledger = costfa.Study("grant").status(), pd.read_csv("ledger.csv", dtype=str)
    assert (grant.state, grant.empty > 0) == ("done", True)
    assert sum(map(Decimal, ledger["amount"])) == grant.spent <= 15000
    decided, truth = pd.read_csv("clinic/decisions.csv"), pd.read_csv("new_cases.csv")
    assert decided["id"].tolist() == truth["id"].tolist()
    assert (decided["label"] == truth["diagnosis"]).mean() > 0.85  # the larger class is 0.63


def test_the_live_service_falls_back_on_the_answer_so_far():
    page = {}
    exec(blocks("service.md", "python"), page)

    async def hanging(features):
        return {"email_age": -0.9} if features == ["email_age"] else await asyncio.Event().wait()

    late = asyncio.run(page["screen"]({"amount": 0.4}, hanging, seconds=0.2))
    need = page["model"].step({"email_age": -0.9}, on_file={"amount": 0.4})
    assert need.features == ["device_risk"]
    assert late.proba.tolist() == need.so_far.proba.tolist()
