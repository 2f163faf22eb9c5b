paths:
  /v1/actions:
    post:
      operationId: appendAction
      summary: Append a signed action
      description: |
        A 2xx answer means that the action is on disk, covered by the checkpoint, and visible to every later read. After
        any other outcome, send the same bytes again. The signature is Ed25519 over `"pocc-action/v1\n"`, the ledger's
        origin, `"\n"` and the RFC 8785 form of the action without `signature`.
      security: [token: [append]]
      parameters: [witnessed]
      requestBody: {json: Submission}
      responses:
        "201": {description: The action is new., json: Appended}
        "200": {description: The log held this very action already., json: Appended}
      refusals: &rules [
        malformed_json, invalid_action, content_mismatch, unknown_agent, key_revoked, bad_signature, id_conflict,
        timestamp_skew, dependency_cycle, unknown_reference, reference_mismatch, timestamp_order, invalid_transition,
        not_permitted, already_superseded, already_closed, already_claimed]
    get:
      operationId: listActions
      summary: List actions, in log order
      description: All the filters given must match.
      security: [token: [read]]
      parameters: [
        agent, type, statement, depends_on, about, chain, run, trace, hash, status, performer, orderer, accused, unreviewed,
        from, to, as_of, proofs, witnessed, content, limit, cursor, newest]
      responses:
        "200": {description: A page of actions., json: Page}
  /v1/actions/batch:
    post:
      operationId: appendBatch
      summary: Append actions, all or none
      description: They may refer to each other in any order. A refusal lists the members at fault in `errors`.
      security: [token: [append]]
      parameters:
        - name: proofs
          description: Which results get `inclusion`. With `ends`, the first and the last new entry, and each duplicate.
          schema: {type: string, enum: ["true", ends, "false"]}
        - witnessed
      requestBody:
        content:
          application/json:
            schema: {type: array, minItems: 1, maxItems: 1000, items: {$ref: Submission}}
          application/jsonl:
            schema: {type: string, description: A submission on each line.}
      responses:
        "200": {description: All are in the log., json: Batch}
      refusals: *rules
  /v1/statements:
    post:
      operationId: appendStatement
      summary: Have the authority sign and append a statement
      description: |
        Such as `content.erase` or `key.revoke`. Give it an `action_id` to make a retry safe. These are `forbidden`:
        `ledger.retire` and `ledger.rules`, which take the authority's key; `agent.alive` and each `….issue`, which only
        their services state; and an id that begins with `pocc:`.
      security: [token: [admin]]
      parameters: [witnessed]
      requestBody: {json: StatementSubmission}
      responses:
        "201": {description: The statement is new., json: Stated}
        "200": {description: The log held it already., json: Stated}
      refusals: [*rules, not_found]
  /v1/actions/{id}:
    get:
      operationId: getAction
      summary: Get an action and its state
      security: [token: [read]]
      parameters: [action_id, as_of, proofs, witnessed, content]
      responses:
        "200": {description: The action., json: Found}
      refusals: [not_found]
  /v1/actions/{id}/content:
    get:
      operationId: getContent
      summary: Get the bytes behind an action's hash
      security: [token: [content]]
      parameters: [action_id]
      responses:
        "200":
          description: The content.
          headers:
            Pocc-Salt: {description: "The salt, if the action is salted.", schema: {$ref: Salt}}
          content: &bytes
            application/octet-stream:
              schema: {type: string, format: binary}
      refusals: [not_found, content_not_stored, content_erased]
    put:
      operationId: putContent
      summary: Store the content of a logged action
      security: [token: [append]]
      parameters:
        - action_id
        - {name: Pocc-Salt, in: header, description: "The salt, if the action is salted.", schema: {$ref: Salt}}
      requestBody: {content: *bytes}
      responses:
        "200": {description: The content is on disk., json: ContentStored}
      refusals: [invalid_action, not_found, content_erased, content_mismatch]
  /v1/content:
    get:
      operationId: countContent
      summary: Say what an erasure would destroy
      description: Give one parameter, or none for all content.
      security: [token: [admin]]
      parameters:
        - {name: action, description: Of this action., schema: {$ref: Id}}
        - run
        - agent
        - {name: before, description: Of the actions received before this time., schema: {$ref: Time}}
      responses:
        "200": {description: The content that is stored., json: StoredContent}
      refusals: [not_found]
  /v1/feed:
    get:
      operationId: followActions
      summary: Follow actions as they are logged
      description: It begins after `Last-Event-ID` or `after`, or else at `from`, or else now.
      security: [token: [read]]
      parameters: [
        agent, type, statement, depends_on, about, chain, run, trace, hash, status, performer, orderer, accused, unreviewed,
        from, to, proofs, witnessed, content,
        {name: after, description: Begin after this entry., schema: {$ref: Index}},
        {name: Last-Event-ID, in: header, description: Takes the place of `after`., schema: {$ref: Index}}]
      responses:
        "200":
          description: |
            Server-sent events, without end. An event's `id` is the entry's index, and its `data` a `Found`. An `id` with
            no data comes at the start and every 15 seconds, so a reader that reconnects has no gap and no repeat.
          content:
            text/event-stream:
              schema: {type: string}

