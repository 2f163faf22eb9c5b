paths:
  /api/v1/records:
    post:
      operationId: anchorBundle
      summary: Verify a bundle, and make a public record of it
      security: [token: [append]]
      parameters: [witnessed]
      requestBody:
        content:
          multipart/form-data:
            schema: {$ref: RecordSubmission}
            encoding: {bundle: {contentType: application/zip}}
      responses:
        "201": {description: A new record., json: AnchoredRecord}
        "200": {description: The record that the bundle had already., json: AnchoredRecord}
      refusals: [invalid_bundle, unknown_agent, key_revoked, not_permitted, invalid_transition]
    get:
      operationId: listRecords
      summary: List records, newest first
      security: []
      parameters:
        - {name: agent, description: About this agent., schema: {$ref: Agent}}
        - {name: key, description: About this key., schema: {$ref: Key}}
        - {name: origin, description: Of bundles from this ledger., schema: {$ref: Origin}}
        - {name: kind, description: With this `bundle_kind`., schema: {$ref: BundleKind}}
        - {name: product, description: With this `product_name`., schema: {type: string}}
        - {name: version, description: With this `product_version`., schema: {type: string}}
        - {name: vendor, description: With this `vendor`., schema: {type: string}}
        - {name: status, schema: {$ref: StandingStatus}}
        - from
        - to
        - limit
        - cursor
        - witnessed
      responses:
        "200": {description: A page of records., json: RecordPage}
  /api/v1/records/{id}:
    get:
      operationId: getRecord
      summary: Get a record
      <<: &record
        security: []
        parameters: [record_id, witnessed]
        responses:
          "200": {description: The record., json: ProofRecord}
        refusals: [not_found]
  /record/{id}:
    get:
      operationId: resolveRecord
      summary: Get a record at its `proofregister_uri`
      <<: *record
  /api/v1/records/{id}/verify:
    get:
      operationId: verifyRecord
      summary: Ask whether a record is in force
      security: []
      parameters: [record_id, {name: root_hash, description: The root hash that it must have., schema: {$ref: Digest}}, witnessed]
      responses:
        "200": {description: "The verdict, which may be that it is not.", json: RecordVerdict}
      refusals: [not_found]
  /api/v1/records/{id}/revoke:
    post:
      operationId: revokeRecord
      summary: Revoke a record, for good and in public
      security: [token: [admin]]
      parameters: [record_id, witnessed]
      requestBody: {json: Revocation}
      responses:
        "200": {description: The revoked record., json: ProofRecord}
      refusals: [not_found, invalid_transition]
  /api/v1/attestations:
    post:
      operationId: attestAgent
      summary: Bundle an agent's last 1,000 actions, and anchor them
      security: [token: [append]]
      parameters: [witnessed]
      requestBody: {json: AttestationRequest}
      responses:
        "201": {description: A new record., json: AnchoredRecord}
        "200": {description: "Nothing has happened since the newest record, which may be revoked.", json: AnchoredRecord}
      refusals: [not_found, invalid_bundle, unknown_agent, key_revoked, not_permitted, invalid_transition]

