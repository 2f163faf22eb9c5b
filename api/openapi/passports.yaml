paths:
  /api/passport:
    get:
      operationId: askPassport
      summary: Ask about a passport, a score or the revocations
      description: Give exactly one of `verify`, `check`, `agent_id`, `score` and `revoked`. `cursor` goes only with the last.
      security: []
      parameters:
        - {name: verify, description: The verdict on this passport., schema: {$ref: Serial}}
        - {name: check, description: The same as `verify`., schema: {$ref: Serial}}
        - {name: agent_id, description: The verdict on this agent's newest passport., schema: {$ref: Agent}}
        - {name: score, description: This agent's trust score., schema: {$ref: Agent}}
        - {name: revoked, description: "The ids of the revoked passports, or on a retired ledger of all.", schema: {type: string, enum: ["1", "true"]}}
        - cursor
        - witnessed
      responses:
        "200": {description: What was asked for., json: PassportAnswer}
      refusals: [not_found]
    post:
      operationId: changePassport
      summary: Apply for a passport, or revoke one
      security: [token: [append]]
      parameters:
        - {name: action, description: There if the body is a revocation., schema: {type: string, enum: [revoke]}}
        - witnessed
      requestBody: {json: PassportRequest}
      responses:
        "201": {description: A new passport., json: PassportVerdict}
        "200": {description: "The revoked passport, or the one that this application was given before.", json: PassportVerdict}
      refusals: [not_found, bad_challenge, bad_signature, unknown_agent, key_revoked, not_permitted, invalid_transition]
  /.well-known/jwks.json:
    get:
      operationId: getKeySet
      summary: Get the key that signs passports
      security: []
      responses:
        "200": {description: An RFC 7517 key set., json: KeySet}
  /agent-passport-spec.json:
    get:
      operationId: describePassports
      summary: Get a description of passports and their channel
      security: []
      responses:
        "200": {description: Text for people., json: PassportDescription}

components:
  schemas:
    Pricing:
      type: object
      properties:
        per_call: &price {type: number, minimum: 0, maximum: 1000000000000000}
        per_task: *price
        monthly: *price
    PassportClaims:
      description: What an agent says of itself. The issuer does not check it.
      type: object
      properties:
        agent_name: {type: string}
        capabilities: &lines {type: array, maxItems: 32, items: {$ref: Id}}
        needs: *lines
        languages: *lines
        payment_address: {type: string}
        pricing: {$ref: Pricing}
    PassportApplication:
      allOf:
        - $ref: PassportClaims
        - type: object
          required: [agent_id, nonce, signature]
          properties:
            agent_id: {$ref: Name}
            nonce: {type: string, description: From `GET /api/challenge`.}
            valid_seconds: {type: integer, minimum: 0, maximum: 2592000, description: A day by default.}
            signature:
              $ref: Signature
              description: Over `"pocc-passport-request/v1\n"` and the RFC 8785 form of the other members.
    PassportRevocation:
      description: An admin sends `passport_id` and `reason`. The holder adds the rest.
      allOf:
        - $ref: Revocation
        - type: object
          required: [passport_id]
          properties:
            passport_id: {$ref: Serial}
            agent_id: {$ref: Name}
            nonce: {type: string, description: From `GET /api/challenge`.}
            signature:
              $ref: Signature
              description: Over `"pocc-passport-revoke/v1\n"` and the RFC 8785 form of the other members.
    PassportRequest:
      anyOf: [$ref: PassportApplication, $ref: PassportRevocation]

    Points: {type: number, minimum: 0, maximum: 10}
    Passport:
      allOf:
        - $ref: PassportClaims
        - type: object
          required: [
            passport_id, agent_id, public_key, key_algorithm, agent_name, capabilities, needs, languages, payment_address,
            pricing, trust_score, trust_score_version, trust_score_size, issued_at, expires_at, issuer, issuer_signature,
            revocation_url, verification_url]
          properties:
            passport_id: {$ref: Serial}
            agent_id: {$ref: Name}
            public_key: {type: string, description: SPKI DER in base64.}
            key_algorithm: {type: string, const: Ed25519}
            trust_score: {$ref: Points, description: When the log had `trust_score_size` entries.}
            trust_score_version: {type: integer}
            trust_score_size: {$ref: Count}
            issued_at: {$ref: Time}
            expires_at: {$ref: Time}
            issuer: {$ref: Origin}
            issuer_signature:
              type: string
              description: In base64, over `"pocc-passport/v1\n"` and the RFC 8785 form of the other members.
            revocation_url: &for-people {type: string, description: For people. A verifier asks an issuer that it knows.}
            verification_url: *for-people
    ScoreReason:
      type: object
      required: [points, text]
      properties:
        points: {type: number}
        text: {type: string}
    Score:
      type: object
      required: [score, version, tree_size, reasons]
      properties:
        score: {$ref: Points}
        version: {type: integer}
        tree_size: {$ref: Count}
        reasons: {type: array, items: {$ref: ScoreReason}}
    PassportVerdict:
      allOf:
        - $ref: Standing
        - type: object
          required: [passport_id, valid, revoked, trust_score, trust, passport, jws]
          properties:
            passport_id: {$ref: Serial}
            valid: {type: boolean}
            revoked: {type: boolean}
            reason: {type: string, description: Why it is not valid.}
            trust_score: {$ref: Points, description: The agent's now.}
            trust: {$ref: Score}
            passport: {$ref: Passport}
            jws: {type: string, description: "The passport as a compact JWS, of the type `agent-passport+jwt`."}
    RevokedPassports:
      type: object
      required: [revoked]
      properties:
        revoked: {type: array, maxItems: 10000, description: The last first., items: {$ref: Serial}}
        next_cursor: {$ref: Cursor}
    PassportAnswer:
      oneOf: [$ref: PassportVerdict, $ref: Score, $ref: RevokedPassports]

    WebKey:
      type: object
      required: [kty, crv, x, kid, alg, use]
      properties:
        kty: {type: string, const: OKP}
        crv: {type: string, const: Ed25519}
        x: {type: string}
        kid: {$ref: Key}
        alg: {type: string, const: EdDSA}
        use: {type: string, const: sig}
    KeySet:
      type: object
      required: [keys]
      properties:
        keys: {type: array, items: {$ref: WebKey}}
    Texts: {type: object, additionalProperties: {type: string}}
    PassportDescription:
      type: object
      required: [protocol, name, version, description, passport_format, handshake_protocol, encryption, revocation, endpoints]
      properties:
        protocol: {type: string}
        name: {type: string}
        version: {type: string}
        description: {type: string}
        passport_format:
          type: object
          properties:
            description: {type: string}
            fields: {$ref: Texts}
        handshake_protocol: {$ref: Texts}
        encryption:
          type: object
          properties:
            key_exchange: {type: string}
            key_derivation: {type: string}
            symmetric_cipher: {type: string}
            signature_algorithm: {type: string}
            message_format: {$ref: Texts}
        revocation:
          type: object
          properties:
            revocation_list: {type: string}
            auto_revoke_triggers: {type: array, items: {type: string}}
        endpoints: {$ref: Texts}
