package schema

// An object is a decoded JSON object. Its getters give the zero value for a
// member that is absent or of another type, which validation has ruled out for
// every member that the rules read.
type object map[string]any

func (o object) text(name string) string {
	text, _ := o[name].(string)
	return text
}

func (o object) count(name string) uint64 {
	number, _ := o[name].(float64)
	return uint64(max(number, 0))
}

func (o object) object(name string) object {
	members, _ := o[name].(map[string]any)
	return members
}

// action reads the members off the tree that validation needed anyway, which
// costs a tenth of decoding the bytes again.
func (o object) action() Action {
	a := Action{
		ID: o.text("action_id"), Type: Type(o.text("action_type")), Agent: o.text("agent_id"), Timestamp: o.text("timestamp"),
		RunID: o.text("run_id"), LogBy: o.text("log_by"), Salted: o["salted"] == true, AgentLabel: o.text("agent_label"),
		TraceID: o.text("trace_id"), SpanID: o.text("span_id"), Metadata: o.object("metadata"), Extensions: o.object("extensions"),
	}
	switch a.Type {
	case Assert:
		a.ContentHash, a.Statement = o.text("content_hash"), o.object("statement").statement()
	case Challenge:
		a.TargetID, a.ReasonHash, a.ChallengerID = o.text("target_action_id"), o.text("reason_hash"), o.text("challenger_id")
	case Revise:
		a.OriginalID, a.NewContentHash = o.text("original_action_id"), o.text("new_content_hash")
	case Commit:
		a.CommitmentHash, a.Conditions = o.text("commitment_hash"), o["conditions"]
		a.Deadline, a.BeneficiaryID = o.text("deadline"), o.text("beneficiary_id")
	case Delegate:
		a.DelegateID, a.TaskHash, a.Scope = o.text("delegate_id"), o.text("task_hash"), o.object("scope")
		a.Deadline, a.ParentID = o.text("deadline"), o.text("parent_delegation_id")
	case Fulfill:
		a.CommitmentID, a.EvidenceHash = o.text("commitment_id"), o.text("evidence_hash")
	case Reason:
		a.ReasoningHash, a.PoC = o.text("reasoning_hash"), o.object("poc")
	}
	if ids, ok := o["dependencies"].([]any); ok {
		a.Dependencies = make([]string, len(ids))
		for i, id := range ids {
			a.Dependencies[i], _ = id.(string)
		}
	}
	if pins := o.object("pins"); pins != nil {
		a.Pins = make(map[string]string, len(pins))
		for id := range pins {
			a.Pins[id] = pins.text(id)
		}
	}
	if source := o.object("source"); source != nil {
		a.Source = &Source{Kind: source.text("kind"), Name: source.text("name")}
	}
	return a
}

// statement reads the members that the statement's type defines. Any others
// are signed, but mean nothing.
func (o object) statement() *Statement {
	if o == nil {
		return nil
	}
	s := &Statement{
		Type: StatementType(o.text("type")), ReasonHash: o.text("reason_hash"),
		TaskID: o.text("task_id"), TargetID: o.text("target_action_id"), ChallengeID: o.text("challenge_id"),
	}
	switch s.Type {
	case LedgerGenesis:
		s.Origin, s.LogKey = o.text("origin"), o.text("log_key")
		s.Rules, s.MaxSkewSeconds = o.count("rules"), o.count("max_skew_seconds")
	case LedgerRules:
		s.Rules = o.count("rules")
	case LedgerRetire:
		s.Successor = o.text("successor")
	case KeyBind:
		s.Name, s.Key, s.Possession = o.text("name"), o.text("key"), o.text("possession")
	case KeyRotate:
		s.Key, s.Possession = o.text("key"), o.text("possession")
	case KeyRevoke:
		s.Key, s.StolenSince = o.text("key"), o.text("stolen_since")
	case ContentErase:
		s.RunID, s.Agent, s.Before = o.text("run_id"), o.text("agent_id"), o.text("before")
	case ChallengeResolve, TaskClose, RunClose:
		s.Outcome = Outcome(o.text("outcome"))
	case TaskReview:
		s.Verdict = Outcome(o.text("verdict"))
	case HandshakeResult:
		s.Outcome, s.Tier, s.Key = Outcome(o.text("outcome")), o.text("tier"), o.text("key")
	case AgentReport, DetectorAppoint, DetectorDismiss:
		s.Agent, s.Category = o.text("agent_id"), Outcome(o.text("category"))
	case AgentClear:
		s.Agent = o.text("agent_id")
	case AgentAlive:
		s.Agent, s.Key = o.text("agent_id"), o.text("key")
	case AgentProfile:
		s.Body = o["body"]
	case ReceiptIssue:
		s.ConfirmedBy, s.Karma = Outcome(o.text("confirmed_by")), new(o.count("karma"))
	}
	if series := s.Type.Series(); series != nil && s.Type == series.Issue {
		s.Serial, s.Agent, s.Key, s.Body = o.text("serial"), o.text("agent_id"), o.text("key"), o["body"]
	} else if series != nil {
		s.Serial, s.Reason = o.text("serial"), o.text("reason")
	}
	return s
}
