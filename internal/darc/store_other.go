//go:build !linux && !darwin && !windows

package darc

import (
	"context"
	"errors"
)

func readStore(context.Context) ([][]byte, error) {
	return nil, errors.New("hlx cannot read its store on this system")
}
