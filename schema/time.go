package schema

import "time"

// millisLayout is the one spelling of received_at.
const millisLayout = "2006-01-02T15:04:05.000Z"

// Instant returns the time in a member of a checked action, or the zero Time if
// the member is absent.
func Instant(member string) time.Time {
	if member == "" {
		return time.Time{}
	}
	t, _ := time.Parse(time.RFC3339Nano, member)
	return t.UTC()
}

// FormatTime spells t in UTC with three decimals, or more if it has more.
func FormatTime(t time.Time) string {
	if t.Nanosecond()%int(time.Millisecond) == 0 {
		return string(appendMillis(make([]byte, 0, 64), t))
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// appendMillis writes millisLayout, in a third of the time that any layout but RFC 3339 takes.
func appendMillis(dst []byte, t time.Time) []byte {
	dst, ms := t.UTC().AppendFormat(dst, time.RFC3339), t.Nanosecond()/int(time.Millisecond)
	return append(dst[:len(dst)-len("Z")], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z')
}
