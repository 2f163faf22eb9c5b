package schema

import (
	"time"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/problem"
)

// BoardExtension is the member of extensions that puts an offer on the task board, and in
// which a review awards karma.
const BoardExtension = "io.github.pocc-ledger.board"

// A Posting is what the owner of a task on the board signs before any work is done.
type Posting struct {
	Title string `json:"title"`
	Nonce string `json:"nonce"`
	// Karma is the most that the work can earn: 3 if it is nil.
	Karma *uint64 `json:"karma,omitzero"`
	// GraceSeconds is how long a delivery to the operator waits before a rule may confirm
	// it: 300 if it is 0.
	GraceSeconds uint64         `json:"grace_seconds,omitzero"`
	Payment      map[string]any `json:"payment,omitzero"`
	// Public lets anyone read the receipt. Otherwise it is for the parties and the ledger's readers.
	Public bool `json:"public,omitzero"`
}

// MaxKarma returns the most that the work can earn.
func (p Posting) MaxKarma() uint64 {
	if p.Karma == nil {
		return 3
	}
	return *p.Karma
}

// Grace returns how long a delivery waits before a rule may confirm it.
func (p Posting) Grace() time.Duration {
	if p.GraceSeconds == 0 {
		return 5 * time.Minute
	}
	return time.Duration(p.GraceSeconds) * time.Second
}

// Check says why an offer with this posting would not be on the board.
func (p Posting) Check() error {
	var decoded any
	raw, err := json.Marshal(p)
	if err == nil {
		err = json.Unmarshal(raw, &decoded)
	}
	if err != nil {
		return problem.New(problem.BadRequest, "the posting cannot be written as JSON: %v", err)
	}
	if err := schemas().posting.Validate(decoded); err != nil {
		refusal := schemas().explain(err, Delegate)
		if refusal.Field != "/title" && refusal.Field != "/nonce" && refusal.Field != "/karma" && refusal.Field != "/grace_seconds" {
			refusal.Field, refusal.Detail = "/payment", "payment must be "+schemas().posting.Properties["payment"].Description
		}
		return problem.At(refusal.Field, problem.BadRequest, "%s", refusal.Detail)
	}
	return nil
}

func (s *Signed) board() object {
	if s.hasBoard {
		s, _ = parse(s.canonical) // it has been parsed before
	}
	return object(s.Extensions).object(BoardExtension)
}

// Posting returns the posting of an offer that is on the board. The rules do not judge
// extensions, so an offer whose posting is misshapen is logged, but stays off the board.
func (s *Signed) Posting() (p Posting, ok bool) {
	members := s.board()
	if s.DelegateID != Offer || members == nil || schemas().posting.Validate(map[string]any(members)) != nil {
		return p, false
	}
	p = Posting{Title: members.text("title"), Nonce: members.text("nonce"), GraceSeconds: members.count("grace_seconds"), Payment: members.object("payment")}
	p.Public = members["public"] == true // no other value may take an offer off the board
	if _, given := members["karma"]; given {
		p.Karma = new(members.count("karma"))
	}
	return p, true
}

// Award returns the karma that a review gives: what it says, up to what was offered.
func (s *Signed) Award(p Posting) uint64 {
	members := s.board()
	if _, given := members["karma"].(float64); given {
		return min(members.count("karma"), p.MaxKarma())
	}
	return p.MaxKarma()
}
