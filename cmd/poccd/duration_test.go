package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pocc-ledger/pocc/internal/must"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90m": 90 * time.Minute, "90min": 90 * time.Minute, "1h30m": 90 * time.Minute, "5ms": 5 * time.Millisecond,
		"7d": 7 * day, "1.5d": 36 * time.Hour, "6mo": 186 * day, "1y6mo": 552 * day, "-2d": -2 * day, "0": 0,
	} {
		if got, err := parseDuration(text); got != want || err != nil {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"", "6", "d", "6M", "6 mo", "1..5d", "1d-1h", "6w", "300y", "585y", "200y200y", "9999999999d",
	} {
		if got, err := parseDuration(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func TestEveryDurationTakesTheSameUnits(t *testing.T) {
	list := must.Get(parsing()("list --from 1y --retry 2min"))(t).List
	if list.From.distance != 366*day || list.Retry != 2*time.Minute {
		t.Errorf("got --from %v and --retry %v", list.From.distance, list.Retry)
	}
}

func TestMonthsAndYearsAreNeverShorterThanTheCalendars(t *testing.T) {
	for from := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC); from.Year() < 2032; from = from.Add(day) {
		for n := 1; n <= 24; n++ {
			for unit, due := range map[string]time.Time{"mo": from.AddDate(0, n, 0), "y": from.AddDate(n, 0, 0)} {
				if length := must.Get(parseDuration(fmt.Sprint(n, unit)))(t); from.Add(length).Before(due) {
					t.Fatalf("%d%s from %v ends before %v", n, unit, from, due)
				}
			}
		}
	}
}

func TestErasureRefusesAnAgeThatCouldBeMisread(t *testing.T) {
	parseWith := parsing()
	flags := map[string]string{
		"serve --retain": "POCC_RETAIN", "erase --before": "POCC_ERASE_BEFORE", "purge --before": "POCC_PURGE_BEFORE",
	}
	for age, want := range map[string]string{
		"6m": "6mo for months, or 6min", "1y6m": "ambiguous", "6m1d": "ambiguous", "1.5m": "ambiguous",
		"-90d": "has a sign", "585y": "too long", "0001-01-01": "0001-01-01",
		"6min": "", "6mo": "", "7y": "", "6ms": "", "2160h0m0s": "",
	} {
		for flag, variable := range flags {
			command, _, _ := strings.Cut(flag, " ")
			_, typed := parseWith(flag + "=" + age)
			_, inherited := parseWith(command, variable+"="+age)
			for _, err := range []error{typed, inherited} {
				if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("%s %s gives %v, want %q", flag, age, err, want)
				}
			}
		}
	}
}
