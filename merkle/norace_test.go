//go:build !race

package merkle_test

const everySize = true
