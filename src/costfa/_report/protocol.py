"""A model's rules as a protocol for paper: a flowchart, or a table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs

from costfa._base.messages import listing, money
from costfa._certify.constraints import rate_name
from costfa._contracts.rules import Rulebook
from costfa._estimators.rule_text import Paragraph, opening, paragraphs
from costfa._estimators.summary import limit_sentences
from costfa._io.csv_output import csv_bytes
from costfa._report.flowchart import draw
from costfa.errors import SettingError

Data = Mapping[str, Any]


def flowchart(summary: Data, books: Mapping[str, Rulebook]) -> bytes:
    """Return the policy as an SVG file, given the rules of each kind of case by their heading."""
    title = [f"Protocol of the method {summary['method']!r}", *_estimates(summary)]
    if not books:
        heading = "This method gives no rules to draw. See costfa show."
        return draw(title, [Paragraph(heading, [_prices(summary)])])
    book = next(iter(books.values()))
    if "" not in books:
        return draw([*title, *book.notes, book.on_failure], _by_kind(books, summary["classes"]))
    title += [*opening(book, summary["classes"]), *book.notes, book.on_failure]
    if book.kind == "adaptive":
        title.append(_prices(summary))
    return draw(title, paragraphs(book))


def _by_kind(books: Mapping[str, Rulebook], classes: Sequence[str]) -> list[Paragraph]:
    """Return each kind's heading, and below it the kind's own stages."""
    found: list[Paragraph] = []
    for heading, book in books.items():
        first = len(found) + 1
        found.append(Paragraph(heading, opening(book, classes), [first]))
        for each in paragraphs(book):
            found.append(attrs.evolve(each, leads_to=[first + to for to in each.leads_to]))
    return found


def rules_csv(summary: Data) -> bytes:
    """Return a tree's rules: a header, and then a row for each."""
    if not (rules := summary.get("rules")):
        raise SettingError(
            f"The method {summary['method']!r} has no rules on raw values. Fit with --method tree, "
            "or draw this policy with --flowchart."
        )
    columns_by_case = summary["rule_columns"]
    if summary["max_cost"] is not None:
        columns_by_case = [*columns_by_case, *summary["price_columns"]]
    if columns_by_case:
        raise SettingError(
            f"What a case may order depends on its {listing(columns_by_case)}, which a table of "
            "rules cannot show. Use --flowchart or --sql."
        )
    tests = {name: test for rule in rules for name, test in rule["conditions"].items()}
    columns = [
        (name, key)
        for name, test in tests.items()
        for key in (("in", "blank") if "in" in test else ("over", "at_most", "blank"))
    ]
    plain = ("rule", "when", "order", "price", "label", "referred", "probability", "share", "cases")

    def cell(rule: Data, name: str, key: str) -> object:
        value = rule["conditions"].get(name, {}).get(key)
        return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value

    rows = [
        [(rule | {"order": "; ".join(rule["order"])})[key] for key in plain]
        + [cell(rule, *column) for column in columns]
        for rule in rules
    ]
    return csv_bytes([[*plain, *(f"{name}: {key}" for name, key in columns)], *rows])


def _estimates(summary: Data) -> Iterator[str]:
    if found := summary["estimates"]:
        accuracy, referred = found["accuracy"], found.get("referred")
        words = f"Estimated mean price {money(found['mean_price'])}"
        overall = rate_name("accuracy", None, has_reference=summary["reference"] is not None)
        shares, name = {overall: accuracy}, summary["sought_class"]
        if name is not None:
            shares = {
                f"recall of {name!r}": found["recall"].get(name),
                "precision": found["precision"].get(name),
                "flagged": found["alert_rate"].get(name),
            }
        for title, share in shares.items():
            if share:
                words += f"; {title} {share['value']:.1%}"
                words += f" (95% interval {share['low']:.1%} to {share['high']:.1%})"
        yield f"{words}."
        if referred is not None:
            yield f"{referred:.1%} of cases are referred. An accuracy leaves them out."
    yield from limit_sentences(summary)
    yield from summary["caveats"]


def _prices(summary: Data) -> str:
    """List what the policy may order, giving a panel's features the panel's price."""
    listed = []
    for name in summary["may_buy"]:
        panels = [
            f"in {item['name']} for {money(item['price'])}"
            for item in summary["items"]
            if name in item["features"] and len(item["features"]) > 1
        ]
        listed.append(f"{name} ({', or '.join(panels) or money(summary['prices'][name])})")
    return f"It may order: {', '.join(listed) or 'nothing'}."
