package api

import (
	"net/url"
	"strconv"
	"time"

	"github.com/pocc-ledger/pocc/schema"
)

// ValuesOf returns the parameters that are not empty.
func ValuesOf(params map[string]string) url.Values {
	values := url.Values{}
	for name, value := range params {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values
}

// TimeText spells a time for [ValuesOf], and leaves the zero Time out.
func TimeText(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return schema.FormatTime(t)
}

// FlagText spells a flag for [ValuesOf], and leaves false out.
func FlagText(set bool) string {
	if !set {
		return ""
	}
	return "true"
}

// NumberText spells a number for [ValuesOf], and leaves 0 out.
func NumberText(n uint64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(n, 10)
}
