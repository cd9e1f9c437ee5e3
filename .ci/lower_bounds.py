"""Print pip constraints that hold each dependency, extras included, at its lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
extras = project["project"]["optional-dependencies"].values()
for requirements in (project["project"]["dependencies"], *extras):
    for requirement in requirements:
        if not requirement.startswith("costfa["):
            name, bound = requirement.split(">=")
            print(f"{name}=={bound}")
