"""Messages and progress go to standard error, and data to standard output."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def say(message: str) -> None:
    """Tell the user something."""
    print(message, file=sys.stderr)


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """On a terminal, show a spinner, the time so far, and the ``costfa`` logger's last message."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing)

        class Shown(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                if record.levelno >= logging.WARNING:
                    say(record.getMessage())
                else:
                    bar.update(task, description=record.getMessage())

        log, handler = logging.getLogger("costfa"), Shown()
        level = log.level
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            yield
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
