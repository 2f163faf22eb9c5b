paths:
  /v1/actions/{id}/state:
    get:
      operationId: getStory
      summary: What became of an action
      security: [token: [read]]
      parameters: [action_id, as_of, proofs, witnessed, content, limit]
      responses:
        "200": {description: "The action, and all that acts on it.", json: Story}
      refusals: [not_found]
  /v1/actions/{id}/lineage:
    get:
      operationId: getLineage
      summary: What an action rests on
      <<: &walk
        security: [token: [read]]
        parameters: [action_id, as_of, proofs, witnessed, content, limit, cursor, depth]
        responses:
          "200": {description: "Actions in order of depth, from the action itself.", json: Walk}
        refusals: [not_found]
  /v1/actions/{id}/impact:
    get:
      operationId: getImpact
      summary: What rests on an action
      description: It does not go into an action that only challenges, revises or erases the one before.
      <<: *walk
  /v1/agents/{id}/inbox:
    get:
      operationId: getInbox
      summary: What is waiting for an agent
      security: [token: [read]]
      parameters: [agent_in_path, as_of, proofs, witnessed, content, limit]
      responses:
        "200": {description: Its inbox., json: Inbox}
  /v1/runs:
    get:
      operationId: listRuns
      summary: List the runs
      description: "`from` and `to` go by a run's first action."
      security: [token: [read]]
      parameters: [from, to, as_of, limit, cursor, newest, closer]
      responses:
        "200": {description: A page of runs., json: RunPage}
  /v1/runs/{id}:
    get:
      operationId: getTimeline
      summary: What happened in a run
      security: [token: [read]]
      parameters: [{name: id, in: path, schema: {$ref: Id}, example: release-7}, as_of, proofs, witnessed, content, limit, cursor, closer]
      responses:
        "200": {description: "Its summary, and a page of its actions.", json: Timeline}
      refusals: [not_found]
  /v1/report:
    get:
      operationId: getReport
      summary: What went wrong
      description: A run or an agent that the log does not know is refused, so that a mistyped gate does not pass.
      security: [token: [read]]
      parameters: [
        run, {name: agent, description: "Of this agent's actions, tasks and keys.", schema: {$ref: Agent}},
        {name: kind, description: Only this kind., schema: {$ref: ExceptionKind}}, from, to, as_of, limit, cursor,
        closer, content]
      responses:
        "200": {description: A page of exceptions., json: Report}
      refusals: [not_found]

