"""The main journeys in Firefox, which Playwright cannot drive as Debian builds it."""

import json
import re
import shutil
import socket
import subprocess
import time

import pytest


def until(probe):
    for _ in range(1200):
        if found := probe():
            return found
        time.sleep(0.1)
    pytest.fail("it never happened")


class Firefox:
    """Speaks Marionette, Firefox's own protocol: each message is its length, a colon and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession", timeouts={"implicit": 120_000})

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, name, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{name}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, answer = self._receive()
        assert not error, error["message"]
        return answer.get("value")

    def find(self, selector):
        using = "xpath" if selector.startswith("/") else "css selector"
        (element,) = self.send("FindElement", using=using, value=selector).values()
        return element

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.find(selector), text=text)

    def shows(self, expression):
        until(lambda: self.send("ExecuteScript", script=f"return {expression}", args=[]))


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("there is no Firefox on PATH")
    (profile := tmp_path / "profile").mkdir()
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    words = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            file = profile / "MarionetteActivePort"
            port = int(until(lambda: file.exists() and file.read_text()))
            with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rwb") as io:
                yield Firefox(io)
        finally:
            process.terminate()


def test_spectra_and_a_density(firefox, server, chain_csv, tmp_path):
    report = "document.querySelector('iframe')?.contentDocument?.body?.innerText"
    (file := tmp_path / "chain.csv").write_bytes(chain_csv)
    firefox.send("Navigate", url=server.url)
    firefox.type("#files", str(file))
    firefox.click("[aria-label='Skip site 2']")
    firefox.click("#start")
    firefox.shows(f"{report}?.includes('--skip-site 2')")
    firefox.find("#results li:first-child .ok")
    first = firefox.send("ExecuteScript", script=f"return {report}", args=[])
    couplings = [float(x) for x in re.findall(r"^\d–\d\t([\d.]+)", first, re.MULTILINE)]
    assert couplings == pytest.approx([30, 41, 38], abs=0.5)
    firefox.click("[aria-label='Raise site 2']")
    firefox.type("#option-max_bias", "80\ue007")
    firefox.shows(f"{report}?.includes('--max-bias 80 --skip-site 1 --order 2,1,3,4')")
    firefox.send("Back")
    firefox.send("Refresh")
    firefox.shows(f"{report}?.includes('--skip-site 2')")

    firefox.click("//button[.='Density to potential']")
    firefox.click("//button[.='Load a simulated example']")
    firefox.find(".plot path")
    firefox.click("#start")
    firefox.shows(f"{report}?.includes('Potential from')")
    firefox.find("#results li:first-child .ok")
    firefox.shows("document.querySelector('iframe').offsetHeight > 600")
