// Package must ends a test when a step that is not under test fails.
package must

import "testing"

// Get takes the results of a call, and returns its value:
//
//	file := must.Get(os.ReadFile(path))(t)
func Get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Do(t, err)
		return value
	}
}

// Do is [Get] for a call that returns only an error.
func Do(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
