// Package readme has only a test, which follows the README as a newcomer would.
package readme
