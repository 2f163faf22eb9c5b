"""Prints testdata/actions-python.json."""

import json
from hashlib import sha256

from pocc import Key, _canonical, _merkle, values

ORIGIN = "ledger.example.com/vectors"
RECEIVED_AT = "2027-01-02T07:04:18.123Z"


def hash_of(text):
    return sha256(text.encode()).hexdigest()


def make():
    alice, bob = hash_of("python alice"), hash_of("python bob")
    actions = []

    def add(name, seed, kind, *, sign=_canonical.sign, **members):
        key = Key(bytes.fromhex(seed))
        action = {"timestamp": "2027-01-02T07:04:17.123456+00:00", "agent_id": key.did, "action_type": kind}
        action |= {"action_id": f"python/{name}", **members}
        logged = sign(dict(action), key, ORIGIN)
        actions.append(
            {
                "name": name,
                "seed": seed,
                "request": json.dumps({**action, "signature": json.loads(logged)["signature"]}),
                "message": _canonical.message(action, ORIGIN).decode(),
                "logged": logged.decode(),
                "pin": sha256(logged).hexdigest(),
                "leaf_hash": _merkle.leaf_hash(logged, RECEIVED_AT).hex(),
            }
        )
        return action["action_id"]

    quick = {"sign": _canonical.sign_simple}
    metadata = {
        "floats that Python spells its own way": [10.0, -0.0, 1e-05, 1e-07, 1e15, 5e-324, 0.1 + 0.2],
        "what JSON cannot say": [float("nan"), float("-inf"), 2**53, 1e21, b"\xff", "cut \ud83d", (1, True, None)],
        "names that Python sorts by code point": {"\uff61": 1, "\U0001f600": 2, 10: 3, 2: 4},
    }
    claim = add("assert", alice, "ASSERT", content_hash=hash_of("claim"), metadata=values.signable(metadata))
    about = {"target_action_id": claim, "reason_hash": hash_of("reason"), "pins": {claim: actions[0]["pin"]}}
    challenge = add("challenge", bob, "CHALLENGE", **about, **quick)
    revised = {"original_action_id": claim, "new_content_hash": hash_of("revised"), "dependencies": [challenge]}
    add("revise", alice, "REVISE", **revised, **quick)
    add("commit", alice, "COMMIT", commitment_hash=hash_of("promise"), conditions={"price": 1e-05})
    handed = {"delegate_id": Key(bytes.fromhex(bob)).did, "task_hash": hash_of("task")}
    task = add("delegate", alice, "DELEGATE", **handed, log_by="2027-01-20T07:04:17.123Z", **quick)
    source = {"kind": "tool", "name": '<search> "\\ \u2028 \U0001f600'}
    add("fulfill", bob, "FULFILL", commitment_id=task, evidence_hash=hash_of("evidence"), source=source, **quick)
    add("reason", bob, "REASON", reasoning_hash=hash_of("thought"), salted=True, agent_label="Zo\u00eb", **quick)
    statement = {"type": "task.review", "verdict": "accepted", "task_id": task}
    stated = sha256(_canonical.dumps(statement)).hexdigest()
    add("statement", alice, "ASSERT", statement=statement, content_hash=stated, **quick)
    made_by = "Python: bytes by the SDK and rfc8785, signatures by libsodium"
    return {"made_by": made_by, "origin": ORIGIN, "received_at": RECEIVED_AT, "actions": actions}


if __name__ == "__main__":
    print(json.dumps(make(), indent=2))
