"""How `make docs` builds the site. Its source folder is the repository, so that links agree."""

import inspect
import re
import textwrap

import typer
from sphinx.ext.napoleon import NumpyDocstring

import costfa
from costfa._cli.app import app
from costfa._compose.registry import KINDS, registry

project = "costfa"
release = costfa.__version__
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "docs/benchmarks/*.md", "docs/site/*.rst"]
exclude_patterns = [".*", "build"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_show_copyright = False
html_copy_source = False
myst_heading_anchors = 4
smartquotes = False
default_role = "literal"
toc_object_entries_show_parents = "hide"
# The default forms drop the underscore of "classes_", and misread several names on one line.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False
napoleon_use_rtype = False
autodoc_member_order = "bysource"
autodoc_default_options = {"imported-members": True}

MADE_BY_COSTFA = {"Bill", "Check", "Comparison", "Decision", "Decisions", "Evaluation", "Need"}


def toctree(pages, option):
    return "\n".join(["", "```{toctree}", ":hidden:", option, "", *pages, "```", ""])


def sidebar(readme):
    """Make a section of each row of the README's table of pages."""
    table = readme.partition("## The manual")[2]
    for caption, links in re.findall(r"(?m)^\| \*\*(.+?)\*\* \|(.+)$", table):
        yield toctree(re.findall(r"\]\((.+?)\)", links), f":caption: {caption}")


def shipped_parts(config):
    """Describe each part by its registered name, with the options in its docstring."""
    for kind in KINDS:
        title = kind.replace("_", " ").capitalize() + "s"
        yield f"\n{title}\n{'-' * len(title)}\n"
        for entry in registry().entries:
            if entry.kind != kind or entry.distribution != "costfa":
                continue
            factory = entry.load()
            yield f"\n{entry.part.name}\n{'~' * len(entry.part.name)}\n\n"
            yield f"{NumpyDocstring(inspect.getdoc(factory), config)}\n"
            options = inspect.signature(factory).parameters.values()
            plain = [each for each in options if isinstance(each.default, int | float | str)]
            if plain:
                yield "\n:Defaults: " + ", ".join(f"`{o.name}={o.default!r}`" for o in plain) + "\n"
            if kind == "method":
                yield "\n:Supports: " + ", ".join(f"`{s}`" for s in sorted(factory.honours)) + "\n"


def commands(parent):
    """Give each command's --help."""
    for name, command in parent.command.commands.items():
        context = typer.Context(command, parent, name, terminal_width=84)
        if hasattr(command, "commands"):
            yield from commands(context)
        else:
            title = context.command_path
            text = textwrap.indent(command.get_help(context), "   ")
            yield f"\n{title}\n{'-' * len(title)}\n\n.. code-block:: text\n\n{text}\n"


def add_generated_text(sphinx, page, source):
    if page == "README":
        source[0] += "".join(sidebar(source[0]))
    elif page == "docs/benchmarks/README":
        source[0] += toctree(["*"], ":glob:")
    elif page == "docs/site/parts":
        source[0] += "".join(shipped_parts(sphinx.config))
    elif page == "docs/site/commands":
        root = typer.Context(typer.main.get_command(app), info_name="costfa")
        source[0] += "".join(commands(root))


def hide_private_constructor(sphinx, what, name, *_):
    if name.rpartition(".")[2] in MADE_BY_COSTFA:
        return "", None
    return None


def setup(sphinx):
    sphinx.connect("autodoc-process-signature", hide_private_constructor)
    sphinx.connect("source-read", add_generated_text)