components:
  parameters:
    agent: {description: By this agent., schema: {$ref: Agent}}
    type: {description: Of this type. A dispute is both an ASSERT and a CHALLENGE., schema: {$ref: ActionType}}
    statement: {description: With a statement of this type., schema: {$ref: StatementType}}
    depends_on: {description: With this id in `dependencies`., schema: {$ref: Id}}
    about: {description: With this id in any other reference., schema: {$ref: Id}}
    chain: {description: In the revision chain that holds this id., schema: {$ref: Id}}
    run: {description: In this run., schema: {$ref: Id}}
    trace: {description: In this W3C trace., schema: {$ref: "common.json#/properties/trace_id"}}
    hash: {description: "With this as its one hash, or as its statement's `reason_hash`.", schema: {$ref: Hash}}
    status: {description: In this state., schema: {$ref: Status}}
    performer: {description: Tasks that this agent owes or owed., schema: {$ref: Agent}}
    orderer: {description: Tasks that are or were owed to this agent., schema: {$ref: Agent}}
    accused: {description: Challenges to this agent's actions., schema: {$ref: Agent}}
    unreviewed: {description: Fulfilled tasks that have no review., schema: {type: boolean}}

  schemas:
    ActionType: {$ref: "common.json#/properties/action_type"}
    StatementType: {$ref: "statement.json#/properties/type"}
    Salt: {type: string, pattern: "^[0-9a-fA-F]{64}$", description: 32 bytes in hex. The hash is HMAC-SHA-256 under them.}
    Content:
      description: The bytes behind an action's hash, as one of `text` and `base64`.
      type: object
      properties:
        text: {type: string}
        base64: {type: string, contentEncoding: base64}
        salt: {$ref: Salt}
    ContentStatus: {type: string, enum: [stored, erased, never_stored]}
    StoredContent:
      type: object
      required: [pieces, agents, runs]
      properties:
        pieces: {type: integer, description: How many actions have content that is neither erased nor purged.}
        oldest: {$ref: Time, description: When the first of them was received.}
        newest: {$ref: Time, description: When the last of them was received.}
        agents: {$ref: NameSample}
        runs: {$ref: NameSample}
        bytes_remain: {type: boolean, description: "The ledger is in PostgreSQL, whose files keep the bytes for a while after an erasure."}
    NameSample:
      type: object
      required: [count, first]
      properties:
        count: {type: integer, description: "How many different ones there are, up to 10,000."}
        more: {type: boolean, description: There are more than were counted.}
        first: {type: array, items: {type: string}, description: "The first ten, in log order."}
    ContentStored:
      type: object
      required: [action_id, content]
      properties:
        action_id: {$ref: Id}
        content: {$ref: ContentStatus}
    ActionWithContent:
      type: object
      required: [action]
      properties:
        action: {$ref: Action}
        content: {$ref: Content}
    Submission:
      oneOf: [$ref: Action, $ref: ActionWithContent]
    StatementDraft:
      description: An ASSERT, of which the ledger fills in the agent, the hash, the signature and whatever else it lacks.
      type: object
      required: [statement]
      properties:
        statement: {$ref: Statement}
        action_id: {$ref: Id}
        run_id: {$ref: Id}
        dependencies: {$ref: "common.json#/properties/dependencies"}
      additionalProperties: true
    StatementWithReason:
      type: object
      required: [action]
      properties:
        action: {$ref: StatementDraft}
        content: {$ref: Content}
    StatementSubmission:
      oneOf: [$ref: StatementDraft, $ref: StatementWithReason]

    Result:
      description: Where the log holds an action.
      type: object
      required: [action_id, index, received_at]
      properties:
        action_id: {$ref: Id}
        index: {$ref: Index}
        received_at: {$ref: Time}
        duplicate: {type: boolean, description: The log held this very action already.}
        content: {$ref: ContentStatus, description: What became of content that was sent with it.}
        inclusion: {$ref: MerklePath}
    Appended:
      allOf:
        - $ref: Result
        - type: object
          required: [checkpoint]
          properties:
            checkpoint: {$ref: Checkpoint}
    Stated:
      allOf:
        - $ref: Appended
        - type: object
          required: [action]
          properties:
            action: {$ref: AssertAction, description: The statement as the authority signed it.}
    Batch:
      type: object
      required: [checkpoint, results]
      properties:
        checkpoint: {$ref: Checkpoint}
        results: {type: array, description: In request order., items: {$ref: Result}}

    Status:
      type: string
      enum: [current, superseded, open, answered, upheld, withdrawn, fulfilled, failed, declined, cancelled]
    Taint:
      description: Why an action that another rests on is in doubt; or `none`; or `not_checked` if the lineage is too long for the view.
      type: string
      enum: [challenged, superseded, rejected, stolen_key, challenge_dismissed, none, not_checked]
    State:
      description: What later entries, and the clock, have made of an action. It is the ledger's word.
      type: object
      required: [overdue, late, delayed]
      properties:
        status: {$ref: Status, description: A FULFILL and a REASON have none.}
        overdue: {type: boolean, description: A task that is open past its deadline.}
        late: {type: boolean, description: "A FULFILL received after its task's deadline, and that task."}
        delayed: {type: boolean, description: Received more than the ledger's skew after its timestamp.}
        challenges: {$ref: Count, description: How many challenges to it are not withdrawn.}
        superseded_by: {$ref: Id, description: An assertion's next revision.}
        head: {$ref: Id, description: An assertion's latest revision.}
        answered_by: {$ref: Id, description: The first answer to a challenge.}
        closed_by: {$ref: Id, description: "What resolved a challenge, or ended a task or a delegation above it."}
        closed_by_agent: {$ref: Agent, description: Who signed that.}
        operator_override: {type: boolean, description: "The operator did that, and not the agent whose challenge or task it is."}
        performer: {$ref: Agent, description: Who owes the task.}
        orderer: {$ref: Agent, description: To whom the task is owed.}
        verdict: {type: string, enum: [accepted, rejected]}
        reviewed_by: {$ref: Id, description: The review that gave the verdict.}
        challenge_dismissed: {type: boolean, description: "No challenge to it stands, but one was withdrawn by the operator or with a stolen key."}
        stolen_key: {$ref: Id, description: The revocation which says that the key that signed it was stolen.}
        changed_by_stolen_key: {$ref: Id, description: "The action that closed, reviewed, superseded or answered it, if a stolen key signed that."}
        changed_after_recovery: {$ref: Id, description: "The binding by which the operator gave a party to this task a new key, if that key then ended or reviewed it."}
        taint: {$ref: Taint, description: "Only on a single read, a state and a timeline."}
        tainted_by: {$ref: Id, description: The action in doubt that it rests on.}
    ItemContent:
      description: An action's content, or why there is none. Only a token with the scope `content` gets it.
      allOf:
        - $ref: Content
        - type: object
          required: [status]
          properties:
            status: {$ref: ContentStatus}
            omitted: {type: boolean, description: "The answer had no room left for it, so it takes a request of its own."}
            erased_by: {$ref: Id}
            purged_at: {$ref: Time, description: "In place of `erased_by`, if the operator has purged it, which is not logged."}
    Item:
      description: A logged action and its state.
      type: object
      required: [action, index, received_at, state]
      properties:
        action: {$ref: Action}
        index: {$ref: Index}
        received_at: {$ref: Time}
        state: {$ref: State}
        content: {$ref: ItemContent}
        inclusion: {$ref: MerklePath}
    Found:
      allOf:
        - $ref: Item
        - type: object
          properties:
            checkpoint: {$ref: Checkpoint}
    Page:
      allOf:
        - $ref: Paging
        - type: object
          required: [items]
          properties:
            items: {type: array, items: {$ref: Item}}
