"""Headless Chromium and Firefox, driven by WebDriver BiDi, the standard that both speak.

Playwright drives only its own build of Firefox, and Selenium needs a driver that Debian lacks.
"""

import base64
import io
import itertools
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

AXE = Path(__file__).parents[2] / ".venv/node_modules/axe-core/axe.min.js"
HOME, RIGHT, DOWN = "\ue011", "\ue014", "\ue015"  # WebDriver's codes for these keys
_PATIENCE = 120  # seconds
_CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_IS_IN_VIEW = """selector => {
  const element = document.querySelector(selector), own = element.getBoundingClientRect();
  const x = own.left + own.width / 2, y = own.top + own.height / 2;
  const boxes = [{left: 0, top: 0, right: innerWidth, bottom: innerHeight}];
  boxes.push(element.closest(".scroll, #branches, body").getBoundingClientRect());
  return boxes.every(box => box.left <= x && x <= box.right && box.top <= y && y <= box.bottom);
}"""


def _program(name, *other_names):
    setting = f"PLAINLEAF_{name.upper()}"
    found = os.environ.get(setting) or next(filter(shutil.which, (name, *other_names)), None)
    assert found, f"Put {name} on PATH, or name it in {setting}."
    return shutil.which(found)


def _launch_details(name, profile):
    """The command, the line in which it gives its port, and what to ask of the session."""
    if name == "firefox":
        flags = ["--headless", "--offline", "--profile", profile, "--remote-debugging-port=0"]
        return [_program("firefox", "firefox-esr"), *flags], r"ws://127\.0\.0\.1:(\d+)", {}
    flags = [*_CHROMIUM_FLAGS, f"--user-data-dir={profile}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # Chromium will not start as root otherwise
        flags.append("--no-sandbox")
    wanted = {"goog:chromeOptions": {"binary": _program("chromium"), "args": flags}}
    return [_program("chromedriver"), "--port=0"], r"successfully on port (\d+)", wanted


@contextmanager
def started(name, folder):
    from websockets.sync.client import connect

    log, profile = folder / "log", folder / "profile"
    profile.mkdir()
    command, port_line, wanted = _launch_details(name, profile)
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + _PATIENCE
        while not (port := re.search(port_line, log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        address = f"ws://127.0.0.1:{port[1]}/session"
        with connect(address, max_size=None, proxy=None, ping_interval=None) as socket:
            browser = Browser(socket, wanted)
            try:
                yield browser
            finally:
                browser.call("browser.close")
    finally:
        process.terminate()
        process.wait()


class Browser:
    """One tab. `faults` collects script errors and console messages."""

    def __init__(self, socket, capabilities):
        self.socket, self.faults, self.numbers = socket, [], itertools.count()
        self.call("session.new", capabilities={"alwaysMatch": capabilities})
        self.tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", events=["log.entryAdded"], contexts=[self.tab])

    def call(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(_PATIENCE))).get("id") != number:
            self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, path, width=1280, height=800):
        screen = {"width": width, "height": height}
        self.call("browsingContext.setViewport", context=self.tab, viewport=screen)
        for url in ("about:blank", path.as_uri()):  # or else a new page keeps the old one's scroll
            self.call("browsingContext.navigate", context=self.tab, url=url, wait="complete")
        self.run("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return self

    @contextmanager
    def inside_frame(self):
        outer, (tree,) = self.tab, self.call("browsingContext.getTree", root=self.tab)["contexts"]
        self.tab = tree["children"][0]["context"]
        try:
            yield
        finally:
            self.tab = outer

    def run(self, function, *arguments):
        """Call a JavaScript function. What goes in and what comes out are JSON."""
        result = f"await ({function})(...{json.dumps(arguments)})"
        answer = self._evaluate(f"(async () => JSON.stringify({result} ?? null))()")
        return json.loads(answer["value"])

    def _evaluate(self, expression):
        target = {"context": self.tab}
        answer = self.call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return answer["result"]

    def each(self, selector, expression="own.innerText"):
        """The expression's value for every element that matches, which it calls `own`."""
        return self.run(
            f"s => [...document.querySelectorAll(s)].map(own => {expression})", selector
        )

    def text(self, selector):
        return " ".join(self.each(selector)[0].split())

    def show(self, selector, block="start"):
        self.run("(s, block) => document.querySelector(s).scrollIntoView({block})", selector, block)

    def is_in_view(self, selector):
        """Whether the middle of it is on the screen, and not scrolled out of its box."""
        return self.run(_IS_IN_VIEW, selector)

    def click(self, selector):
        self.show(selector, "center")
        box = self.each(selector, "own.getClientRects()[0]")[0]
        middle = {"x": int(box["x"] + box["width"] / 2), "y": int(box["y"] + box["height"] / 2)}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", **middle}, *press])

    def press(self, selector, keys):
        """Type real keys. In a text box, they replace what it held."""
        self.run(
            "s => { const own = document.querySelector(s); own.focus(); own.select?.(); }", selector
        )
        kinds = ("keyDown", "keyUp")
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in kinds])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.call("input.performActions", context=self.tab, actions=[source])
        # Following a link fires its event a moment later.
        self.run("() => new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))")

    def violations(self):
        """What axe-core finds wrong, under all of its usual rules."""
        self._evaluate(AXE.read_text(encoding="utf-8") + "\n;0")
        found = self.run("async () => (await axe.run()).violations")
        return {rule["id"]: [node["html"][:200] for node in rule["nodes"][:3]] for rule in found}

    def printed(self):
        """The page as a PDF on A4. As in a print dialog, overflow makes all its text smaller."""
        sheet = {"width": 21.0, "height": 29.7}
        pdf = self.call("browsingContext.print", context=self.tab, page=sheet, shrinkToFit=True)
        return io.BytesIO(base64.b64decode(pdf["data"]))
