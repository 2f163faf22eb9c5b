"""The file `refused.jsonl`, where a spool sets aside what the ledger will never take."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .drafts import log


@dataclass(frozen=True)
class Refusal:
    """A spooled action that was set aside. `action` is empty if its line could not be read."""

    code: str
    detail: str
    action: Mapping[str, Any]
    problem: Mapping[str, Any]


OnRefused = Callable[[Refusal], object]


class RefusedFile:
    def __init__(self, folder: Path, hook: OnRefused | None) -> None:
        self._path = folder / "refused.jsonl"
        self._hook = hook or self._warn
        self._ids: set[str] = set()
        self._read_to = 0

    def add(self, line: bytes, submission: Mapping[str, Any] | None, problem: Mapping[str, Any]) -> None:
        entry = {**(submission or {"line": line.decode(errors="replace")}), "problem": problem}
        with open(self._path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write(b"\n" * torn + json.dumps(entry, separators=(",", ":")).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())  # the spool's copy is about to go
        try:
            self._hook(Refusal(problem["code"], problem["detail"], entry.get("action", {}), problem))
        except Exception:
            log.exception("the on_refused hook failed")

    def ids(self) -> set[str]:
        """Returns the ids in the file, to which other processes add too."""
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            if os.fstat(file.fileno()).st_size < self._read_to:  # someone has dealt with them
                self._read_to = 0
            file.seek(self._read_to)
            for line in file:
                self._read_to += len(line) * line.endswith(b"\n")
                with suppress(ValueError, LookupError, TypeError):
                    self._ids.add(json.loads(line)["action"]["action_id"])
        return self._ids

    def _warn(self, refusal: Refusal) -> None:
        what = refusal.action.get("action_id", "a damaged line")
        log.warning("%s is set aside in %s: %s: %s", what, self._path, refusal.code, refusal.detail)
