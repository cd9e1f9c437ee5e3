"""A client of the service that needs no server."""

import asyncio
import json

import pandas as pd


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
