package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

// hoursIn has the units that Go lacks. A month and a year are as long as any on the calendar, so
// that nothing is erased earlier than a person would expect.
var hoursIn = map[string]time.Duration{"d": 24, "mo": 31 * 24, "y": 366 * 24}

var (
	durationShape = regexp.MustCompile(`^[-+]?([0-9.]+[a-zµμ]+)+$`)
	durationTerm  = regexp.MustCompile(`([0-9.]+)([a-zµμ]+)`)
	// bareM matches an m that could mean months, which one that follows hours cannot.
	bareM = regexp.MustCompile(`(?:^|[^0-9.h])([0-9.]+)m(?:$|[0-9.])`)

	errNotDuration = errors.New("not a duration")
	errTooLong     = errors.New("too long; the most is 290y")
)

// parseDuration is [time.ParseDuration] with the further units min, d, mo and y.
func parseDuration(text string) (time.Duration, error) {
	if text == "0" {
		return 0, nil
	}
	if !durationShape.MatchString(text) {
		return 0, errNotDuration
	}
	var sum time.Duration
	for _, term := range durationTerm.FindAllStringSubmatch(text, -1) {
		length, err := parseTerm(term[1], term[2])
		if err != nil {
			return 0, err
		}
		if length > math.MaxInt64-sum {
			return 0, errTooLong
		}
		sum += length
	}
	if strings.HasPrefix(text, "-") {
		return -sum, nil
	}
	return sum, nil
}

func parseTerm(number, unit string) (time.Duration, error) {
	factor := time.Duration(1)
	if hours, long := hoursIn[unit]; long {
		factor, unit = hours, "h"
	} else if unit == "min" {
		unit = "m"
	}
	length, err := time.ParseDuration(number + unit)
	if err != nil {
		return 0, errNotDuration
	}
	if length > math.MaxInt64/factor {
		return 0, errTooLong
	}
	return length * factor, nil
}

// checkAge refuses a duration that is too easily misread to erase by.
func checkAge(text string) error {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return fmt.Errorf("%q has a sign; give an age, such as 90d", text)
	}
	if match := bareM.FindStringSubmatch(text); match != nil {
		return fmt.Errorf("%q is ambiguous, and erasure cannot be undone; "+
			"write %smo for months, or %[2]smin for minutes", text, match[1])
	}
	return nil
}

// A retention is a period after which content is erased.
type retention period

func (r *retention) UnmarshalText(text []byte) error {
	if err := checkAge(string(text)); err != nil {
		return err
	}
	return (*period)(r).UnmarshalText(text)
}

// String spells the period for the server's log.
func (r retention) String() string {
	switch length := time.Duration(r); {
	case length == 0:
		return "forever"
	case length%day == 0:
		return fmt.Sprintf("%dd", length/day)
	case length >= time.Minute && length < time.Hour:
		return strings.Replace(length.String(), "m", "min", 1)
	default:
		return length.String()
	}
}

// A cutoff is the moment before which content is erased. A duration counts back from when the flag
// was read, so that what is erased is what was shown.
type cutoff struct{ at *time.Time }

func (c *cutoff) UnmarshalText(text []byte) error {
	if err := checkAge(string(text)); err != nil {
		return err
	}
	var when moment
	if err := when.UnmarshalText(text); err != nil {
		return err
	}
	c.at = new(when.ago())
	if c.at.After(time.Now()) {
		return fmt.Errorf("%s is in the future, so it would erase all content; if you mean that, give 0s", text)
	}
	return nil
}
