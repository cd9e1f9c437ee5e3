"""Run the manual's shell scripts."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

RELAY = """
costfa() {
  if [ "$1" = serve ]; then exec costfa "$@" {RELAY_PIPE}>&-; fi  # It runs in the background.
  printf '%s\\0' "$PWD" "$@" > "$RELAY_FOLDER/call"
  echo >&"$RELAY_PIPE"
  read -r code
  cat "$RELAY_FOLDER/out"
  return "$code"
}
"""


@contextlib.contextmanager
def _started(flags, script, variables=(), **options):
    """Start a script, with a free port in place of 8000, and stop whatever it leaves running."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        script = script.replace("--port 8000", f"--port {probe.getsockname()[1]}")
        script = script.replace("127.0.0.1:8000", f"127.0.0.1:{probe.getsockname()[1]}")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "no_proxy": "127.0.0.1"} | dict(variables)
    shell = ["bash", flags, script]
    with subprocess.Popen(shell, start_new_session=True, env=env, **options) as process:
        try:
            yield process
            process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run_script(script):
    """Run a script, each ``costfa`` line in a process of its own."""
    with _started("-exc", script) as process:
        assert process.wait() == 0


def relay_script(script, command):
    """Run a script, but hand each ``costfa`` line to the ``command`` fixture.

    That saves importing scikit-learn for each line. Return the messages of the lines that failed.
    """
    reading, writing = os.pipe()
    refusals = []
    with (
        tempfile.TemporaryDirectory() as relay,
        _started(
            "-ec",
            RELAY + script,
            {"RELAY_FOLDER": relay, "RELAY_PIPE": str(writing)},
            stdin=subprocess.PIPE,
            pass_fds=[writing],
            bufsize=0,
        ) as shell,
        os.fdopen(reading) as calls,
    ):
        os.close(writing)
        for _ in calls:
            folder, *arguments = Path(relay, "call").read_text().split("\0")[:-1]
            with contextlib.chdir(folder):
                ran = command(*arguments)
            if ran.code:
                refusals.append(ran.err)
            Path(relay, "out").write_text(ran.out, "utf-8")
            shell.stdin.write(b"%d\n" % ran.code)
    assert shell.returncode == 0, refusals
    return refusals
