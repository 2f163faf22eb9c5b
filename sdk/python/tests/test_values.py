import enum
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from hashlib import sha256

import pydantic
import pytest

import pocc


@dataclass
class Point:
    x: float


class Model(pydantic.BaseModel):
    when: date
    key: pydantic.SecretStr


class Colour(enum.Enum):
    RED = "red"


class Broken:
    def __repr__(self):
        raise RuntimeError


loop = []
loop.append(loop)
shared = [1]

STORED = {
    "half an emoji": ("cut \ud83d", "cut \ufffd"),
    "an emoji in two parts": ("\ud83d" + "\ude00", "\U0001f600"),
    "halves inside": ({"\ude00": ["\ud83d"]}, '{"\ufffd":["\ufffd"]}'),
    "not numbers": ([float("nan"), float("inf"), -float("inf")], '["NaN","Infinity","-Infinity"]'),
    "big integers": ([2**64 + 1, 10**5000], '[18446744073709551617,"1' + "0" * 5000 + '"]'),
    "bytes": (b"\0\xff", b"\0\xff"),
    "bytes inside": ([b"\xff"], '[{"$bytes":"/w=="}]'),
    "dates": ([date(2027, 1, 2), datetime(2027, 1, 2, tzinfo=UTC)], '["2027-01-02","2027-01-02T00:00:00+00:00"]'),
    "objects": ([Point(1.5), Colour.RED, Decimal("0.10"), {2, 1}], '[{"x":1.5},"red","0.10",[1,2]]'),
    "pydantic": (Model(when="2027-01-02", key="k"), '{"when":"2027-01-02","key":"SecretStr(\'**********\')"}'),
    "names": ({1: 0, "1": 1, None: 2, (1, 2): 3}, '{"1":0,"1_":1,"null":2,"[1,2]":3}'),
    "a cycle": ([loop, shared, shared], '[["[circular]"],[1],[1]]'),
    "an error": (KeyError("k"), '{"error":"KeyError","message":"\'k\'"}'),
    "a broken object": ([Broken()], '["<Broken>"]'),
    "nothing": ("", ""),
    "None": (None, "null"),
    "the spool's own syntax": ('\n\0,"content":{"text":"}\n', '\n\0,"content":{"text":"}\n'),
    "100 KB": ("\u00e9\n" * 50_000, "\u00e9\n" * 50_000),
}


@pytest.mark.parametrize(("value", "stored"), STORED.values(), ids=STORED)
def test_content_is_stored_without_surprise(ledger, alice, spool, value, stored):
    with ledger.background(spool) as background:
        spooled = background.agent(pocc.Key.generate()).assert_(value)
    expected = stored.encode() if isinstance(stored, str) else stored
    assert ledger.get(alice.assert_(value)).data == ledger.get(spooled).data == expected


def test_signed_members_mean_the_same_in_every_language(ledger, alice):
    deep = []
    for _ in range(5000):
        deep = [deep]
    metadata = {"numbers": [2**53 - 1, 2**53, -1e21, float("nan")], "text": "\ud83d", "deep": deep}
    read = ledger.get(alice.assert_(deep, metadata=metadata))
    assert read.action["metadata"]["numbers"] == [2**53 - 1, "9007199254740992", "-1e+21", "NaN"]
    assert b"[too deep]" in read.logged
    assert "[too deep]" in read.text


def test_the_largest_content_is_stored_and_larger_is_hashed(ledger, spool, caplog):
    largest = "\1" * (8 << 20)
    with ledger.background(spool) as background:
        agent = background.agent(pocc.Key.generate())
        stored, hashed = agent.assert_(largest), agent.assert_(largest + "!")
    assert ledger.get(stored).text == largest
    assert ledger.get(hashed).action["content_hash"] == sha256(largest.encode() + b"!").hexdigest()
    assert "only its SHA-256" in caplog.text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Client(api_key='a b', n=1)", "Client(api_key='[masked]', n=1)"),
        ("{'password': 'x\\'y'}", "{'password': '[masked]'}"),
        ("redis://:p@ss@host/0", "redis://:[masked]@host/0"),
        ("cut -----BEGIN RSA PRIVATE KEY-----\nAAAA", "cut [masked]"),
    ],
)
def test_masking_knows_pythons_own_spellings(text, masked):
    assert pocc.mask_credentials(text) == masked


@pytest.mark.parametrize(
    "unit", ["a", "eyJ", "eyJ-", "://a:", "://", "token", "token='", 'token":"\\', "Bearer ", "sk- ", "-----BEGIN "]
)
def test_masking_gets_through_repetitive_text(unit):
    # A pattern that took quadratic time would run into the tests' timeout.
    assert pocc.mask_credentials(unit * (2**19 // len(unit)) + "\npassword=x").endswith("\npassword=[masked]")
