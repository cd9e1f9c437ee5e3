"""Registers the parts. Each is imported only when it is used."""

from costfa.plugin import Part, hookimpl


@hookimpl
def costfa_selectors() -> list[Part]:
    return [Part("margin", "Cases whose two best classes are close", "costfa_margin.parts:Margin")]


@hookimpl
def costfa_learners() -> list[Part]:
    return [Part("centroid", "The nearest class mean", "costfa_margin.parts:Centroid")]
