"""The log under kills and full disks, the time and memory to read it, and the service's speed.

python benchmarks/log_service.py [--parts crashes,reading,speed] [--release FOLDER]
"""

import argparse
import http.client
import itertools
import json
import multiprocessing
import os
import resource
import socket
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import release
import speed
import uvicorn

import costfa
import serve
from costfa._serve.app import make_app

ROUNDS, COPIES, CLIENTS = 100, 2, 6
TURNS, REQUESTS = 10, 400
FORK = multiprocessing.get_context("fork")


def fitted() -> Any:
    return speed.model("auto").fit(*speed.cases(3000))


def run_copy(model: Any, log: Path, listener: socket.socket, room: int) -> None:
    """Serve until killed. To this copy, the disk is full once the log has grown by ``room``."""
    size = log.stat().st_size + room
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    config = uvicorn.Config(make_app(model, "0", log), log_level="critical")
    uvicorn.Server(config).run([listener])


def crashes(folder: Path) -> None:
    """Two copies share a log. One runs out of disk, and both are killed. Clients then retry."""
    model, log, rng = fitted(), folder / "shared.jsonl", np.random.default_rng(0)
    finished = [json.loads(body) for body, label in serve.requests(model) if label is not None]
    fresh, retries, answered, refused = itertools.count(), list[int](), {}, []
    log.touch()

    def client(port: int) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            while True:
                case = retries.pop() if retries else next(fresh)
                try:
                    body = finished[case % len(finished)] | {"id": case}
                    connection.request("POST", "/step", json.dumps(body))
                    answer = json.loads(connection.getresponse().read())
                except (OSError, http.client.HTTPException):
                    retries.append(case)
                    return
                if "decision" in answer:
                    answered[str(case)] = answer["decision"]["cost"]
                else:
                    refused.append(case)
                    retries.append(case)

    for _ in range(ROUNDS):
        copies, ports = [], []
        for room in (int(rng.integers(100, 5000)), 2**40):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                ports.append(listener.getsockname()[1])
                copies.append(FORK.Process(target=run_copy, args=(model, log, listener, room)))
                copies[-1].start()
        targets = len(answered) + rng.integers(15, 40), len(refused) + 1
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = pool.map(client, ports * (CLIENTS // COPIES))
            while len(answered) < targets[0] or len(refused) < targets[1]:
                time.sleep(0.001)
            for copy in copies:
                copy.kill()
                copy.join()
            list(clients)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        read = costfa.read_log(log).decisions
    costs = dict(zip(read["id"], read["cost"], strict=True))
    lost = sum(costs.get(case) != cost for case, cost in answered.items())
    print(f"{len(answered)} answered, {len(refused)} refused, {lost} lost,", end=" ")
    print(f"{len(read) - len(costs)} twice.", *(each.message for each in said), flush=True)


def read(path: Path) -> tuple[int, float, float]:
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    n_cases = len(costfa.read_log(path))
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return n_cases, time.process_time() - start, grown / 1000


def reading(folder: Path) -> None:
    fitted().decide(
        speed.cases(10_000, seed=1)[0], ids=range(10_000), audit=0.05, log=folder / "some"
    )
    lines = (folder / "some").read_text()
    for size in (10, 100):
        with (folder / "many").open("w") as file:
            file.writelines(lines.replace('"id": ', f'"id": {1 + n}0000') for n in range(size))
        with ProcessPoolExecutor(1, FORK) as pool:
            figures = pool.submit(read, folder / "many").result()
        megabytes = (folder / "many").stat().st_size / 1e6
        print("{:,} cases: {:.1f} s and {:.0f} MB".format(*figures), f"for {megabytes:.0f} MB")


def save_fitted(model_file: str) -> None:
    costfa.save(fitted(), model_file)


def step_times(folder: str, earlier: str) -> None:
    """Time three logging servers in turns, by their own processor time for a request."""
    save_fitted(f"{folder}/new")
    release.under(earlier, save_fitted, f"{folder}/old")
    start = f"import sys; sys.path.insert(0, {earlier!r}); from costfa._cli.app import main; main()"
    ways = {
        "the release": (("-c", start), "old"),
        "a new model": (("-m", "costfa"), "new"),
        "the release's model": (("-m", "costfa"), "old"),
    }
    with ExitStack() as stack:
        servers, times = {}, {way: list[float]() for way in ways}
        for way, (program, name) in ways.items():
            command = *program, "serve", f"{folder}/{name}", "--log", f"{folder}/{way}"
            sent = serve.requests(costfa.load(f"{folder}/{name}"))
            servers[way] = *stack.enter_context(serve.server(*command)), sent
        for _ in range(TURNS):
            for way, (port, process, sent) in servers.items():
                before = processor_time(process)
                serve.load(port, sent, REQUESTS)
                times[way].append(1000 * (processor_time(process) - before) / REQUESTS)
    for way, own in times.items():
        print(way, "{:.2f} ms ({:.2f} to {:.2f})".format(*np.quantile(own[1:], [0.5, 0.25, 0.75])))


def processor_time(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", default="crashes,reading,speed")
    parser.add_argument(
        "--release", help="a folder with another installation to time the service against"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in (crashes, reading):
            if part.__name__ in given.parts:
                part(Path(folder))
        if "speed" in given.parts and given.release:
            step_times(folder, given.release)


if __name__ == "__main__":
    main()
