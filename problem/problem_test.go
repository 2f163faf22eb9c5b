package problem_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/problem"
)

func TestCodesHaveTheirWireNamesAndStatuses(t *testing.T) {
	for code, want := range map[problem.Code]string{
		problem.TooLarge:          "413 too_large",
		problem.MalformedJSON:     "400 malformed_json",
		problem.InvalidAction:     "400 invalid_action",
		problem.UnknownAgent:      "422 unknown_agent",
		problem.KeyRevoked:        "422 key_revoked",
		problem.BadSignature:      "422 bad_signature",
		problem.IDConflict:        "409 id_conflict",
		problem.TimestampSkew:     "422 timestamp_skew",
		problem.DependencyCycle:   "422 dependency_cycle",
		problem.UnknownReference:  "422 unknown_reference",
		problem.ReferenceMismatch: "422 reference_mismatch",
		problem.TimestampOrder:    "422 timestamp_order",
		problem.InvalidTransition: "422 invalid_transition",
		problem.NotPermitted:      "422 not_permitted",
		problem.AlreadySuperseded: "422 already_superseded",
		problem.AlreadyClosed:     "422 already_closed",
		problem.AlreadyClaimed:    "422 already_claimed",
		problem.BadRequest:        "400 bad_request",
		problem.Unauthorized:      "401 unauthorized",
		problem.Forbidden:         "403 forbidden",
		problem.NotFound:          "404 not_found",
		problem.MethodNotAllowed:  "405 method_not_allowed",
		problem.RateLimited:       "429 rate_limited",
		problem.Internal:          "500 internal",
		problem.Unavailable:       "503 unavailable",
	} {
		if got := fmt.Sprint(code.Status(), " ", code); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAWrappedErrorKeepsItsCodeAndParticulars(t *testing.T) {
	err := fmt.Errorf("recording: %w", problem.At("/commitment_id", problem.AlreadyClosed, "%s is closed", "t1"))
	if !errors.Is(err, problem.AlreadyClosed) || errors.Is(err, problem.AlreadyClaimed) {
		t.Errorf("errors.Is mistakes the code of %v", err)
	}
	if p, ok := errors.AsType[*problem.Error](err); !ok || p.Field != "/commitment_id" || p.Error() != "already_closed: t1 is closed" {
		t.Errorf("errors.As gives %#v", p)
	}
}

func TestWireForm(t *testing.T) {
	for want, refusal := range map[string]*problem.Error{
		`{"code":"bad_request","detail":"parameter \"limit\" must be at most 1000","parameter":"limit"}`: problem.BadParameter("limit", "must be at most %d", 1000),
		`{"code":"id_conflict","detail":"nothing was appended; the action at position 0 was refused: taken","field":"/action_id","errors":[` +
			`{"position":0,"code":"id_conflict","detail":"taken","field":"/action_id"},` +
			`{"position":7,"code":"already_closed","detail":"lost","winner":"w"}]}`: problem.Batch([]problem.Member{
			{Position: 7, Error: problem.Error{Code: problem.AlreadyClosed, Detail: "lost", Winner: "w"}},
			{Position: 0, Error: *problem.At("/action_id", problem.IDConflict, "taken")},
		}),
	} {
		if got := must.Get(json.Marshal(refusal))(t); string(got) != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		var read problem.Error
		if err := json.Unmarshal([]byte(want), &read); err != nil || !reflect.DeepEqual(&read, refusal) {
			t.Errorf("%s reads back as %#v, %v", want, read, err)
		}
	}
}
