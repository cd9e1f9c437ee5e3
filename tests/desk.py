"""The service on a thread of this process, and its page as a person works it in Chromium."""

import contextlib
import json
import socket
import threading
from functools import cache

import pytest
import uvicorn
from playwright.sync_api import expect

import costfa
from clinic import patients
from costfa._serve.app import make_app
from serving import PRICES

NEW = patients(300, 1)[0].round(3)
WIDTHS = pytest.mark.parametrize("width", [1280, 360], ids=["desktop", "phone"])


@cache
def clinic_model():
    model = costfa.CostAwareClassifier(PRICES, error_cost=100, refer_cost=14, learner="naive-bayes")
    return model.fit(*patients(400))


class Service:
    """``serve`` puts another model at the same address, as a restart does."""

    def __init__(self, log):
        self.log = log

    def serve(self, model, fingerprint="a" * 64, **options):
        self.app = make_app(model, fingerprint, self.log, **options)

    def logged(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line]

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


class Desk:
    def __init__(self, page, service):
        self.page, self.service = page, service

    def load(self):
        self.page.goto(self.service.url)
        self.page.locator("#id").wait_for()

    def field(self, name):
        return self.page.locator(f"[id={json.dumps(name)}]")

    def enter(self, kind, values):
        for name, value in values.items():
            field = self.field(f"{kind}:{name}")
            if field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(str(value))
            else:
                field.fill(str(value))

    def press(self, text="Continue"):
        self.page.locator("button", has_text=text).click()
        expect(self.page.locator("#case")).not_to_have_attribute(
            "aria-busy", "true", timeout=30_000
        )

    def begin(self, case_id, **on_file):
        self.field("id").fill(case_id)
        self.enter("file", on_file)
        self.press()

    def finish(self, case, down=()):
        """Enter the result of each order, until a decision comes."""
        for _ in range(8):
            if self.page.locator("#decision").count():
                return
            for item in down:
                for radio in self.field(f"unavailable:{item}").all():
                    radio.check()
            fields = self.page.eval_on_selector_all(
                "[id^=result\\:]",
                "all => all.filter(f => !f.value).map(f => f.labels[0].innerText)",
            )
            self.enter("result", {name: case[name] for name in fields})
            self.press()
        raise AssertionError(self.text("main"))

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def shown(self):
        return self.text("#verdict"), float(self.text("#bill"))

    def listed(self):
        """Return what each open case waits for, by its id."""
        rows = self.page.locator("#cases button").all_inner_texts()
        return dict(row.splitlines()[:2] for row in rows)

    def stored(self):
        return self.page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


@contextlib.contextmanager
def at_desk(page, width, folder, model, **options):
    service = Service(folder / "log.jsonl")
    service.serve(model, **options)
    server = uvicorn.Server(uvicorn.Config(service, log_config=None, lifespan="off", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        service.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            page.set_viewport_size({"width": width, "height": 700})
            desk = Desk(page, service)
            desk.load()
            yield desk
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        finally:
            server.should_exit = True
            thread.join()
