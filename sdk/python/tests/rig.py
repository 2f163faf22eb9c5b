"""A real ledger on a loopback port, for the tests and the benchmark."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

import pocc

SDK = Path(__file__).parents[1]
ROOT = SDK.parents[1]
POCCD = os.environ.get("POCCD", str(SDK / ".venv/bin/poccd"))
CLEAN_ENV = {name: value for name, value in os.environ.items() if not name.startswith(("POCC_", "LANGSMITH_"))}


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.005)
    return result


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def run(*command, env=CLEAN_ENV, **options):
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True, timeout=100, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


class Daemon:
    def __init__(self, data, *command):
        self.data, self._command, self._process = data, command, None
        self.url = f"http://127.0.0.1:{free_port()}"

    def start(self):
        command = [POCCD, *self._command, "--data", self.data, "--listen", self.url.removeprefix("http://")]
        self._process = subprocess.Popen(command, env=CLEAN_ENV, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(self._answers)
        return self

    def _answers(self):
        assert self._process.poll() is None, "poccd has exited"
        try:
            return httpx.get(self.url + "/healthz", trust_env=False, verify=False)
        except httpx.TransportError:
            return False

    def stop(self):
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None


class Server(Daemon):
    def __init__(self, data, *flags):
        super().__init__(data, "serve", *flags)
        self.policy = data / "trust.policy"

    @property
    def token(self):
        return (self.data / "admin.token").read_text().strip()

    @property
    def env(self):
        return CLEAN_ENV | {"POCC_URL": self.url, "POCC_TOKEN": self.token, "POCC_POLICY": str(self.policy)}

    def ledger(self, kind=pocc.Ledger, **options):
        return kind(**{"url": self.url, "token": self.token, "policy": self.policy, **options})

    def cli(self, *arguments, **options):
        return run(POCCD, *arguments, env=self.env, **options).stdout.strip()

    def python(self, script, *arguments, **options):
        """Starts an agent in a process of its own."""
        command = [sys.executable, "-c", script, *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.env, text=True, **pipes, **options)

    def audit_and_stop(self):
        try:
            if not self._process:
                self.start()
            self.cli("audit", "--unwitnessed")
        finally:
            self.stop()
