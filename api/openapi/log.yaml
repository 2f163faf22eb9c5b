paths:
  /checkpoint:
    get:
      operationId: getCheckpoint
      summary: Get the signed tree head
      security: []
      parameters: [witnessed]
      responses:
        "200":
          description: The newest checkpoint.
          content: {text/plain: {schema: {$ref: Checkpoint}}}
  /v1/checkpoints:
    post:
      operationId: showCheckpoint
      summary: Show the ledger a checkpoint that it has signed
      description: If it does not have that tree, it is an older copy or one of two, and stops signing.
      security: []
      requestBody:
        content: {text/plain: {schema: {$ref: Checkpoint}}}
      responses:
        "200": {description: Whether it has it., json: Shown}
  /v1/actions/{id}/proof:
    get:
      operationId: getProofFile
      summary: Get the proof that an action is in the log
      security: [token: [read]]
      parameters: [action_id, witnessed]
      responses:
        "200":
          description: A file for `poccd verify`.
          content: {text/plain: {schema: {$ref: ProofFile}}}
      refusals: [not_found]
  /v1/proofs/inclusion:
    get:
      operationId: proveInclusion
      summary: Prove that a tree holds an entry
      security: []
      parameters:
        - {name: index, required: true, schema: {$ref: Index}, example: 0}
        - {name: size, required: true, description: The size of the tree., schema: {$ref: Count}, example: 1}
      responses:
        "200": {description: An RFC 6962 inclusion proof., json: Proof}
  /v1/proofs/consistency:
    get:
      operationId: proveConsistency
      summary: Prove that a tree extends an earlier one
      security: []
      parameters:
        - {name: from, required: true, description: The earlier size., schema: {$ref: Count}, example: 1}
        - {name: to, required: true, description: The later size., schema: {$ref: Count}, example: 1}
      responses:
        "200": {description: An RFC 6962 consistency proof., json: Proof}
  /tile/{level}/{tile}:
    get:
      operationId: getHashTile
      summary: Get a tile of hashes (C2SP tlog-tiles)
      security: []
      parameters: [{name: level, in: path, schema: {type: integer, minimum: 0}, example: 0}, tile]
      responses:
        "200":
          description: Up to 256 hashes of 32 bytes. They never change.
          content: &bytes
            application/octet-stream:
              schema: {type: string, format: binary}
      refusals: [not_found]
  /tile/entries/{tile}:
    get:
      operationId: getEntryBundle
      summary: Get a tile of entries (C2SP tlog-tiles)
      security: [token: [read]]
      parameters: [tile]
      responses:
        "200":
          description: Up to 256 entries, each after its length in two big-endian bytes. Gzipped if that is accepted.
          content: *bytes
      refusals: [not_found]
  /v1/bundle:
    get:
      operationId: getBundle
      summary: Get the evidence about an action, a run or an agent
      description: Give exactly one of `action`, `run` and `agent`. `from` and `to` go only with `agent`.
      security: [token: [read]]
      parameters:
        - {name: action, description: This action with its lineage., schema: {$ref: Id}}
        - run
        - agent
        - from
        - to
        - {name: content, description: Add what is stored. It takes the scope `content`., schema: {type: boolean}}
        - witnessed
        - {name: checkpoint, description: An earlier checkpoint of this ledger to use., schema: {$ref: Checkpoint}}
        - name: schema
          description: The bundle's schema, by default the newest. An older record stands for the evidence in an older one.
          schema: {type: string, enum: [pocc-bundle/v1, pocc-bundle/v2]}
      responses:
        "200":
          description: A zip for `poccd verify`.
          content: {application/zip: {schema: {type: string, format: binary}}}
      refusals: [not_found, too_large]
  /v1/witnesses:
    get:
      operationId: listWitnesses
      summary: How the ledger's witnesses are doing
      security: [token: [read]]
      responses:
        "200": {description: The ledger's word on them., json: Witnesses}

components:
  parameters:
    tile:
      in: path
      description: The tile's number, as in `000` or `x001/234`, and for a partial one `.p/` and its width. A `/` may be sent as `%2F`.
      schema: {type: string, pattern: '^(x[0-9]{3}/)*[0-9]{3}(\.p/[0-9]{1,3})?$'}
      example: 000.p/1

  schemas:
    Proof:
      type: object
      required: [hashes]
      properties:
        hashes: {$ref: MerklePath}
    Shown:
      type: object
      required: [known]
      properties:
        known: {type: boolean}
    Witness:
      type: object
      required: [name, failing]
      properties:
        name: {type: string}
        tree_size: {$ref: Count, description: That of its last cosignature since the ledger started.}
        time: {$ref: Time, description: That of the same cosignature.}
        failing: {type: boolean, description: It did not cosign when it was last asked.}
    Witnesses:
      type: object
      required: [quorum, witnessed_size, items]
      properties:
        quorum: {type: boolean, description: The ledger's policy has a quorum.}
        witnessed_size: {$ref: Count, description: The size of the newest tree to have had it.}
        items: {type: array, items: {$ref: Witness}}
