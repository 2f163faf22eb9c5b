package dag

import "github.com/pocc-ledger/pocc/schema"

// IsDistrusted reports whether nothing may vouch for a key any more. That is so if it has been revoked or
// replaced, or if a stolen key has rotated to it. The rules still accept actions from a key of the last kind.
func IsDistrusted(h History, did string) bool {
	if IsRetired(h, did) {
		return true
	}
	binding := StateOfKey(h, did).Binding
	return binding.Statement == schema.KeyRotate && NewThefts().Signed(h, binding)
}
