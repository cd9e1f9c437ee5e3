"""A policy as a drawing: boxes down the page, joined by arrows in the margin."""

import textwrap
import unicodedata
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from costfa._estimators.rule_text import Paragraph
from costfa._report.text import printable

_WIDTH, _HEIGHT, _MILLIMETRES = 720, 1000, 0.25  # a page that suits both A4 and US Letter
_LINE, _PAD, _GAP, _INDENT, _LETTER = 15, 5, 7, 20, 6.9
_BOLD = 1.1  # how much wider a letter is in bold
_LEAST_SCALE = 0.7
"""A drawing shrinks this far to fit a page. Smaller text is hard to read, so it runs on instead."""
_FILLS = {"order": "#eef5fb", "answer": "#e9f6f0", "refer": "#fdf3e1"}
_INK, _GREY = "#1c2430", "#6b7380"


def draw(title: Sequence[str], boxes: Sequence[Paragraph]) -> bytes:
    """Return an SVG file with a box for each paragraph, and all of its text."""
    layout = _Layout(title, boxes)
    to_fit = _HEIGHT / layout.height
    scale = _MILLIMETRES * (to_fit if _LEAST_SCALE <= to_fit < 1 else 1)
    size = {"width": f"{_WIDTH * scale:.0f}mm", "height": f"{layout.height * scale:.0f}mm"}
    svg = Element("svg", size, xmlns="http://www.w3.org/2000/svg", role="img")
    _set(svg, viewBox=f"0 0 {_WIDTH} {layout.height}", font_size=12, fill=_INK)
    _set(svg, font_family="Helvetica, Arial, sans-serif", style="max-width: 100%; height: auto")
    SubElement(svg, "title").text = printable(title[0])
    _add(svg, "rect", width=_WIDTH, height=layout.height, fill="white")
    _write(svg, layout.title, 4, 0)
    for at, box in enumerate(boxes):
        left, top, lines = layout.lefts[at], layout.tops[at], layout.lines[at]
        height = len(lines) * _LINE + 2 * _PAD
        shape = {"x": left, "y": top, "width": _WIDTH - left - 2, "height": height, "rx": 4}
        _add(svg, "rect", **shape, fill=_FILLS[box.kind], stroke=_GREY, stroke_width=0.7)
        _write(svg, lines, left + 8, top + _PAD)
        for to in box.leads_to:
            x, y = layout.lefts[to], layout.tops[to] + _PAD + _LINE // 2
            start = f"M{left + 7} {top + height}"
            if at in layout.lanes:
                start = f"M{left} {top + height - _PAD}H{layout.lanes[at]}"
            _add(svg, "path", d=f"{start}V{y}H{x - 5}", fill="none", stroke=_GREY)
            _add(svg, "path", d=f"M{x} {y}l-6 -3.5v7z", fill=_GREY)
    return bytes(tostring(svg, encoding="utf-8", xml_declaration=True))


class _Layout:
    """Where each box goes. A tree's are indented; any other's arrows take lanes in the margin."""

    def __init__(self, title: Sequence[str], boxes: Sequence[Paragraph]) -> None:
        ends, lanes = list[int](), dict[int, int]()
        for at, box in enumerate(boxes):
            if any(boxes[to].depth <= box.depth for to in box.leads_to):
                lanes[at] = next((i for i, end in enumerate(ends) if end <= at), len(ends))
                ends[lanes[at] : lanes[at] + 1] = [max(box.leads_to)]
        margin = 14 + 7 * len(ends) if ends else 2
        self.lanes = {at: margin - 16 - 7 * lane for at, lane in lanes.items()}
        self.lefts = [margin + _INDENT * box.depth for box in boxes]
        self.title = _wrapped(title, _WIDTH)
        self.lines = [
            _wrapped([box.heading, *box.sentences], _WIDTH - left - 18)
            for box, left in zip(boxes, self.lefts, strict=True)
        ]
        self.tops, self.height = [], len(self.title) * _LINE + 2 * _GAP
        for lines in self.lines:
            self.tops.append(self.height)
            self.height += len(lines) * _LINE + 2 * _PAD + _GAP


def _wrapped(sentences: Sequence[str], width: int) -> list[tuple[str, bool]]:
    """Return lines, each marked if it is of the first sentence, which is in bold."""
    lines = []
    for at, sentence in enumerate(map(printable, sentences)):
        wide = sum(unicodedata.east_asian_width(each) in "WF" for each in sentence)
        stretch = 1 + (wide + 0.3 * sum(map(str.isupper, sentence))) / max(len(sentence), 1)
        if at == 0:
            stretch *= _BOLD
        letters = max(int(width / _LETTER / stretch), 12)
        parts = textwrap.wrap(sentence, letters)
        lines += [(part, not at) for part in parts]
    return lines


def _write(svg: Element, lines: Sequence[tuple[str, bool]], x: int, top: int) -> None:
    for at, (line, is_bold) in enumerate(lines, start=1):
        weight = "bold" if is_bold else "normal"
        _add(svg, "text", x=x, y=top + at * _LINE - 3, font_weight=weight).text = line


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    return _set(SubElement(parent, tag), **attributes)


def _set(element: Element, **attributes: Any) -> Element:
    element.attrib |= {key.replace("_", "-"): str(value) for key, value in attributes.items()}
    return element
