//go:build !linux

package cli

import "os"

// isReadable has nothing to add to a pipe's size, which on macOS is what it holds.
func isReadable(*os.File) bool { return false }
