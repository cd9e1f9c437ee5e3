"""The real server's log, on a full disk and after a kill."""

import http.client
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import costfa
from costfa.errors import CostfaWarning
from logs import BEFORE, vendors
from serving import serving
from worlds import world


@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process's files.")
def test_every_answered_decision_is_read_once(tmp_path):
    import resource

    path, model = tmp_path / "log", vendors().fit(*world(300, 0, BEFORE))
    with serving(model, tmp_path, "--log", path) as server, ThreadPoolExecutor(4) as pool:

        def send(case):
            if case == 150:
                server.process.kill()
            try:
                return server.post({"id": case, "on_file": dict.fromkeys(BEFORE, 0.5)})[0]
            except (OSError, http.client.HTTPException):
                return None

        def limit(size):
            limits = size, resource.RLIM_INFINITY
            resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)

        assert send(0) == 200
        limit(path.stat().st_size * 3)
        assert set(pool.map(send, range(20))) == {200, 503}
        limit(resource.RLIM_INFINITY)
        answered = {str(case) for case, got in enumerate(pool.map(send, range(160))) if got == 200}
    with pytest.warns(CostfaWarning, match="damaged"):
        ids = costfa.read_log(path)["id"].tolist()
    assert len(set(ids)) == len(ids)
    assert set(ids) >= answered >= set(map(str, range(140)))
