paths:
  /v1/tokens:
    post:
      operationId: createToken
      summary: Create a token
      security: [token: [admin]]
      requestBody: {json: Grant}
      responses:
        "201": {description: "The token, with its secret this once.", json: NewToken}
    get:
      operationId: listTokens
      summary: List the tokens, sign-in links, sessions and invitations
      security: [token: [admin]]
      responses:
        "200": {description: "All of them, without their secrets.", json: Tokens}
  /v1/tokens/{id}:
    delete:
      operationId: revokeToken
      summary: Revoke a token, link, session or invitation, at once
      description: A token's links, sessions and invitations end with it. The tokens that it made stay valid.
      security: [token: [admin]]
      parameters: [{name: id, in: path, schema: {type: string}, example: 3f2a9c41d07b}]
      responses:
        "200": {description: It is revoked., json: RevokedToken}
      refusals: [not_found]
  /v1/links:
    post:
      operationId: createSignInLink
      summary: Make a link that signs a browser in to the explorer
      security: [token: [admin]]
      responses:
        "201": {description: A link that works once., json: SignInLink}
  /v1/sessions:
    post:
      operationId: signIn
      summary: Trade the code in a sign-in link, or a token that may read, for a session
      security: []
      requestBody: {json: SignInRequest}
      responses:
        "201": {description: "The session, which ends at the latest with the token behind it.", json: Session}
      refusals: [unauthorized, forbidden]
    delete:
      operationId: signOut
      summary: End the session that has this token
      security: [token: [read]]
      responses:
        "200":
          description: It has ended. A token that is no session's stays good.
          content: {application/json: {schema: {type: object, maxProperties: 0}}}

components:
  schemas:
    Scope: {type: string, enum: [append, read, content, metrics, admin]}
    Grant:
      type: object
      required: [name, scopes]
      properties:
        name: {$ref: Id, description: Who holds the token.}
        scopes: {type: array, minItems: 1, items: {$ref: Scope}}
        agents:
          type: array
          description: The only ones for whom it may append. This needs the scope `append`, and not `admin`.
          items: {$ref: Agent}
        rate:
          type: integer
          minimum: 0
          maximum: 1000000
          description: The most requests a second, each action of a batch counting as one. Absent or 0, there is no limit. Not with `admin`.
    Token:
      allOf:
        - $ref: Grant
        - type: object
          required: [id, created_at]
          properties:
            id: {type: string}
            created_at: {$ref: Time}
            created_by: {type: string, description: "The id of the token that made it, or that made its invitation."}
            created_locally: {type: boolean, description: "It was made on the folder or the database. With neither member, its maker is unknown."}
    NewToken:
      allOf:
        - $ref: Token
        - type: object
          required: [token]
          properties:
            token: {type: string, description: The secret to send as a bearer token.}
    Tokens:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: Token}}
        temporary: {type: array, description: Absent if there are none., items: {$ref: TemporaryCredential}}
    TemporaryCredential:
      type: object
      required: [id, kind, created_at, expires_at]
      properties:
        id: {type: string}
        kind: {type: string, enum: [link, session, invitation]}
        agent_id: {$ref: Name, description: The name that an invitation may register.}
        created_at: {$ref: Time}
        expires_at: {$ref: Time}
        created_by: {type: string, description: The id of the token with which it ends. A link that the server printed has none.}
    RevokedToken:
      type: object
      required: [revoked, kind]
      properties:
        revoked: {type: string, description: Its id.}
        kind: {type: string, enum: [token, link, session, invitation]}
        descendants: {type: array, description: "The tokens that came from it, directly or not, and stay valid.", items: {$ref: Token}}
        unknown_maker: {type: array, description: "For an admin's token, the valid ones that may have come from it.", items: {$ref: Token}}
        not_checked: {type: string, description: Why the two lists may lack some tokens.}
    SignInLink:
      type: object
      required: [id, link, expires_at]
      properties:
        id: {type: string}
        link: {type: string, description: Its fragment holds `code` and the log's key.}
        expires_at: {$ref: Time}
    SignInRequest:
      description: It has one of the two.
      type: object
      properties:
        code: {type: string}
        token: {type: string}
    Session:
      type: object
      required: [token, expires_at]
      properties:
        token: {type: string, description: "It has the scope `read`, and `content` unless the token behind it lacks that."}
        expires_at: {$ref: Time}
