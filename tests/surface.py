"""List the public surface, one promise a line: python tests/surface.py > tests/surface.txt"""

import ast
import inspect

import attrs
import typer
from sklearn.base import BaseEstimator

import costfa
from costfa._buying.records import Delivery
from costfa._cli.app import app
from costfa._compare.report import PLOTS
from costfa._compose.hooks import Hooks
from costfa._compose.registry import KINDS, registry
from costfa._contracts.cases import REASONS
from costfa._data.schema import Schema
from costfa._data.table import Table
from costfa._evaluate import evaluation
from costfa._prices.price_list import Price
from costfa._runtime.explanation import Explanation, Step
from costfa._serve.app import make_app
from costfa._serve.messages import Case
from costfa._stats.intervals import Estimate
from costfa._study.changes import Receipt
from costfa._study.reports import TABLES, Status
from costfa._study.study import OrderLine

MODULES = (costfa, costfa.errors, costfa.plugin, costfa.protocols, costfa.testing)
# costfa makes these for the user, so their constructors are private.
MADE = {"Bill", "Cases", "Check", "Comparison", "Decision", "Decisions", "Gate", "Model", "Need"}
MADE |= {"Fitted", "OrderContext", "Parts", "PolicyContext", "Purchases", "Tariff"}
MADE |= {"Evaluation", "HoldOut", "TrainContext", "Training"}
# Records that are handed out. Their fields are public, and their classes are not.
RECORDS = {
    "costfa.Comparison.paired()": Estimate,
    "costfa.CostAwareClassifier.explain()": Explanation,
    "costfa.CostAwareClassifier.explain().steps[]": Step,
    "costfa.PriceList[]": Price,
    "costfa.Purchases.deliveries[]": Delivery,
    "costfa.Study.ask()[]": OrderLine,
    "costfa.Study.status()": Status,
    "costfa.Study.tell()": Receipt,
}
# The core works on the same class, and its other members are not public.
OF_A_TABLE = (
    "__array__",
    "__getitem__",
    "__iter__",
    "__len__",
    "columns",
    "drop",
    "names",
    "shape",
)


def parameters(name, function):
    """Yield each parameter with its default, and its position if it can be given by one."""
    listed = inspect.signature(function).parameters.values()
    for at, each in enumerate(p for p in listed if p.name != "self"):
        if not each.name.startswith("_"):
            place = f" #{at}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
            yield f"{name}({each.replace(annotation=each.empty)}){place}"


def attributes(kind):
    """Return what a class declares or sets on its instances, fitted attributes among them."""
    nodes = ast.walk(ast.parse(inspect.getsource(kind)))
    stored = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)]
    on_self = {node.attr for node in stored if ast.unparse(node.value) == "self"}
    return {*inspect.get_annotations(kind), *on_self}


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("costfa")]
    found = {member for base in ours for member in (*vars(base), *attributes(base))}
    if issubclass(kind, BaseEstimator):  # Its parameters are its attributes too.
        found -= set(kind().get_params())
    for member in found:
        # scikit-learn adds the set_..._request methods.
        if not member.startswith("_") and not member.endswith("_request"):
            yield f"{name}.{member}"
            if inspect.isroutine(value := getattr(kind, member, None)):
                yield from parameters(f"{name}.{member}", value)
    made = kind.__name__ in MADE or getattr(kind, "_is_protocol", False)
    if not made and any("__init__" in vars(base) for base in ours):
        yield from parameters(name, kind)


def python():
    for module in MODULES:
        for short in module.__all__:
            yield (name := f"{module.__name__}.{short}")
            if inspect.isfunction(value := getattr(module, short)):
                yield from parameters(name, value)
            elif inspect.isclass(value):
                yield from members(name, value)
    for name, record in RECORDS.items():
        yield from (f"{name}.{field}" for field in attributes(record) if field[0] != "_")
    yield from (f"costfa.read_table().{name}" for name in OF_A_TABLE if name in vars(Table))
    yield from (f"plot {name}" for name in PLOTS)
    yield from (f"evaluation plot {name}" for name in evaluation.PLOTS)
    yield from (f"study table {name}" for name in TABLES)
    yield from (f"schema key {field.name}" for field in attrs.fields(Schema))
    yield from (f"reason {reason}" for reason in REASONS)
    model = parameters("costfa.plugin.Model", costfa.plugin.Model)
    yield from (line for line in model if "=" not in line)


def parts():
    yield from (f"hook {name}" for name in vars(Hooks) if not name.startswith("_"))
    for kind in KINDS:
        for entry in registry().entries:
            if (entry.kind, entry.distribution) == (kind, "costfa"):
                yield (name := f"{kind} {entry.part.name}")
                yield from (line.split(" #")[0] for line in parameters(name, entry.load()))


def commands(command, name):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{name} <{each.name}> #{at}" for at, each in enumerate(arguments))
    for each in command.params:
        if each not in arguments:
            yield from (f"{name} {flag}" + " (required)" * each.required for flag in each.opts)
    for short, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{name} {short}")


def routes():
    model = costfa.CostAwareClassifier(method="single-all").fit([[0], [1]] * 5, [0, 1] * 5)
    for route in make_app(model, "", None).routes:
        if not route.path.startswith("/page."):
            yield from (f"route {verb} {route.path}" for verb in route.methods - {"HEAD"})
    yield from (f"route POST /step takes {key}" for key in Case.model_fields)


def surface():
    return {*python(), *parts(), *routes(), *commands(typer.main.get_command(app), "$ costfa")}


if __name__ == "__main__":
    print(*sorted(surface()), sep="\n")
