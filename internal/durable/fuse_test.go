package durable_test

import (
	"errors"
	"io"
	"testing"

	"github.com/pocc-ledger/pocc/internal/durable"
)

func TestNoWriteFollowsOneThatFailed(t *testing.T) {
	var fuse durable.Fuse
	var writes int
	for i, outcome := range []error{nil, io.ErrShortWrite, nil} {
		err := fuse.Do(func() error { writes++; return outcome })
		if stopped := errors.Is(err, durable.ErrStopped) && errors.Is(err, io.ErrShortWrite); stopped != (i > 0) {
			t.Errorf("write %d: %v", i, err)
		}
	}
	if writes != 2 {
		t.Errorf("%d writes ran, want 2", writes)
	}
}
