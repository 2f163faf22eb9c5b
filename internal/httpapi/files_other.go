//go:build !unix

package httpapi

import "math"

func maxFiles() int { return math.MaxInt32 }
