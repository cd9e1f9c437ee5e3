"""The routes. Each request is answered from its own body alone."""

import time
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from costfa._data.cells import is_blank
from costfa._data.refusals import UnreadableError
from costfa._estimators.classifier import CostAwareClassifier
from costfa._runtime.audit import Audits
from costfa._runtime.decisions import Need
from costfa._runtime.fitted_model import FittedModel
from costfa._runtime.log_writing import DecisionLog, audit_record, orders_record
from costfa._runtime.stepping import CaseRun
from costfa._serve.about import about
from costfa._serve.known_steps import KnownSteps
from costfa._serve.messages import MOST_BYTES, Answer, Case, Refusal, fault_in
from costfa._serve.metrics import Metrics
from costfa.errors import DataError

_PAGE = files(__package__) / "page"
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_NO_ID = "This case has no id, so it could not be drawn for an audit. Send an id with each case."
_TAKES_A_CASE: dict[str, Any] = {
    "openapi_extra": {
        "requestBody": {"content": {"application/json": {"schema": Case.model_json_schema()}}}
    },
    "responses": {status: {"model": Refusal} for status in (400, 413, 422)},
}


class _Unreadable(HTTPException):
    """A refusal that also names the values, so that a form can point at them."""

    def __init__(self, error: UnreadableError) -> None:
        super().__init__(422, str(error))
        self.names = list(error.texts)


def make_app(
    classifier: CostAwareClassifier, fingerprint: str, log: Path | None, audit: float = 0.0
) -> FastAPI:
    """Return the service of one model.

    The handlers run in the event loop, one at a time: a step takes about a millisecond, and
    threads would only queue for the interpreter.
    """
    trained = classifier._fitted()
    metrics, audits = Metrics(trained, fingerprint), Audits.of(trained, audit)
    decisions = log and DecisionLog(log, fingerprint, trained.names)
    steps = KnownSteps()
    described, signed = about(classifier, fingerprint), {"Costfa-Model": fingerprint}
    app = FastAPI(title="costfa", version=version("costfa"), docs_url=None, redoc_url=None)

    @app.exception_handler(_Unreadable)
    async def name_unreadable(request: Request, error: _Unreadable) -> Response:
        return JSONResponse({"detail": error.detail, "unreadable": error.names}, error.status_code)

    @app.post("/step", response_model=Answer, **_TAKES_A_CASE)
    async def step(request: Request) -> Response:
        """Say what one case needs next, or decide it."""
        start, status = time.perf_counter(), 200
        try:
            case = await _case(request)
            run = _run(trained, case, audits)
            result = run.result
            if isinstance(result, Need):
                if decisions and run.is_plain:
                    steps.add(case, result)
                return _answer({"need": result.to_dict()}, run, signed)
            answer = {"decision": result.to_dict()}
            if decisions:
                _record(decisions, _logged(case, run, audits, steps) | answer)
            metrics.count(result, run.items, run.values)
            metrics.audit_spending.inc(run.audit_cost)
            if audits.chance and is_blank(case.id):
                return _answer(answer, run, signed, _NO_ID)
            return _answer(answer, run, signed)
        except HTTPException as refusal:
            status = refusal.status_code
            raise
        finally:
            metrics.latency.labels(status).observe(time.perf_counter() - start)

    @app.post("/explain", **_TAKES_A_CASE)
    async def explain(request: Request) -> Response:
        """Say why, step by step. It takes what /step takes, and is neither counted nor logged."""
        run = _run(trained, await _case(request), audits)
        return _answer(run.explanation().to_dict(), run, signed)

    @app.get("/model")
    async def model() -> Response:
        """The features, the items and their prices, and the model's summary."""
        return Response(described, media_type="application/json")

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Liveness."""
        return {"status": "ok"}

    @app.get("/metrics")
    async def counts() -> Response:
        """This process's counts, for Prometheus."""
        return Response(metrics.text(), media_type=CONTENT_TYPE_LATEST)

    app.get("/", include_in_schema=False)(_file("index.html"))
    for file in _PAGE.iterdir():
        if file.name.endswith((".js", ".css")):
            app.get(f"/{file.name}", include_in_schema=False)(_file(file.name))
    return app


def _file(name: str) -> Callable[[], Awaitable[Response]]:
    content = (_PAGE / name).read_bytes()

    async def send() -> Response:
        return Response(content, media_type=_TYPES[Path(name).suffix], headers=_HEADERS)

    return send


async def _case(request: Request) -> Case:
    too_long = HTTPException(413, f"The body is over {MOST_BYTES:,} bytes. Send one case.")
    if int(request.headers.get("content-length", 0)) > MOST_BYTES:
        raise too_long
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                raise too_long
        return Case.model_validate_json(body.decode("utf-8-sig") or "{}")
    except ClientDisconnect:
        raise HTTPException(400, "The body was cut short. Send it again.") from None
    except UnicodeDecodeError:
        raise HTTPException(400, "The body is not valid JSON. Send it as UTF-8.") from None
    except ValidationError as error:
        raise HTTPException(*fault_in(error)) from None


def _run(trained: FittedModel, case: Case, audits: Audits) -> CaseRun:
    audited = not is_blank(case.id) and audits.draws(case.id)
    try:
        down = case.unavailable or ()
        run = CaseRun(
            trained, case.bought, case.on_file, down, case.ordered, case.stop, audited=audited
        )
        # A misspelt name would be ignored, and its value then bought again.
        for name in set(run.ignored).difference(trained.given_columns, trained.on_file_columns):
            trained.position(name)
        return run
    except UnreadableError as error:
        raise _Unreadable(error) from None
    except DataError as error:
        raise HTTPException(422, str(error)) from None


def _logged(case: Case, run: CaseRun, audits: Audits, steps: KnownSteps) -> dict[str, Any]:
    """Return a line of the log, but for the decision."""
    policy = None
    if run.before_audit is not None:
        policy = run.before_audit.to_dict() | {"rounds": run.rounds_before_audit}
    audit = audit_record(0.0 if is_blank(case.id) else audits.chance, policy, run.by_audit)
    known = steps.rounds(case) if run.is_plain else None
    rounds, is_off_policy = run.against_replay() if known is None else (known, False)
    found = {"down": run.down, **orders_record(rounds), "off_policy": is_off_policy, "audit": audit}
    return case.model_dump() | found


def _record(log: DecisionLog, record: dict[str, Any]) -> None:
    try:
        log.add([record])
    except OSError as error:
        detail = f"The decision could not be logged: {error.strerror}. Fix that, and send it again."
        raise HTTPException(503, detail) from error


def _answer(content: dict[str, Any], run: CaseRun, headers: dict[str, str], *more: str) -> Response:
    warnings = [*run.warnings.sentences("This case"), *more]
    return JSONResponse(content | {"warnings": warnings} if warnings else content, headers=headers)
