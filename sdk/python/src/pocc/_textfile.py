"""Text as editors and shells save it."""

import codecs
import os
from collections.abc import Callable
from typing import TypeVar

from .errors import ConfigError

T = TypeVar("T")
StrPath = str | os.PathLike[str]

_MAX_FILE = 1 << 20


def lines(file: str | bytes) -> list[str]:
    if isinstance(file, bytes):
        file = file.decode("utf-16" if file[:2] in (codecs.BOM_LE, codecs.BOM_BE) else "utf-8", "replace")
    return [line.strip(" \t\r") for line in file.removeprefix("\ufeff").split("\n")]


def load(path: StrPath, parse: Callable[[bytes], T]) -> T:
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_FILE + 1)
        if len(data) > _MAX_FILE:
            raise ConfigError("over 1 MiB, which is too large for this kind of file")
        return parse(data)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
