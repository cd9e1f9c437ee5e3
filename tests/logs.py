"""Logs to test on, and a client of the service that needs no server."""

import asyncio
import json

import numpy as np
import pandas as pd

import costfa
from worlds import auto

PRICES = {"age": 0, "main": 2, "newcomer": 2}
BEFORE = {"age": 0.5, "main": 2.5, "newcomer": 0}
AFTER = {"age": 0.5, "main": 0, "newcomer": 2.5}


def vendors(**settings):
    return auto(PRICES, **{"error_cost": 40, "learner": "naive-bayes", **settings})


def saved(model, folder):
    """Save a model, so that its log names its file."""
    costfa.save(model, folder / "model.costfa")
    return model


def logged(model, X, path, audit, first_id=0):
    model.decide(X, ids=first_id + np.arange(len(X)), audit=audit, log=path)
    return costfa.read_log(path)


def total_cost(model, X, y):
    decided = model.decide(X)
    return np.mean(decided.cost + 40 * (decided.label != y))


def post(app, request, route="/step"):
    """Return the status and the body."""
    sent = []

    async def receive():
        return {"type": "http.request", "body": json.dumps(request).encode()}

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "POST", "path": route, "headers": [], "query_string": b""}
    asyncio.run(app(scope, receive, send))
    return sent[0]["status"], json.loads(sent[1]["body"])


def served(app, row, **request):
    """Buy what is asked for. Return the needs, the last request and the decision."""
    needs, request = [], {"bought": {}, **request}
    while "need" in (answer := post(app, request)[1]):
        needs.append(answer["need"])
        for name in answer["need"]["features"]:
            request["bought"][name] = None if pd.isna(row[name]) else row[name]
        if "ordered" in request:
            request["ordered"] = [*request["ordered"], answer["need"]["items"]]
    return needs, request, answer["decision"]
