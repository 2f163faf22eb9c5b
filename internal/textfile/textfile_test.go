package textfile_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pocc-ledger/pocc/internal/must"
	"github.com/pocc-ledger/pocc/internal/textfile"
	"github.com/pocc-ledger/pocc/internal/textfile/textfiletest"
)

func TestSavedFormsReadTheSame(t *testing.T) {
	const text = "first line\n\n— é 😀"
	for form, file := range textfiletest.Forms(text + "\n") {
		if got := textfile.Trim(file); got != text {
			t.Errorf("%s: Trim gives %q", form, got)
		}
		streamed := must.Get(io.ReadAll(textfile.NewReader(iotest.OneByteReader(bytes.NewReader(file)))))(t)
		if !slices.Equal(strings.Fields(string(streamed)), strings.Fields(text)) {
			t.Errorf("%s: NewReader gives %q", form, streamed)
		}
	}
}

func TestLinesKeepTheirNumbers(t *testing.T) {
	if got, want := textfile.Lines([]byte("\ufeff\r\n a \r\n\r\nb")), []string{"", "a", "", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Mending bad UTF-8 would have an agent sign text that it did not write.
func TestOtherBytesPassUnchanged(t *testing.T) {
	for _, text := range []string{"", "a", "\xff", "caf\xe9", "a\ufeffb"} {
		for _, mark := range []string{"", "\ufeff"} {
			if got := must.Get(io.ReadAll(textfile.NewReader(strings.NewReader(mark + text))))(t); string(got) != text {
				t.Errorf("%q reads as %q", mark+text, got)
			}
		}
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "saved")
	must.Do(t, os.WriteFile(path, make([]byte, 1024), 0o600))
	length := func(file []byte) (int, error) { return len(file), nil }
	if n, err := textfile.Load(path, 1024, length); n != 1024 || err != nil {
		t.Errorf("at the limit: got %d, %v", n, err)
	}

	errParse := errors.New("unreadable")
	for _, tt := range []struct {
		name, path string
		limit      int64
		parse      func([]byte) (int, error)
		is         error
	}{
		{"over the limit", path, 1023, length, nil},
		{"a folder", dir, 1024, length, nil},
		{"absent", path + "?", 1024, length, fs.ErrNotExist},
		{"refused by the parser", path, 1024, func([]byte) (int, error) { return 1, errParse }, errParse},
	} {
		n, err := textfile.Load(tt.path, tt.limit, tt.parse)
		if n != 0 || err == nil || !strings.Contains(err.Error(), tt.path) || tt.is != nil && !errors.Is(err, tt.is) {
			t.Errorf("%s: got %d, %v; want an error that names the file", tt.name, n, err)
		}
	}
}
