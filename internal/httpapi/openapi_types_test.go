package httpapi_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/anchor"
	"github.com/pocc-ledger/pocc/anchor/book"
	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/problem"
	"github.com/pocc-ledger/pocc/trust/enroll"
	"github.com/pocc-ledger/pocc/trust/handshake"
	"github.com/pocc-ledger/pocc/trust/passport"
	"github.com/pocc-ledger/pocc/trust/receipt"
)

// No scenario meets every member that is only sometimes there, but the types have them all.
func TestOpenAPIHasTheMembersOfTheTypes(t *testing.T) {
	t.Parallel()
	r := newReferee(t)
	for name, value := range (part{
		"Shown": api.Shown{}, "Clock": api.Clock{}, "Ledger": api.Ledger{}, "Batch": api.Batch{}, "Story": api.Story{}, "Inbox": api.Inbox{}, "Walk": api.Walk{}, "Timeline": api.Timeline{},
		"Report": api.Paged[api.Exception]{}, "AgentPage": api.Paged[api.Agent]{}, "Witnesses": api.Witnesses{}, "NewToken": api.Token{},
		"Registration": enroll.Registration{}, "Registered": enroll.Registered{}, "Invitation": enroll.Invitation{},
		"RecordPage": anchor.Page{}, "RecordVerdict": anchor.Verdict{}, "StampRequest": handshake.StampRequest{}, "Stamp": handshake.Stamp{},
		"PassportApplication": passport.Application{}, "PassportRevocation": passport.Revocation{}, "PassportVerdict": passport.Verdict{},
		"RevokedPassports": passport.RevokedList{}, "OfficialTask": receipt.OfficialTask{}, "TaskPage": book.Page[receipt.Task]{},
		"ReceiptPage": book.Page[receipt.Receipt]{}, "AgentCard": receipt.Card{}, "KeyStatus": api.KeyStatus{},
	}) {
		r.compare(t, name, reflect.TypeOf(value), r.in(r.document, "components", "schemas", name))
	}
	members := r.membersOf(r.in(r.document, "components", "schemas", "Problem"))
	for name := range fieldsOf(reflect.TypeFor[problem.Error]()) {
		if members[name] == nil {
			t.Errorf("Problem lacks %s", name)
		}
	}
}

func (r *referee) compare(t *testing.T, where string, goType reflect.Type, s part) {
	switch {
	case goType.Kind() == reflect.Pointer:
		r.compare(t, where, goType.Elem(), s)
	case goType.Kind() == reflect.Slice:
		r.compare(t, where, goType.Elem(), r.in(s, "items"))
	case goType.Kind() == reflect.Struct && goType != reflect.TypeFor[api.Time]():
		fields, members := fieldsOf(goType), r.membersOf(s)
		for name, field := range fields {
			if members[name] == nil {
				t.Errorf("%s has %s; add it to %s in api/openapi", goType, name, where)
				continue
			}
			r.compare(t, where+"/"+name, field, r.in(members, name))
		}
		for name := range members {
			if fields[name] == nil {
				t.Errorf("%s has no %s; take it out of %s in api/openapi", goType, name, where)
			}
		}
	}
}

func (r *referee) membersOf(s part) part {
	members := part{}
	maps.Copy(members, r.in(s, "properties"))
	for _, more := range slices.Concat(itemsOf(s["allOf"]), itemsOf(s["oneOf"])) {
		maps.Copy(members, r.membersOf(r.in(more.(part))))
	}
	return members
}

func fieldsOf(goType reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range goType.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous {
			maps.Copy(fields, fieldsOf(field.Type))
		}
	}
	return fields
}
