"""An HTML report: one file, with no script and nothing to fetch."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from typing import Any

import jinja2
import matplotlib
from matplotlib.figure import Figure

from costfa._base.atomic import expanded, replacing
from costfa._base.messages import money
from costfa._report.drawing import stack


def render_page(package: str, **values: Any) -> str:
    """Fill in a package's ``templates/report.html``, which extends ``frame.html``.

    Every value is escaped, and the filter ``image`` embeds a figure as an image, which cannot run.
    """
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in (package, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "money": money,
        "whole": "{:,.0f}".format,
        "image": _image,
        "narrow_image": _narrow_image,
    }
    return environment.get_template("report.html").render(values)


def write_files(folder: str | os.PathLike[str], contents: Mapping[str, bytes]) -> None:
    """Write a report's files by their names, in a folder that is made if need be."""
    home = expanded(folder)
    home.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with replacing(home / name) as file:
            file.write(content)


def _narrow_image(figure: Figure) -> str:
    stack(figure)
    return _image(figure)


def _image(figure: Figure) -> str:
    # The browser draws the text, in its own fonts, so a glyph that matplotlib lacks is no loss.
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "costfa"}
    svg = io.BytesIO()
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