components:
  parameters:
    closer:
      description: Agents or keys, with commas between, that may close a run as succeeded besides its first author.
      schema: {type: string, minLength: 1}
    depth:
      description: Go at most this many references far.
      schema: {type: integer, minimum: 1}

  schemas:
    Story:
      description: A page in it that has a `next_cursor` goes on at `GET /v1/actions`, with its filter and the same `as_of`.
      allOf:
        - $ref: Found
        - type: object
          required: [revisions, challenges, responses, delegations]
          properties:
            revisions: {$ref: Page, description: An assertion's whole chain (`chain=ID`).}
            challenges: {$ref: Page, description: The challenges to it (`about=ID&type=CHALLENGE`).}
            responses: {$ref: Page, description: All that acts on it (`about=ID`).}
            delegations: {$ref: Page, description: "Those above a DELEGATE, from the first down."}
    Inbox:
      description: A page in it that has a `next_cursor` goes on at `GET /v1/actions`, with its filter and the same `as_of`.
      type: object
      required: [owes, challenges, reviews]
      properties:
        owes: {$ref: Page, description: Its open tasks (`performer=AGENT&status=open`).}
        challenges: {$ref: Page, description: The open challenges to its actions (`accused=AGENT&status=open`).}
        reviews: {$ref: Page, description: The tasks that wait for its review (`orderer=AGENT&unreviewed=true`).}
    WalkItem:
      allOf:
        - $ref: Item
        - type: object
          required: [depth]
          properties:
            depth: {$ref: Count, description: The references on a shortest way from the start.}
            via: {$ref: Id, description: The action before this one on that way.}
    Walk:
      allOf:
        - $ref: Paging
        - type: object
          required: [items, deeper]
          properties:
            items: {type: array, items: {$ref: WalkItem}}
            deeper: {type: boolean, description: "On the last page, that more lies beyond `depth`."}

    Closing:
      description: A `run.close`. Anyone may make one.
      type: object
      required: [action_id, agent_id, outcome, counts]
      properties:
        action_id: {$ref: Id}
        agent_id: {$ref: Agent}
        outcome: {type: string, enum: [succeeded, failed]}
        counts: {type: boolean, description: "A failure always counts. A success counts from the run's first author or a `closer`, unless a stolen key signed it."}
    Run:
      type: object
      required: [run_id, agents, actions, by_type, first, last, open_tasks, open_challenges, outcome, closings]
      properties:
        run_id: {$ref: Id}
        agents: {type: array, description: In the order of their first actions., items: {$ref: Agent}}
        actions: {$ref: Count}
        by_type: {type: object, propertyNames: {$ref: ActionType}, additionalProperties: {$ref: Count}}
        first: {$ref: Time}
        last: {$ref: Time}
        open_tasks: {$ref: Count}
        open_challenges: {$ref: Count, description: "Those in the run and those to its actions, whichever run they name."}
        outcome:
          type: string
          description: Failed if anyone has closed it so. Otherwise it has succeeded if a closing that counts follows its last work.
          enum: [succeeded, failed, unfinished]
        closings: {type: array, items: {$ref: Closing}}
    RunPage:
      allOf:
        - $ref: Paging
        - type: object
          required: [items]
          properties:
            items: {type: array, items: {$ref: Run}}
    RunItem:
      allOf:
        - $ref: Item
        - type: object
          required: [covered]
          properties:
            covered: {type: boolean, description: "It is a closing of the run, or in the lineage of one."}
    Timeline:
      allOf:
        - $ref: Paging
        - type: object
          required: [run, uncovered, items]
          properties:
            run: {$ref: Run}
            uncovered: {$ref: Count, description: How many of the run's actions no closing covers.}
            items: {type: array, items: {$ref: RunItem}}

    ExceptionKind:
      type: string
      enum: [
        challenge, overdue_task, late_task, failed_task, rejected_task, task_left_open, work_after_cancel, failed_run, unfinished_run,
        closed_by_other, operator_override, reported_agent, delayed_action, key_recovery, tainted, stolen_key, ledger_on_hold]
    Cause:
      description: The action in doubt that a tainted one rests on.
      type: object
      required: [why, action_id, index, agent_id]
      properties:
        why: {$ref: Taint}
        action_id: {$ref: Id}
        index: {$ref: Index}
        agent_id: {$ref: Agent}
        run_id: {$ref: Id}
        tool: {type: string}
        text: {type: string}
    ReportItem:
      description: An exception, and the action that it concerns.
      type: object
      required: [kind, action_id, index, agent_id, cites, detail]
      properties:
        kind: {$ref: ExceptionKind}
        action_id: {$ref: Id}
        index: {$ref: Index}
        agent_id: {$ref: Agent}
        run_id: {$ref: Id}
        status: {$ref: Status}
        cites: {type: array, description: The other actions that make it an exception., items: {$ref: Id}}
        detail: {type: string}
        tool: {type: string, description: "The tool that the action, or a challenge's target, calls or reports on."}
        text: {type: string, description: "The start of that action's text, or of a call's arguments. It takes the scope `content`."}
        error: {type: string, description: "The start of a challenge's text, or of the reason for a failure, rejection or override. It takes the scope `content`."}
        recovered_by: {$ref: Id, description: A later try at a failed task that was fulfilled. A row that has it should not fail a gate.}
        cause: {$ref: Cause}
    Report:
      allOf:
        - $ref: Paging
        - type: object
          required: [items]
          properties:
            items: {type: array, items: {$ref: ReportItem}}
