package dag

import "github.com/pocc-ledger/pocc/schema"

// PublicOffers holds the offers on the task board whose postings say that the receipt is public.
var PublicOffers = WithSubject(schema.ReceiptIssue, "public_offer", "")

// PublicReceiptsOf holds the receipts of those offers for an agent's work.
func PublicReceiptsOf(agent string) Topic { return WithSubject(schema.ReceiptIssue, "public", agent) }

// IsPublicOffer reports whether an entry is one of [PublicOffers]. It takes a history that is
// filed for queries.
func IsPublicOffer(h History, index uint64) bool {
	found, ok := h.Last(PublicOffers, index+1)
	return ok && found == index
}

// filePublic files what anyone may read of the board, so that answering a stranger takes no look
// at the rest.
func (r *Record) filePublic(h History, posting schema.Posting) {
	switch {
	case posting.Public:
		r.Topics = append(r.Topics, PublicOffers)
	case r.Statement == schema.ReceiptIssue && IsPublicOffer(h, r.Subject):
		r.Topics = append(r.Topics, PublicReceiptsOf(r.Party))
	}
}
