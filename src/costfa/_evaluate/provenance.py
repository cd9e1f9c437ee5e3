"""What a signature on the report is for: which model, which data, which day."""

import datetime
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import PurePath

from costfa._base.state import Fitted
from costfa._evaluate.trial import Trial
from costfa._records.digest import table_digest
from costfa._runtime.fitted_model import FittedModel


def provenance(trial: Trial, file: tuple[str, str] | None, n_training: int) -> dict[str, str]:
    """Return lines in words, by their headings. ``file`` is the model's name and checksum."""
    trained, table = trial.trained, trial.cases.table
    model = "Not saved as it is, so it has no checksum. Save it before you evaluate it."
    if file is not None:
        model = "{}, with SHA-256 {}".format(*file)
    origin = f"{PurePath(table.origin).name}: " if table.origin else ""
    digest = table_digest(table, trained.coders, range(len(trained.names)), trial.cases.truth)
    return {
        "Model file": model,
        "Method": _named(trained.settings["method"], trained.policy.name),
        "Learner": _learner(trained),
        "Trained on": f"{n_training:,} cases, with {len(trained.names):,} features",
        "Evaluated on": f"{origin}{len(table):,} cases, whose features and labels have the "
        f"checksum {digest}",
        "Date": datetime.datetime.now().astimezone().date().isoformat(),
        "Version": f"costfa {version('costfa')}",
    }


def _named(part: object, name: str) -> str:
    """Write a part with any options that the user gave it."""
    return repr(dict(part)) if isinstance(part, Mapping) else name


def _learner(trained: FittedModel) -> str:
    given = trained.settings["learner"]
    if given is not None:
        return _named(given, str(given))
    names = sorted(set(_learners_in(trained.policy)))
    return f"{', '.join(names)} (the method's default)" if names else "the method's own"


def _learners_in(state: object) -> Iterator[str]:
    """Find the fitted learners in what a part would save."""
    if isinstance(state, Fitted):
        if state.kind == "learner":
            yield state.name
        elif hasattr(state.result, "export"):
            yield from _learners_in(state.result.export())
    elif isinstance(state, Mapping):
        yield from _learners_in(list(state.values()))
    elif isinstance(state, list | tuple):
        for each in state:
            yield from _learners_in(each)
