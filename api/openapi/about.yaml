paths:
  /v1/ledger:
    get:
      operationId: getLedger
      summary: Get the ledger's name, keys, time and limits
      security: []
      responses:
        "200": {description: The server's word. A verifier takes the log's key from a trust policy instead., json: Ledger}
  /healthz:
    get:
      operationId: getHealth
      summary: Ask whether the server should be left running
      security: []
      responses:
        "200": {description: "It should: no write has failed. It may be on hold.", json: Health}
  /readyz:
    get:
      operationId: getReadiness
      summary: Ask whether the ledger takes appends
      security: []
      responses:
        "200": {description: It does., json: Health}
  /metrics:
    get:
      operationId: getMetrics
      summary: Get the server's metrics
      security: [token: [metrics]]
      responses:
        "200":
          description: In the text format of Prometheus.
          content: {text/plain: {schema: {type: string}}}
  /v1/clock:
    post:
      operationId: confirmClock
      summary: Confirm the ledger's clock after a long gap or a jump
      security: [token: [admin]]
      requestBody: {json: Clock}
      responses:
        "200": {description: The two clocks agree. This is the ledger's., json: Clock}
      refusals: [timestamp_skew]
  /v1/backups:
    post:
      operationId: reportBackup
      summary: Say that a backup has just ended a pass
      description: |
        It sets the metric `pocc_backup_finished_timestamp_seconds`. `poccd backup` sends it with the token that the
        server keeps for it in the data folder.
      security: [token: [admin]]
      responses:
        "200": {description: The metric is set. This is the ledger's time., json: Clock}
  /v1/openapi.json:
    get:
      operationId: getOpenAPI
      summary: Get this document
      security: []
      responses:
        "200":
          description: An OpenAPI 3.1 document.
          content: {application/json: &any {schema: {type: object, additionalProperties: true}}}
  /v1/schemas/:
    get:
      operationId: listSchemas
      summary: List the JSON Schemas by which actions are checked
      security: []
      responses:
        "200": {description: Their file names., json: SchemaList}
  /v1/schemas/{file}:
    get:
      operationId: getSchema
      summary: Get a JSON Schema
      security: []
      parameters: [{name: file, in: path, schema: {type: string}, example: action.json}]
      responses:
        "200":
          description: A schema of draft 2020-12.
          content: {application/schema+json: *any}
      refusals: [not_found]
  /:
    get:
      operationId: getRoot
      <<: &redirect
        summary: Go to the explorer
        security: []
        responses:
          "302":
            description: It is at `explorer/`.
            headers:
              Location: {required: true, schema: {type: string}}
            content: {text/plain: &text {schema: {type: string}}}
  /explorer:
    get:
      operationId: openExplorer
      <<: *redirect
  /explorer/{file}:
    get:
      operationId: getExplorerFile
      summary: Get a file of the explorer
      description: For browsers. The name may hold a `/`, and an empty one is `index.html`.
      security: []
      parameters: [{name: file, in: path, schema: {type: string}, example: index.html}]
      responses:
        "200":
          description: The file.
          content: {text/html: *text, text/css: *text, text/javascript: *text, image/svg+xml: *text}
      refusals: [not_found]

components:
  schemas:
    Limits:
      description: The sizes past which a request is refused.
      type: object
      required: [action_bytes, nesting, dependencies, batch_actions, request_bytes, page_items, content_bytes]
      properties:
        action_bytes: {$ref: Count, description: In canonical form.}
        nesting: {$ref: Count, description: Counting the action.}
        dependencies: {$ref: Count}
        batch_actions: {$ref: Count}
        request_bytes: {$ref: Count}
        page_items: {$ref: Count}
        content_bytes: {$ref: Count}
    Ledger:
      type: object
      required: [origin, log_key, authority, max_skew_seconds, time, limits]
      properties:
        origin: {$ref: Origin, description: "The ledger's name, which every action's signature covers."}
        log_key: {type: string, description: The verifier key of its checkpoints (C2SP signed-note).}
        authority: {$ref: Key, description: The key of the operator's statements.}
        max_skew_seconds: {$ref: Count, description: How far an action's timestamp may be from `time`.}
        time: {$ref: Time}
        limits: {$ref: Limits}
        on_hold: {type: boolean, description: True if the log may have later entries than this ledger shows.}
    Clock:
      type: object
      required: [time]
      properties:
        time: {type: string, format: date-time}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, const: ok}
    SchemaList:
      type: object
      required: [schemas]
      properties:
        schemas: {type: array, items: {type: string}}
