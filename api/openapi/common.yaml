# What all parts of the document share. The shorthands are described in openapi.go.
openapi: 3.1.0
info:
  title: poccd
  version: "1"
  summary: An append-only ledger of signed AI-agent actions
  description: |
    An id in a path is one percent-encoded segment, so `a/b` is `a%2Fb`. A parameter that is unknown, empty or repeated
    is refused. Every GET also answers HEAD. A path that does not exist gets `not_found`, and a method that it does not
    take `method_not_allowed`. Answers may gain members, and enums values.

    A long answer comes in pages. A page can be short or empty: read on while there is a `next_cursor`.

    Signatures and proofs are over the RFC 8785 form of an action with all its members, known or not, and over times as
    they were spelled. Verify the JSON as it arrived, not what a generated type has kept of it.
servers:
  - url: ..
    description: The ledger that serves this document, under whatever path a proxy adds.
tags:
  - {name: actions, description: "Append actions, and read them with their state and content."}
  - {name: questions, description: "What became of an action, a run or an agent."}
  - {name: log, description: "The Merkle tree, and evidence that can be checked offline."}
  - {name: agents, description: "Names, their keys, and registration."}
  - {name: register, description: Public records that a bundle about an agent's key was verified.}
  - {name: stamps, description: The operator's word for an agent's key.}
  - {name: passports, description: Short-lived documents with an agent's key and trust score.}
  - {name: board, description: "Tasks, their receipts, and agent cards."}
  - {name: access, description: "Tokens, and signing in to the explorer."}
  - {name: about, description: "What this ledger is, and how it is doing."}

x-problem-codes:
  bad_request: a parameter or the body cannot be used
  unauthorized: no token, invitation or sign-in code, or a wrong one
  forbidden: the token lacks a scope, or is limited to other agents
  not_found: there is no such thing
  method_not_allowed: the path takes other methods, which `Allow` lists
  too_large: over a limit of `GET /v1/ledger`, or a body too large for its purpose
  malformed_json: not I-JSON
  invalid_action: the action or its salt is misshapen at `field`
  content_mismatch: the content does not have the action's hash
  unknown_agent: the name has no key
  key_revoked: the key has been revoked or replaced
  bad_signature: the signature does not hold; `message` is what should have been signed
  id_conflict: something else has this id, name or nonce
  timestamp_skew: too far from the ledger's time
  dependency_cycle: the action refers to itself, or is in a loop within a batch
  unknown_reference: a reference is not in the log
  reference_mismatch: a pin is not that action's hash
  timestamp_order: dated before a reference; `not_before` is the time that would do
  invalid_transition: the rules have no such step, or the ledger is retired
  not_permitted: the step is not this agent's to take
  already_superseded: the action in `winner` revised it first
  already_closed: the action in `winner` closed it first
  already_claimed: the action in `winner` claimed it first
  content_not_stored: the ledger never had the content
  content_erased: an erasure covers the content
  invalid_bundle: the register does not take the bundle
  bad_challenge: the nonce is not this ledger's, has expired or has been used
  rate_limited: the token is over its rate; retry after `Retry-After` seconds
  internal: the ledger could not read or write its own files
  unavailable: overload, shutdown, a failed write, a hold, a clock in doubt or no quorum in time; retry after `Retry-After` seconds

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: |
        A token has any of the scopes `append`, `read`, `content`, `metrics` and `admin`, which stands for all. The first
        is in `admin.token` in the ledger's data folder. A ledger that runs with `--public-read` needs no token for `read`.

  parameters:
    as_of:
      description: Answer as the ledger would have at an earlier tree size, or at an RFC 3339 time.
      schema: {type: string, examples: ["42", "2027-01-02T07:04:18Z"]}
    proofs:
      description: Add `inclusion` to each item, and the `checkpoint` that they lead to.
      schema: {type: boolean}
    witnessed:
      description: Wait for a checkpoint that has the ledger's quorum of witnesses.
      schema: {type: boolean}
    content:
      description: A token with the scope `content` gets it unless this is false. Any other that asks for it is refused.
      schema: {type: boolean}
    limit:
      description: The most items on a page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    cursor:
      description: The `next_cursor` of the page before, which had the same filters.
      schema: {type: string}
    newest:
      description: Go from the last to the first.
      schema: {type: boolean}
    from:
      description: Received at this time or later.
      schema: {$ref: Time}
    to:
      description: Received before this time.
      schema: {$ref: Time}
    action_id: {name: id, in: path, schema: {$ref: Id}, example: "pocc:genesis"}

  schemas:
    Count: {type: integer, format: int64, minimum: 0}
    Index: {type: integer, format: int64, minimum: 0, description: "An entry's place in the log, from 0."}
    Cursor: {type: string, description: There while more may remain. Send it as `cursor`.}
    Checkpoint:
      type: string
      description: A signed note with the log's origin, size and root hash, and any cosignatures (C2SP tlog-checkpoint).
    MerklePath:
      type: array
      description: Hashes in base64, leaf end first.
      items: {type: string, pattern: "^[A-Za-z0-9+/]{43}=$"}
    ProofFile:
      type: string
      description: An entry with its inclusion proof and a checkpoint (C2SP tlog-proof).
    Signature: {$ref: "common.json#/properties/signature"}
    Moment:
      description: The state of the ledger that an answer describes.
      type: object
      required: [size, time]
      properties:
        size: {$ref: Count}
        time: {$ref: Time}
    Paging:
      type: object
      required: [as_of]
      properties:
        next_cursor: {$ref: Cursor}
        as_of: {$ref: Moment}
        checkpoint: {$ref: Checkpoint}

    Refusal:
      type: object
      required: [code, detail]
      properties:
        code: {$ref: ProblemCode}
        detail: {type: string, description: "What is wrong, and how to put it right."}
        field: {type: string, description: A JSON pointer to the member at fault.}
        parameter: {type: string, description: The parameter at fault.}
        winner: {$ref: Id, description: The action that won the race.}
        not_before: {$ref: Time, description: The earliest timestamp that would do.}
        message: {type: string, description: What should have been signed.}
    BatchRefusal:
      allOf:
        - $ref: Refusal
        - type: object
          required: [position]
          properties:
            position: {type: integer, minimum: 0, description: "The action's place in the request, from 0."}
    Problem:
      description: An RFC 9457 problem document. A refused batch has the code of its first failure.
      allOf:
        - $ref: Refusal
        - type: object
          required: [type, title, status]
          properties:
            type: {type: string, const: "about:blank"}
            title: {type: string}
            status: {type: integer, minimum: 400, maximum: 599}
            errors: {type: array, items: {$ref: BatchRefusal}}
