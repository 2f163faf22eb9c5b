paths:
  /api/v1/stamps:
    post:
      operationId: issueStamp
      summary: Vouch for an agent's key
      security: [token: [admin]]
      parameters: [witnessed]
      requestBody: {json: StampRequest}
      responses:
        "201": {description: A new stamp., json: Stamp}
        "200": {description: The stamp that this `request_id` was given before., json: Stamp}
      refusals: [unknown_agent, key_revoked, not_permitted, invalid_transition]
  /api/v1/stamps/{id}:
    get:
      operationId: getStamp
      summary: Get a stamp
      security: []
      parameters: [stamp_id, witnessed]
      responses:
        "200": {description: The stamp., json: Stamp}
      refusals: [not_found]
  /api/v1/stamps/{id}/revoke:
    post:
      operationId: revokeStamp
      summary: Revoke a stamp, for good and in public
      security: [token: [admin]]
      parameters: [stamp_id, witnessed]
      requestBody: {json: Revocation}
      responses:
        "200": {description: The revoked stamp., json: Stamp}
      refusals: [not_found, invalid_transition]
  /api/v1/keys/{key}:
    get:
      operationId: getKeyStatus
      summary: Ask whether a key has been revoked, as a requester does in each handshake
      security: [token: [append]]
      parameters: [{name: key, in: path, schema: {$ref: Key}, example: "did:key:z6MkiTBz1ymuepAQ4HEHYSF1H8quG5GLVVQR3djdX3mDooWp"}]
      responses:
        "200": {description: "The ledger's word, also for a key that it has never seen.", json: KeyStatus}

components:
  parameters:
    stamp_id: {name: id, in: path, schema: {$ref: Serial}, example: PS-2027-00001}

  schemas:
    KeyStatus:
      type: object
      required: [key, key_revoked]
      properties:
        key: {$ref: Key}
        key_revoked: {type: boolean, description: "It has been revoked or replaced, or a stolen key has rotated to it."}
        agent_id: {$ref: Name, description: The name to which it was bound.}
    StampRequest:
      type: object
      required: [agent_id, criteria]
      properties:
        agent_id: {$ref: Agent}
        key: {$ref: PublicKey, description: Needed only for a name of another ledger.}
        criteria: {$ref: Id, description: What the operator has checked. It is public and permanent.}
        valid_seconds: {type: integer, minimum: 0, maximum: 94867200, description: 90 days by default.}
        request_id: {type: string, description: It makes the request safe to repeat.}
    Stamp:
      allOf:
        - $ref: Standing
        - type: object
          required: [proofstamp_id, issuer, agent_id, key, criteria, issued_at, expires_at, proofstamp_token]
          properties:
            proofstamp_id: {$ref: Serial}
            issuer: {$ref: Origin}
            agent_id: {$ref: Agent}
            key: {$ref: Key}
            criteria: {type: string}
            issued_at: {$ref: Time}
            expires_at: {$ref: Time}
            proofstamp_token: {type: string, pattern: "^[0-9a-f]+$", description: What the agent presents in a handshake.}
