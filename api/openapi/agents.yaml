paths:
  /v1/agents:
    get:
      operationId: listAgents
      summary: List the named agents
      security: [token: [read]]
      parameters: [as_of, limit, cursor]
      responses:
        "200": {description: A page of names with their keys., json: AgentPage}
  /v1/agents/{id}:
    get:
      operationId: getAgent
      summary: Get an agent's keys
      security: [token: [read]]
      parameters: [agent_in_path, as_of]
      responses:
        "200": {description: Its keys., json: AgentKeys}
      refusals: [not_found]
  /api/invitations:
    post:
      operationId: inviteAgent
      summary: Invite an agent to register a name
      security: [token: [admin]]
      requestBody: {json: InvitationRequest}
      responses:
        "201": {description: "The invitation. It ends with this token, when it is revoked by its id, or once the name is taken.", json: Invitation}
      refusals: [id_conflict]
  /api/challenge:
    get:
      operationId: getChallenge
      summary: Get a nonce to sign
      security: []
      parameters: [{name: agent_id, required: true, description: It need not be registered yet., schema: {$ref: Name}, example: coder}]
      responses:
        "200": {description: "A nonce that is good for that name, once, for 300 seconds.", json: Challenge}
  /api/register:
    post:
      operationId: registerAgent
      summary: Bind a new name to a key
      description: It takes an invitation in the body, or else an admin's token.
      security: [{}, token: [admin]]
      requestBody: {json: Registration}
      responses:
        "201": {description: "The `key.bind` statement, and a token.", json: Registered}
      refusals: [invalid_action, id_conflict, bad_challenge, bad_signature, key_revoked, invalid_transition, not_permitted]
  /api/heartbeat:
    post:
      operationId: sendHeartbeat
      summary: Show that a registered agent holds its key now
      security: [token: [append]]
      requestBody: {json: ChallengeAnswer}
      responses:
        "201": {description: The `agent.alive` statement., json: Stated}
      refusals: [bad_challenge, bad_signature, unknown_agent, key_revoked, invalid_transition]

components:
  parameters:
    agent_in_path: {name: id, in: path, schema: {$ref: Agent}, example: coder}

  schemas:
    BoundKey:
      type: object
      required: [key]
      properties:
        key: {$ref: Key}
        name: {$ref: Name}
        bound_by: {$ref: Id, description: The statement that gave it to the name.}
        index: {$ref: Index}
        recovery: {type: boolean, description: The authority bound it in place of an earlier key.}
        revoked_by: {$ref: Id}
        stolen_since: {$ref: Time}
    AgentKeys:
      type: object
      required: [agent_id, active, keys]
      properties:
        agent_id: {$ref: Agent}
        active: {type: boolean, description: The last of its keys may sign.}
        keys: {type: array, description: Oldest first. A did:key has one., items: {$ref: BoundKey}}
    AgentPage:
      allOf:
        - $ref: Paging
        - type: object
          required: [items]
          properties:
            items: {type: array, items: {$ref: AgentKeys}}

    InvitationRequest:
      type: object
      required: [agent_id]
      properties:
        agent_id: {$ref: Name}
        valid_seconds: {type: integer, minimum: 0, maximum: 7776000, description: A week by default.}
    Invitation:
      allOf:
        - $ref: InvitationRequest
        - type: object
          required: [id, invitation, expires_at]
          properties:
            id: {type: string}
            invitation: {type: string}
            expires_at: {$ref: Time}
    Challenge:
      type: object
      required: [nonce, expires_at]
      properties:
        nonce: {type: string, description: Sign it only if it begins with the origin that you expect and a space.}
        expires_at: {$ref: Time}
    ChallengeAnswer:
      type: object
      required: [agent_id, nonce, signature]
      properties:
        agent_id: {$ref: Name}
        nonce: {type: string}
        signature: {$ref: Signature, description: Over `challenge:` and the whole nonce.}
    PublicKey: {type: string, description: "A did:key, or the key or its SPKI DER in hex or base64."}
    Registration:
      allOf:
        - $ref: ChallengeAnswer
        - type: object
          required: [public_key, possession]
          properties:
            public_key: {$ref: PublicKey}
            possession:
              $ref: Possession
              description: Over `pocc-key/v1`, the origin, the name and the did:key, joined by newlines.
            invitation: {type: string}
    Registered:
      allOf:
        - $ref: Stated
        - type: object
          required: [agent_id, key, token]
          properties:
            agent_id: {$ref: Name}
            key: {$ref: Key}
            token: {type: string, description: It may append for this agent alone.}
