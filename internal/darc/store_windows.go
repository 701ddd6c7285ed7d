package darc

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// readStore decrypts the file that DPAPI protects for the current user.
func readStore(context.Context) ([][]byte, error) {
	folder, err := os.UserCacheDir()
	if err != nil {
		return nil, errNoToken
	}
	sealed, err := os.ReadFile(filepath.Join(folder, ".IdentityService", storeName))
	if err != nil || len(sealed) == 0 {
		return nil, errNoToken
	}
	var opened windows.DataBlob
	if windows.CryptUnprotectData(&windows.DataBlob{Size: uint32(len(sealed)), Data: &sealed[0]}, nil, nil, 0, nil, windows.CRYPTPROTECT_UI_FORBIDDEN, &opened) != nil {
		return nil, errors.New("its store cannot be decrypted by this user")
	}
	defer windows.LocalFree(windows.Handle(unsafe.Pointer(opened.Data)))
	return [][]byte{bytes.Clone(unsafe.Slice(opened.Data, opened.Size))}, nil
}
