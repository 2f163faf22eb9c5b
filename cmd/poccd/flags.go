package main

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/pocc-ledger/pocc/api"
	"github.com/pocc-ledger/pocc/schema"
)

// decodeText reads every argument that is a string. It keeps the bytes as they are,
// and refuses an empty value, which most often is a shell variable that was not set,
// and would turn off a check or a limit.
func decodeText(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("text")
	if err != nil {
		return err
	}
	if token.String() == "" && ctx.Value.Name != "text" && ctx.Value.Name != "token" {
		return errors.New("the value is empty; give one, or leave the flag out")
	}
	target.SetString(token.String())
	return nil
}

// decodeDuration gives the flags of type [time.Duration] the units of a period.
func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("duration")
	if err != nil {
		return err
	}
	d, err := parseDuration(token.String())
	if err != nil {
		return fmt.Errorf("%q is %w", token.String(), err)
	}
	target.SetInt(int64(d))
	return nil
}

// An agentID is an agent that the user names.
type agentID string

func (a *agentID) UnmarshalText(text []byte) error {
	if *a = agentID(text); strings.HasSuffix(string(text), ".pem") || strings.HasSuffix(string(text), ".key") {
		return fmt.Errorf(`%q looks like a key's file, not an agent; write "$(poccd key show FILE)"`, text)
	}
	if *a == schema.Offer {
		return nil
	}
	return schema.CheckMember("agent_id", string(text))
}

func idsOf(agents []agentID) (ids []string) {
	for _, agent := range agents {
		ids = append(ids, string(agent))
	}
	return ids
}

// A moment is a time, a date in UTC, or a distance from now.
type moment struct {
	at       time.Time
	distance time.Duration
	set      bool
}

func (m *moment) UnmarshalText(text []byte) (err error) {
	m.set = true
	if schema.CheckMember("timestamp", string(text)) == nil {
		m.at = schema.Instant(string(text))
	} else if m.at, err = time.Parse(time.DateOnly, string(text)); err != nil {
		return m.readDistance(string(text))
	}
	if m.at.IsZero() { // it would count as no time at all, and so as now
		return fmt.Errorf("%q is too early; give a later time", text)
	}
	return nil
}

func (m *moment) readDistance(text string) (err error) {
	m.distance, err = parseDuration(text)
	switch {
	case errors.Is(err, errTooLong):
		return fmt.Errorf("%q is %w", text, err)
	case err != nil:
		return fmt.Errorf("%q is not a time (2027-01-02T15:04:05Z), a date (2027-01-02, in UTC) or a duration (%s)",
			text, durationExamples)
	}
	return nil
}

// ahead reads a distance as lying in the future. It is zero if the flag is absent.
func (m moment) ahead() time.Time { return m.fromNow(m.distance) }

// ago reads a distance as lying in the past.
func (m moment) ago() time.Time { return m.fromNow(-m.distance.Abs()) }

func (m moment) fromNow(distance time.Duration) time.Time {
	if !m.set || !m.at.IsZero() {
		return m.at
	}
	return time.Now().Add(distance).Truncate(time.Millisecond)
}

// An asOf is a tree size, or a moment in the past.
type asOf api.AsOf

func (a *asOf) UnmarshalText(text []byte) error {
	if _, bySize := api.AsOf(text).Size(); bySize {
		*a = asOf(text)
		return nil
	}
	var then moment
	if err := then.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, nor a tree size", err)
	}
	*a = asOf(api.AtTime(then.ago()))
	return nil
}

const durationExamples = "90min, 12h, 7d, 6mo or 1y"

// A period is a duration above zero.
type period time.Duration

func (p *period) UnmarshalText(text []byte) error {
	d, err := parseDuration(string(text))
	switch {
	case errors.Is(err, errTooLong):
		return fmt.Errorf("%q is %w", text, err)
	case err != nil || d <= 0:
		return fmt.Errorf("%q is not a duration such as %s", text, durationExamples)
	}
	*p = period(d)
	return nil
}

// A jsonValue is any JSON. It stays text, so that no number is rounded before the
// action is checked.
type jsonValue struct{ raw jsontext.Value }

func (v *jsonValue) UnmarshalText(text []byte) error {
	if err := json.Unmarshal(text, &v.raw); err != nil {
		return fmt.Errorf(`not JSON; put it in single quotes, as in '{"tests":"pass"}' or '"plain text"': %w`, err)
	}
	return nil
}

// A jsonObject is a jsonValue that has to be an object.
type jsonObject struct{ members map[string]any }

func (o *jsonObject) UnmarshalText(text []byte) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(text, &members); err != nil || members == nil {
		return errors.New(`not a JSON object with each member once; put it in single quotes, as in '{"model":"m-1"}'`)
	}
	o.members = make(map[string]any, len(members))
	for name, value := range members {
		o.members[name] = value
	}
	return nil
}
