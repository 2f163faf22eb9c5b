// Package interop has only tests. They hold this module's bytes and signatures
// against the vectors in testdata, and against OpenSSL and Node as installed.
package interop
