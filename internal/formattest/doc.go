// Package formattest holds this release to the data folders and databases that earlier ones wrote, which are
// in testdata/format1.
package formattest
