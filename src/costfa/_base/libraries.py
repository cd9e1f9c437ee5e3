"""Telling a library that will not load from a part's other failures."""

import traceback

from costfa.errors import SettingError

_LOADERS = ("importlib._bootstrap", "importlib._bootstrap_external", "ctypes")
_OPENMP_USERS = ("xgboost", "lightgbm")
_OPENMP = (
    " It needs the OpenMP runtime: `brew install libomp` on macOS, libgomp on Linux, or the "
    "Visual C++ Redistributable on Windows."
)


def missing_extra(user: str, extra: str, error: ImportError) -> SettingError:
    """Return the error for something that needs one of costfa's extras."""
    return SettingError(
        f"{user} needs the package {error.name!r}. Install costfa with its extra {extra!r}, as in "
        f"pip install '.[{extra}]'."
    )


def install_advice(error: BaseException | None) -> str | None:
    """Say what to install, if an exception or one of its causes came from loading a library."""
    while error is not None:
        if (module := _failed_module(error)) is not None:
            package = module.partition(".")[0]
            what = f"the package {package!r}" if package else "the library named in this error"
            advice = f"A library will not load. Install or reinstall {what}."
            if any(name in f"{package} {error}".lower() for name in _OPENMP_USERS):
                advice += _OPENMP
            return advice
        error = error.__cause__
    return None


def describe_failure(error: BaseException) -> str:
    """Name a plugin's exception, with any advice on what to install."""
    fault, advice = f"failed with {type(error).__name__}: {error}", install_advice(error)
    return f"{fault.rstrip().rstrip('.')}. {advice}" if advice else fault


def _failed_module(error: BaseException) -> str | None:
    """Return the module whose import raised an exception: "" if unknown, None if none did.

    A missing native library raises anything: XGBoost's is a ValueError, and LightGBM's an OSError.
    """
    if isinstance(error, ModuleNotFoundError) and error.name:
        return error.name
    module = "" if isinstance(error, ImportError) else None
    # The first frame is the one that caught it, which may be the top level of a script.
    for frame, _ in list(traceback.walk_tb(error.__traceback__))[1:]:
        name = str(frame.f_globals.get("__name__"))
        if name in _LOADERS:
            module = module or ""
        elif frame.f_code.co_name == "<module>" and "__spec__" in frame.f_globals:
            module = name
    return module
