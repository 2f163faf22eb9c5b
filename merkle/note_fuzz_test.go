package merkle_test

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/merkle"
)

// A witnessedLog has 7 entries, and a quorum of one witness, which saw them at noon.
type witnessedLog struct {
	branch
	signer            *merkle.Signer
	file              []byte
	policy            *merkle.Policy
	newest            merkle.Checkpoint
	cosignature, note string
}

func newWitnessedLog(f *testing.F) (l witnessedLog) {
	cosigner := cosignerOf(f, 'A')
	l.signer, _ = newLog(f, origin, logKey)
	l.branch = newBranch(l.signer, 7, 7)
	l.file = must.Get(merkle.AddWitness(merkle.PolicyFile(l.signer.LogKey), "A", cosigner.Key, "https://a.example.com", ""))(f)
	l.policy, l.newest = must.Get(merkle.ParsePolicy(l.file))(f), l.at[7]
	l.cosignature = cosigner.Cosign(l.newest, noon)
	l.note = l.newest.Note + l.cosignature
	return l
}

func (l witnessedLog) wantGenuine(t *testing.T, c merkle.Checkpoint) {
	if c.Origin != origin || c.Head != l.newest.Head || len(c.Witnesses) != 1 || !c.Witnesses[0].Time.Equal(noon) {
		t.Fatalf("nobody signed %+v", c)
	}
}

func FuzzPolicy(f *testing.F) {
	l := newWitnessedLog(f)
	f.Add(l.file)
	f.Add(merkle.PolicyFile(l.signer.LogKey))
	f.Add(fmt.Appendf(nil, "\ufeff# two\r\nlog %s\r\nwitness A %s\nwitness B %s\ngroup g any A\ngroup h 2 g B\nquorum h", l.signer.LogKey, cosignerOf(f, 'A').Key, cosignerOf(f, 'B').Key))
	f.Add(bytes.Replace(l.file, []byte("witnesses 1 A"), []byte("witnesses 0 A"), 1))
	added := cosignerOf(f, 'C').Key
	f.Fuzz(func(t *testing.T, file []byte) {
		policy, err := merkle.ParsePolicy(file)
		if err != nil {
			return
		}
		var names []string
		for _, w := range policy.Witnesses() {
			names = append(names, w.Name)
		}
		if len(policy.Origins()) == 0 || !policy.MetBy(names) || policy.MetBy(nil) == policy.HasQuorum() {
			t.Fatalf("its quorum cannot be met by %q, or is met by nobody", names)
		}
		if _, err := policy.Open(l.newest.Note); err == nil && (policy.HasQuorum() || !slices.Contains(policy.Origins(), origin)) {
			t.Fatal("it takes a checkpoint on the word of the log alone")
		}
		if edited, err := merkle.AddWitness(file, "added", added, "https://added.example.com", "all"); err == nil {
			after := must.Get(merkle.ParsePolicy(edited))(t)
			if !slices.Equal(after.Origins(), policy.Origins()) || !after.MetBy(append(names, "added")) || after.MetBy(slices.DeleteFunc(names, func(n string) bool { return n == "added" })) {
				t.Fatalf("with another witness, it is\n%s", edited)
			}
		}
	})
}

func FuzzNote(f *testing.F) {
	l := newWitnessedLog(f)
	for _, note := range []string{l.note, l.newest.Note, l.at[6].Note + l.cosignature, l.note + cosignerOf(f, 'B').Cosign(l.newest, noon)} {
		f.Add(note)
	}
	f.Fuzz(func(t *testing.T, note string) {
		if c, err := l.policy.Open(note); err == nil {
			l.wantGenuine(t, c)
			l.wantGenuine(t, must.Get(l.policy.Open(c.With(c.Witnesses[0]).Note))(t))
		}
		if name, head, err := merkle.Claims(note); err == nil && !strings.HasPrefix(note, fmt.Sprintf("%s\n%d\n%s\n", name, head.Size, head.Root)) {
			t.Fatalf("%q is a second spelling of %v", note, head)
		}
		if saved, err := merkle.SavedCheckpoint([]byte(note)); err == nil {
			if c, err := l.policy.Open(saved); err == nil {
				l.wantGenuine(t, c)
			}
		}
	})
}

func FuzzCosignature(f *testing.F) {
	l := newWitnessedLog(f)
	longer := l.newest
	longer.Note = l.newest.Note + "\n"
	for _, lines := range []string{l.cosignature, cosignerOf(f, 'B').Cosign(l.newest, noon) + l.cosignature, "\n" + cosignerOf(f, 'A').Cosign(longer, noon)} {
		f.Add(lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		if cosignature, err := l.policy.Witnesses()[0].Cosignature(l.newest, lines); err == nil {
			l.wantGenuine(t, must.Get(l.policy.Open(l.newest.With(cosignature).Note))(t))
		}
	})
}

func FuzzProofFile(f *testing.F) {
	l := newWitnessedLog(f)
	for _, index := range []uint64{0, 3, 6} {
		proof := merkle.ProofFile{Entry: entry(index), Index: index, Hashes: inclusion(f, l.store, 7, index), Checkpoint: l.note}
		f.Add(proof.Marshal())
		f.Add(bytes.ReplaceAll(proof.Marshal(), []byte("\n"), []byte(" \r\n")))
		proof.Index ^= 1
		f.Add(proof.Marshal())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		proof, err := merkle.ParseProofFile(file)
		if err != nil {
			return
		}
		if again := must.Get(merkle.ParseProofFile(proof.Marshal()))(t); !reflect.DeepEqual(again, proof) {
			t.Fatalf("%q reads back as %q", proof.Marshal(), again.Marshal())
		}
		if c, err := proof.Check(l.policy); err == nil {
			if l.wantGenuine(t, c); proof.Index >= c.Size || !bytes.Equal(proof.Entry, entry(proof.Index)) {
				t.Fatalf("it proves %q at %d", proof.Entry, proof.Index)
			}
		}
	})
}

// Nothing may frame a log that has signed one history.
func FuzzFork(f *testing.F) {
	l := newWitnessedLog(f)
	const odd = 2
	theirs := newBranch(l.signer, 7, odd)
	for _, size := range []uint64{3, 4, 7} {
		fork := must.Get(merkle.Compare(theirs, l.at[size], theirs.at[7]))(f)
		f.Add(fork.Marshal())
		fork.Older = theirs.at[size].Note
		f.Add(fork.Marshal())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		fork, err := merkle.ParseFork(file)
		if err != nil {
			return
		}
		if again := must.Get(merkle.ParseFork(fork.Marshal()))(t); !bytes.Equal(again.Marshal(), fork.Marshal()) {
			t.Fatalf("%s reads back as %s", fork.Marshal(), again.Marshal())
		}
		older, newer, err := fork.Check(l.policy)
		for _, b := range []branch{l.branch, theirs} {
			if err == nil && b.at[older.Size].Head == older.Head && b.at[newer.Size].Head == newer.Head {
				t.Fatalf("sizes %d and %d of one history pass as a fork", older.Size, newer.Size)
			}
		}
		for _, older := range l.at {
			if merkle.ForkFrom(older, l.newest, fork.Hashes) != nil {
				t.Fatalf("its hashes make a fork of size %d", older.Size)
			}
		}
	})
}