components:
  parameters:
    record_id: {name: id, in: path, schema: {$ref: Serial}, example: PR-2027-00001}

  schemas:
    Digest: {type: string, pattern: "^sha256:[0-9a-f]{64}$"}
    StandingStatus:
      description: >-
        Only what is `active` can be in force. It is `suspended` while another of its agent's is revoked for cause, and
        `retired` once its ledger is.
      type: string
      enum: [active, revoked, suspended, retired]
    Standing:
      description: Whether a record, a stamp or a passport holds. That it has not been revoked is the ledger's word.
      type: object
      required: [status, revoked_at, revocation_reason, key_revoked, proof]
      properties:
        status: {$ref: StandingStatus}
        revoked_at: &time-or-null {oneOf: [$ref: Time, type: "null"]}
        revocation_reason: {type: [string, "null"]}
        key_revoked: {type: boolean, description: "The key is known to be revoked or replaced, so it is not in force."}
        proof: {$ref: ProofFile}
        revocation_proof: {$ref: ProofFile}
    Revocation:
      type: object
      required: [reason]
      properties:
        reason: {$ref: Reason, description: "It is public, and stays in the log."}
        only: {type: boolean, description: "Leave the agent as it is. Otherwise an admin's revocation suspends it until an `agent.clear`."}

    RecordSubmission:
      type: object
      required: [bundle]
      properties:
        bundle: {type: string, format: binary, description: A zip of up to 16 MiB from `GET /v1/bundle`.}
        agent_id: {$ref: Agent, description: Whom the record is about. It is needed for a run with several agents.}
        product_name: {$ref: Id}
        product_version: {$ref: Id}
        vendor: {$ref: Id}
    AttestationRequest:
      type: object
      required: [agent_id]
      properties:
        agent_id: {$ref: Agent}
    BundleKind: {type: string, enum: [action, run, agent]}
    Cosigning:
      type: object
      required: [name, time]
      properties:
        name: {type: string, description: The witness's name in the register's policy.}
        time: {$ref: Time}
    TimeSourceStatus: {type: string, enum: ["off", unavailable, obtained]}
    TimeEvidence:
      type: object
      required: [beacon, timestamp_authority]
      properties:
        beacon: {$ref: TimeSourceStatus}
        pulse: {type: string, description: The JSON of a NIST pulse.}
        pulse_certificate: {type: string, description: In PEM.}
        timestamp_authority: {$ref: TimeSourceStatus}
        timestamp: {type: string, contentEncoding: base64, description: An RFC 3161 TimeStampResp.}
    ProofRecord:
      description: The register has verified a bundle about an agent's key. It does not say that the history is good.
      allOf:
        - $ref: Standing
        - type: object
          required: [
            proof_record_id, proofregister_uri, register, register_authority, agent_id, key, origin, tree_size, root_hash,
            checkpoint, witnesses, evidence_time, bundle_kind, bundle_hash, evidence_hash, product_name, product_version, vendor,
            submitted_at, anchor_timestamp, nist_pulse_index, nist_output_value, not_before, not_after, time, pes_score,
            proofstamp_id]
          properties:
            proof_record_id: {$ref: Serial}
            proofregister_uri: {type: string}
            register: {$ref: Origin, description: The ledger that keeps the record.}
            register_authority: {$ref: Key}
            agent_id: {$ref: Agent}
            key: {$ref: Key}
            origin: {$ref: Origin, description: "The agent's ledger, whose tree `checkpoint` signs."}
            tree_size: {$ref: Count}
            root_hash: {$ref: Digest}
            checkpoint: {$ref: Checkpoint}
            witnesses: {type: array, description: The cosignatures that the register has verified., items: {$ref: Cosigning}}
            evidence_time: {$ref: Time, description: How recent the evidence is shown to be. It can be anchored long after.}
            bundle_kind: {$ref: BundleKind}
            from: {$ref: Time}
            to: {$ref: Time}
            bundle_hash: {$ref: Digest, description: Of its `packet.json`.}
            evidence_hash: {$ref: Digest, description: Of its `evidence.jsonl`.}
            product_name: &word {type: [string, "null"], description: The submitter's word.}
            product_version: *word
            vendor: *word
            submitted_at: {$ref: Time}
            anchor_timestamp: {$ref: Time}
            nist_pulse_index: {type: [integer, "null"], format: int64}
            nist_output_value: {type: [string, "null"]}
            not_before: {<<: *time-or-null, description: The pulse shows that the record was made no earlier.}
            not_after: {<<: *time-or-null, description: The timestamp shows that the bundle existed by then.}
            time: {$ref: TimeEvidence}
            pes_score: {type: [number, "null"], description: Always null.}
            proofstamp_id: {type: [string, "null"], description: "The operator's stamp for the key, if one is in force."}
    AnchoredRecord:
      allOf:
        - $ref: ProofRecord
        - type: object
          required: [created]
          properties:
            created: {type: boolean}
    RecordVerdict:
      allOf:
        - $ref: ProofRecord
        - type: object
          required: [valid]
          properties:
            valid: {type: boolean}
            reason: {type: string, description: Why it is not valid.}
    RecordPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: ProofRecord}}
        next_cursor: {$ref: Cursor}
