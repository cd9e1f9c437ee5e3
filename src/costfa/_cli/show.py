"""``costfa show``."""

from costfa._cli.inputs import ModelFile


def show(model: ModelFile) -> None:
    """Describe a model's policy in words."""
    from costfa._model.model_file import load

    print(load(model).describe())
