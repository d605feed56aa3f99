"""Drive `mammolab lab` on loopback in headless Chromium, for the tests and the benchmarks."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
COMMAND = Path(sys.executable).with_name("mammolab")
PANEL = "window.jupyterapp?.shell.currentWidget"
IDLE = f"{PANEL}?.sessionContext?.session?.kernel?.status === 'idle'"
TIME_TO_NEXT_PICTURE = """() => { window.delay = new Promise(resolve => {
    document.addEventListener("mouseup", () => {
        const start = performance.now();
        const done = () => requestAnimationFrame(() => resolve(performance.now() - start));
        document.addEventListener("load", done, {capture: true, once: true});
    }, {capture: true, once: true});
})}"""


def _wait_for(server, port):
    for _ in range(300):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        if server.poll() is not None:
            break
        time.sleep(0.2)
    raise RuntimeError("JupyterLab did not start.")


@contextmanager
def new_page():
    """Give a page as wide as a small laptop's."""
    with sync_playwright() as playwright:
        chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1280, "height": 1000})
        page.set_default_timeout(180_000)
        yield page


@contextmanager
def lab(folder, command=COMMAND):
    """Give a browser page on the course's first notebook, which is copied into the folder."""
    for name, values in SETTINGS.items():
        file = folder / ".settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(values))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", "--ip=127.0.0.1", f"--port={port}", "--expose-app-in-browser"]
    environment = os.environ | {
        "JUPYTER_TOKEN": (token := secrets.token_hex()),
        "JUPYTERLAB_SETTINGS_DIR": str(folder / ".settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(folder / ".workspaces"),
    }
    options += ["--LabApp.extension_manager=readonly", "--log-level=ERROR"]
    server = subprocess.Popen([command, "lab", folder, *options], env=environment, cwd=folder)
    try:
        _wait_for(server, port)
        with new_page() as page:
            page.goto(f"http://127.0.0.1:{port}/?token={token}")
            page.wait_for_function(IDLE)
            yield page
    finally:
        server.terminate()
        server.wait(30)


def open_notebook(page, name=None):
    """Give the panel of the named notebook, or of the one that is open, once its kernel is idle."""
    if name:
        page.evaluate(
            "async path => { await jupyterapp.commands.execute('docmanager:open', {path}) }", name
        )
        page.wait_for_function(f"name => {PANEL}.context?.path === name", arg=name)
    page.wait_for_function(IDLE)
    return page.locator(f"[id='{page.evaluate(f'{PANEL}.id')}']")


def run_all(page, name=None):
    """Run every cell of a notebook, and give its panel."""
    panel = open_notebook(page, name)
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    return panel


def drag(page, slider, share):
    """Drag a slider to a share of its length. Give the seconds from release to the new picture."""
    slider.scroll_into_view_if_needed()
    slider.locator(".noUi-handle").hover()
    track = slider.locator(".noUi-base").bounding_box()
    page.mouse.down()
    page.mouse.move(track["x"] + share * track["width"], track["y"], steps=8)
    page.evaluate(TIME_TO_NEXT_PICTURE)
    page.mouse.up()
    timeout = "new Promise((_, fail) => setTimeout(fail, 30000, 'The picture did not change.'))"
    return page.evaluate(f"Promise.race([window.delay, {timeout}])") / 1000
