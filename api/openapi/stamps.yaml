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
      refusals: [unknown_agent, key_revoked, invalid_transition]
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

components:
  parameters:
    stamp_id: {name: id, in: path, schema: {$ref: Serial}, example: PS-2027-00001}

  schemas:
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
