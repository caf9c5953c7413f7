"""Drives a headless browser: Chromium through its DevTools protocol, and Firefox through WebDriver BiDi."""

import base64
import contextlib
import itertools
import json
import os
import select
import shutil
import subprocess

from websockets.sync.client import connect

SECONDS = 120  # Only so that a hang cannot stop the suite.
# For each key: its code in the DevTools protocol, and its character in WebDriver.
KEYS = {
    "Tab": (9, "\ue004"),
    "Enter": (13, "\ue006"),
    "Shift": (16, "\ue008"),
    "Escape": (27, "\ue00c"),
    " ": (32, " "),
    "PageUp": (33, "\ue00e"),
    "PageDown": (34, "\ue00f"),
    "End": (35, "\ue010"),
    "Home": (36, "\ue011"),
    "ArrowLeft": (37, "\ue012"),
    "ArrowUp": (38, "\ue013"),
    "ArrowRight": (39, "\ue014"),
    "ArrowDown": (40, "\ue015"),
}


class Browser:
    """What is the same in both. A subclass has the protocol."""

    def __init__(self, process):
        self.process, self.ids, self.session, self.events = process, itertools.count(1), {}, []

    @classmethod
    def program(cls):
        return next(filter(None, map(shutil.which, cls.NAMES)), None)

    def close(self):
        self.process.terminate()
        self.process.communicate(timeout=SECONDS)

    def call(self, method, **params):
        id = next(self.ids)
        self._send(json.dumps({"id": id, "method": method, "params": params, **self.session}))
        while (reply := self._next_message()).get("id") != id:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def _next_message(self):
        message = json.loads(self._receive())
        if "method" in message:
            self.events.append(message)
        return message

    def _heard(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, page, width=1440, height=900):
        """Load a path or an address afresh."""
        self._navigate("about:blank")
        self.resize(width, height)
        self.events.clear()
        self.url = page if isinstance(page, str) else page.as_uri()
        self._navigate(self.url)

    def complaints(self):
        """Since `open`: errors, anything written to the console, and requests for more than the page."""
        self.evaluate("0")
        wanted = (self.url.partition("#")[0], "data:", "about:blank")
        urls = [each["request"]["url"] for each in self._heard(self.REQUEST_EVENT)]
        return self._heard(*self.LOG_EVENTS) + [url for url in urls if not url.startswith(wanted)]

    def settle(self):
        """Wait until the page has handled what is queued, and has been drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def each(self, selector, expression="it.textContent"):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})"
        )

    def text(self, selector):
        return "\n".join(self.each(selector, "it.innerText"))

    def boxes(self, selector):
        return self.each(selector, "it.getBoundingClientRect().toJSON()")

    def click(self, selector, index=0):
        """With the mouse, so that it fails if something else lies on top."""
        self.evaluate(
            f"document.querySelectorAll({json.dumps(selector)})[{index}].scrollIntoView({{block: 'nearest'}})"
        )
        box = self.boxes(selector)[index]
        self._click_at(box["x"] + min(box["width"] / 2, 200), box["y"] + box["height"] / 2)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._capture()["data"]))


class Chromium(Browser):
    NAMES = ("chromium", "chromium-browser", "google-chrome")
    REQUEST_EVENT = "Network.requestWillBeSent"
    LOG_EVENTS = ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
    QUIET = (
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--disable-extensions"),
        *("--disable-smooth-scrolling", "--host-resolver-rules=MAP * ~NOTFOUND"),
    )

    def __init__(self, profile):
        flags = [*self.QUIET, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        words = [self.program(), "--remote-debugging-pipe", *flags]
        super().__init__(
            subprocess.Popen(  # Chromium expects the pipes as files 3 and 4.
                ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null', "sh", *words],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        )
        self.unread = b""
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def _send(self, text):
        self.process.stdin.write(text.encode() + b"\0")

    def _receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], SECONDS)[0], "Chromium does not answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        return text

    def _navigate(self, url):
        loads = len(self._heard("Page.loadEventFired"))
        self.call("Page.navigate", url=url)
        while len(self._heard("Page.loadEventFired")) == loads:
            self._next_message()

    def prefer_theme(self, theme):
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": theme}])

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def _click_at(self, x, y):
        for type in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=type, x=x, y=y, button="left", clickCount=1)

    def press(self, key, shift=False):
        event = {"key": key, "windowsVirtualKeyCode": KEYS[key][0], "modifiers": 8 * shift}
        self.call(
            "Input.dispatchKeyEvent", type="keyDown", text={"Enter": "\r", " ": " "}.get(key, ""), **event
        )
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def _capture(self):
        return self.call("Page.captureScreenshot")


class Firefox(Browser):
    NAMES = ("firefox", "firefox-esr")
    REQUEST_EVENT = "network.beforeRequestSent"
    LOG_EVENTS = ("log.entryAdded",)
    QUIET = 'user_pref("network.dns.disabled", true);\nuser_pref("general.smoothScroll", false);\n'

    def __init__(self, profile):
        (profile / "user.js").write_text(self.QUIET)
        super().__init__(
            subprocess.Popen(
                [self.program(), "--headless", "--profile", profile, "--remote-debugging-port", "0"],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                env=os.environ | {"HOME": str(profile)},
                text=True,
            )
        )
        address = next(line for line in self.process.stderr if "BiDi listening on" in line).split()[-1]
        self.process.stderr.close()
        self.opened = contextlib.ExitStack()
        options = {"max_size": None, "proxy": None, "open_timeout": SECONDS, "ping_interval": None}
        self.socket = self.opened.enter_context(connect(f"{address}/session", **options))
        self.call("session.new", capabilities={})
        self.tab = {"context": self.call("browsingContext.create", type="tab")["context"]}
        events = [self.REQUEST_EVENT, *self.LOG_EVENTS]
        self.call("session.subscribe", events=events, contexts=[self.tab["context"]])

    def close(self):
        self.opened.close()
        self.process.terminate()
        self.process.wait(SECONDS)

    def _send(self, text):
        self.socket.send(text)

    def _receive(self):
        return self.socket.recv(SECONDS)

    def _navigate(self, url):
        self.call("browsingContext.navigate", url=url, wait="complete", **self.tab)

    def resize(self, width, height):
        self.call("browsingContext.setViewport", viewport={"width": width, "height": height}, **self.tab)

    def evaluate(self, expression):
        value = self.call("script.evaluate", expression=expression, target=self.tab, awaitPromise=True)
        assert value["type"] == "success", value
        return _plain(value["result"])

    def _act(self, type, actions):
        self.call(
            "input.performActions", actions=[{"type": type, "id": type, "actions": actions}], **self.tab
        )

    def _click_at(self, x, y):
        presses = [{"type": type, "button": 0} for type in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": round(x), "y": round(y)}, *presses])

    def press(self, key, shift=False):
        keys = [KEYS[name][1] for name in ["Shift"] * shift + [key]]
        self._act("key", [{"type": type, "value": each} for type in ("keyDown", "keyUp") for each in keys])

    def _capture(self):
        return self.call("browsingContext.captureScreenshot", **self.tab)


def _plain(remote):
    """Turn BiDi's description of a value into the value."""
    if remote["type"] == "array":
        return [_plain(each) for each in remote["value"]]
    if remote["type"] == "object":
        return {name: _plain(each) for name, each in remote["value"]}
    return 0 if remote.get("value") == "-0" else remote.get("value")
