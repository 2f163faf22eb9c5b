package backup_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pocc-ledger/pocc/backup"
	"github.com/pocc-ledger/pocc/internal/must"
)

func TestAPassNoticesThatTheBackupHasLostAFile(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.say("a", 1)
	replace := func(path string) error {
		file := must.Get(os.ReadFile(path))(t)
		return errors.Join(os.Remove(path), os.WriteFile(path, file, 0o600))
	}
	cutShort := func(path string) error { return os.Truncate(path, 40) }
	for _, loss := range []struct {
		name string
		lose func(path string) error
	}{
		{"log.db", os.Remove}, {"content.dat", os.Remove}, {"head", os.Remove}, {"format", os.Remove},
		{"hold", os.Remove}, {"log.db", replace}, {"content.dat", cutShort},
	} {
		s.backup = t.TempDir()
		to := s.openBackup(s.live())
		must.Do(t, to.Update(t.Context(), s.live()))
		must.Do(t, loss.lose(filepath.Join(s.backup, loss.name)))
		if err := to.Update(t.Context(), s.live()); err == nil || !strings.Contains(err.Error(), loss.name) {
			t.Errorf("%s: %v", loss.name, err)
		}
	}
}

func TestVerifyMendsContentOrSaysThatItCannot(t *testing.T) {
	t.Parallel()
	s := serve(t, t.TempDir())
	s.say("a", 600)
	s.erase("a1")
	s.backUp()
	verify := func() (backup.Verified, error) {
		to := must.Get(backup.Open(t.Context(), s.backup, s.live(), quiet))(t)
		defer func() { must.Do(t, to.Close()) }()
		return to.Verify(t.Context(), s.live())
	}
	content := filepath.Join(s.backup, "content.dat")
	flip(t, content, "text of a7.", 1)
	flip(t, content, "text of a400.", -45) // in the head of its record
	if found := must.Get(verify())(t); found.Mended != 2 {
		t.Errorf("got %+v", found)
	}
	s.restore()

	flip(t, content, "text of a7.", 1)
	flip(t, filepath.Join(s.Dir, "content.dat"), "text of a7.", 1)
	if _, err := verify(); !errors.Is(err, backup.ErrDamaged) || !strings.Contains(err.Error(), "[8]") {
		t.Errorf("with the content damaged in both: %v", err)
	}
	s.erase("a7")
	s.backUp()
	must.Get(verify())(t)
	flip(t, filepath.Join(s.backup, "log.db"), `"a300"`, 1)
	if _, err := verify(); !errors.Is(err, backup.ErrDamaged) {
		t.Errorf("with an entry damaged: %v", err)
	}
}
