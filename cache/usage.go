package cache

import (
	"os"
	"path/filepath"
)

// The usage file lets short-lived processes enforce the cap without listing
// the cache. Its length is the estimated size in blocks: writers append, which
// needs no lock, and each sweep sets it to what it measured.
const blockSize = 4096

// diskSize rounds up to whole blocks, so that tiny files are not free.
func diskSize(size int64) int64 {
	return (size + blockSize - 1) / blockSize * blockSize
}

func (s *Store) usagePath() string { return filepath.Join(s.dir, "usage") }

func (s *Store) usage() int64 {
	info, err := os.Stat(s.usagePath())
	if err != nil {
		return 0
	}
	return info.Size() * blockSize
}

func (s *Store) addUsage(bytes int64) {
	if bytes <= 0 {
		return
	}
	file, err := os.OpenFile(s.usagePath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, fileMode)
	if err == nil {
		defer file.Close()
		_, err = file.Write(make([]byte, diskSize(bytes)/blockSize))
	}
	s.report("count usage", err)
}

// setUsage records a measurement that began when the estimate was before,
// keeping what others have added since.
func (s *Store) setUsage(measured, before int64) {
	file, err := os.OpenFile(s.usagePath(), os.O_WRONLY|os.O_CREATE, fileMode)
	if err == nil {
		defer file.Close()
		err = file.Truncate(diskSize(measured+max(0, s.usage()-before)) / blockSize)
	}
	s.report("count usage", ignoreAbsent(err))
}
