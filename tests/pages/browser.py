"""Drives headless Chromium through its DevTools pipe, with real pointer and key events."""

import base64
import fcntl
import json
import os
import select
import subprocess
from pathlib import Path
from typing import Any, Optional

KEY_CODES = {
    "Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34, "End": 35,
    "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40,
}
PATIENCE_S = 120

# The first visible match of a selector that shows a text. An exact text wins over a part.
FIND = """((selector, text) => {
  const all = [...document.querySelectorAll(selector)].filter((node) => node.checkVisibility());
  const found = all.find((node) => node.textContent.trim() === text)
    ?? all.find((node) => node.textContent.includes(text));
  if (!found) throw new Error(`nothing matches ${selector} with the text '${text}'`);
  return found;
})"""


def found(selector: str, text: str = "") -> str:
    return f"{FIND}({json.dumps(selector)}, {json.dumps(text)})"


class Browser:
    def __init__(self, profile: Path) -> None:
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()

        def attach_pipes() -> None:
            high = [fcntl.fcntl(each, fcntl.F_DUPFD, 10) for each in (commands, replies)]
            for number, each in enumerate(high, 3):
                os.dup2(each, number)

        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
                 "--disable-background-networking", "--disable-component-update", "--disable-sync",
                 "--hide-scrollbars", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        self._process = subprocess.Popen(
            ["chromium", *flags, "about:blank"], preexec_fn=attach_pipes, close_fds=False,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self._unread = b""
        self._last_id = 0
        self._loaded = False
        self._session: Optional[str] = None
        self.errors: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.call("Browser.grantPermissions",
                  permissions=["clipboardReadWrite", "clipboardSanitizedWrite"])
        attached = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self._session = attached["sessionId"]
        for domain in ("Page", "Runtime", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self) -> None:
        self._session = None
        self.call("Browser.close")
        self._process.wait(PATIENCE_S)
        os.close(self._commands)
        os.close(self._replies)

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            if not select.select([self._replies], [], [], PATIENCE_S)[0]:
                raise TimeoutError("Chromium does not answer")
            more = os.read(self._replies, 1 << 20)
            if not more:
                raise ConnectionError("Chromium has gone")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        event, details = message.get("method"), message.get("params")
        if event == "Page.loadEventFired":
            self._loaded = True
        elif event == "Runtime.exceptionThrown":
            thrown = details["exceptionDetails"]
            self.errors.append(thrown.get("exception", {}).get("description", thrown["text"]))
        elif event == "Log.entryAdded" and details["entry"]["level"] == "error":
            self.errors.append(details["entry"]["text"])
        return message

    def call(self, method: str, **params: Any) -> Any:
        self._last_id += 1
        request = {"id": self._last_id, "method": method, "params": params}
        if self._session:
            request["sessionId"] = self._session
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._last_id:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def value(self, expression: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                          awaitPromise=True)
        if "exceptionDetails" in reply:
            raise AssertionError(reply["exceptionDetails"]["exception"]["description"])
        return reply["result"].get("value")

    def resize(self, width: int, height: int = 900) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def settle(self) -> None:
        self.value("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame("
                   "() => setTimeout(done))))")

    def open(self, address: str, width: int = 1240) -> None:
        self.resize(width)
        # A new query makes a new load of a page that is open already.
        page, mark, place = address.partition("#")
        self._loaded = False
        self.call("Page.navigate", url=f"{page}?{self._last_id}{mark}{place}")
        while not self._loaded:
            self._receive()

    def text(self, selector: str, text: str = "") -> str:
        node = found(selector, text)
        return str(self.value(f"(node => node.innerText ?? node.textContent)({node})"))

    def texts(self, selector: str) -> list[str]:
        return list(self.value(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(n => n.textContent)"))

    def rows(self, selector: str) -> list[dict[str, str]]:
        """The rows of a table, each by its headings."""
        return list(self.value(f"""(table => [...table.tBodies[0].rows].map((row) =>
            Object.fromEntries([...row.cells].map((cell, i) =>
              [table.tHead.rows[0].cells[i].textContent, cell.textContent]))))({selector})"""))

    def box(self, selector: str, text: str = "") -> dict[str, float]:
        """Where an element is on the screen, once it has been scrolled to."""
        return dict(self.value(f"""(node => {{
            node.scrollIntoView({{block: "center"}});
            return node.getBoundingClientRect().toJSON();
        }})({found(selector, text)})"""))

    def mouse(self, kind: str, x: float, y: float, pressed: bool = False) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, clickCount=1,
                  button="left" if pressed or kind != "Moved" else "none")

    def click_at(self, x: float, y: float) -> None:
        self.mouse("Pressed", x, y)
        self.mouse("Released", x, y)

    def click(self, selector: str, text: str = "") -> None:
        box = self.box(selector, text)
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def drag(self, start: float, end: float, y: float) -> None:
        self.mouse("Pressed", start, y)
        self.mouse("Moved", end, y, pressed=True)
        self.mouse("Released", end, y)

    def press(self, *keys: str) -> None:
        for key in keys:
            typed = "\r" if key == "Enter" else "" if key in KEY_CODES else key
            for kind in ("keyDown", "keyUp"):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=typed,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def focus(self, selector: str, text: str = "") -> None:
        self.value(f"{found(selector, text)}.focus()")

    def choose(self, title: str, option: str) -> None:
        self.value(f"""(select => {{
            select.value = {json.dumps(option)};
            if (select.selectedIndex < 0) throw new Error("no such option");
            select.dispatchEvent(new Event("change"));
        }})({found(f'select[aria-label="{title}"]')})""")

    def tip(self) -> str:
        return str(self.value("tipBox.hidden ? '' : tipBox.textContent"))

    def screenshot(self, path: Path, top: float = 0, height: Optional[float] = None) -> None:
        width, whole = self.value("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": height or whole - top, "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(shot["data"]))
