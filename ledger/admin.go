package ledger

import (
	"fmt"
	"strings"

	"github.com/pocc-ledger/pocc/dag"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/schema"
)

// checkTokenMayState refuses what an admin token alone may not have the authority sign: what
// changes the ledger itself for good, and what vouches for checks that only a service makes. The
// rules allow all of it from the authority's key. A new type is refused until it is listed here.
func checkTokenMayState(action *schema.Signed) error {
	if strings.HasPrefix(action.ID, dag.ReservedPrefix) {
		return problem.At("/action_id", problem.Forbidden,
			"ids that begin with %s are those of the ledger's services; choose another, or leave it out",
			dag.ReservedPrefix)
	}
	wayOut := fmt.Sprintf("sign it with the ledger's %s, and append it like any action", AuthorityKeyFile)
	switch action.Statement.Type {
	case schema.KeyBind, schema.KeyRevoke, schema.ContentErase,
		schema.AgentClear, schema.DetectorAppoint, schema.DetectorDismiss,
		schema.RecordRevoke, schema.StampRevoke, schema.PassportRevoke:
		return nil // the operator's daily work
	case schema.Dispute, schema.ChallengeResolve, schema.TaskClaim, schema.TaskClose, schema.TaskReview,
		schema.RunClose, schema.HandshakeResult, schema.AgentReport, schema.AgentProfile:
		return nil // the operator as one of the agents
	case schema.LedgerGenesis, schema.KeyRotate:
		return nil // the rules refuse these, and say why
	case schema.LedgerRetire:
		wayOut = "use `poccd act retire` with the ledger's " + AuthorityKeyFile
	case schema.RecordIssue:
		wayOut = "the register issues a record for a bundle that it has verified, at POST /api/v1/records"
	case schema.StampIssue:
		wayOut = "ask for a stamp at POST /api/v1/stamps"
	case schema.PassportIssue:
		wayOut = "an agent applies for its passport at POST /api/passport"
	case schema.ReceiptIssue:
		wayOut = "the board issues a receipt once the work is confirmed"
	case schema.AgentAlive:
		wayOut = "an agent shows that it is alive at POST /api/heartbeat"
	}
	return problem.At("/statement/type", problem.Forbidden,
		"an admin token is not enough for %s; %s", action.Statement.Type, wayOut)
}
