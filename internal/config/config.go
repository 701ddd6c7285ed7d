// Package config turns the environment into clients. It is the only reader of
// the HLX_* variables.
package config

import (
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

// Config is the clients and settings that the environment describes.
type Config struct {
	Helix             *helix.Client
	AzDO              *azdo.Client
	Cache             *cache.Store // the caller closes it
	DisableFileSearch bool
}

// Load reads the environment. It touches neither the disk nor the network.
func Load(logger *slog.Logger) (*Config, error) {
	disableSearch, err := boolean("HLX_DISABLE_FILE_SEARCH")
	if err != nil {
		return nil, err
	}
	store, err := openCache(logger)
	if err != nil {
		return nil, err
	}
	helixClient, err := helix.New(&helix.Options{
		BaseURL:           variable("HLX_HELIX_URL"),
		Token:             helix.DefaultToken(),
		Cache:             store,
		StorageOrigins:    list("HLX_STORAGE_ORIGINS"),
		DisableFileSearch: disableSearch,
	})
	if err != nil {
		return nil, fmt.Errorf("%w (see HLX_HELIX_URL and HLX_STORAGE_ORIGINS)", err)
	}
	azdoClient, err := azdo.New(&azdo.Options{
		BaseURL:           variable("HLX_AZDO_URL"),
		TestsURL:          variable("HLX_AZDO_TESTS_URL"),
		Token:             azdo.DefaultToken(),
		Cache:             store,
		DisableFileSearch: disableSearch,
	})
	if err != nil {
		return nil, fmt.Errorf("%w (see HLX_AZDO_URL and HLX_AZDO_TESTS_URL)", err)
	}
	return &Config{Helix: helixClient, AzDO: azdoClient, Cache: store, DisableFileSearch: disableSearch}, nil
}

// Sample is where the sample services and a throwaway cache are.
type Sample struct {
	HelixURL, HelixStorageURL string
	AzDOURL, AzDOTestsURL     string
	CacheDir                  string
}

// Use sets the environment so that nothing of the user's is read or changed.
func (s Sample) Use() {
	for name, value := range map[string]string{
		"HLX_HELIX_URL": s.HelixURL, "HLX_STORAGE_ORIGINS": s.HelixStorageURL, "HELIX_ACCESS_TOKEN": "sample-token",
		"HLX_AZDO_URL": s.AzDOURL, "HLX_AZDO_TESTS_URL": s.AzDOTestsURL, "AZDO_TOKEN": "sample-token", "AZDO_TOKEN_TYPE": "",
		"HLX_CACHE_DIR": s.CacheDir,
	} {
		os.Setenv(name, value)
	}
}

func openCache(logger *slog.Logger) (*cache.Store, error) {
	const sizeVariable = "HLX_CACHE_MAX_SIZE_MB"
	opts := &cache.Options{Dir: variable("HLX_CACHE_DIR"), Logger: logger}
	if text := variable(sizeVariable); text != "" {
		megabytes, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fault.Invalid(fmt.Sprintf("%s is %q: set it to a whole number of megabytes, or to 0 to turn the cache off", sizeVariable, text))
		}
		opts.MaxBytes, opts.Disabled = int64(megabytes)<<20, megabytes == 0
	}
	return cache.Open(opts)
}

func variable(name string) string {
	return names.Trim(os.Getenv(name))
}

func list(name string) []string {
	return strings.FieldsFunc(variable(name), func(r rune) bool { return r == ',' || r == ' ' })
}

// boolean refuses what it does not know: a typo must not lift a restriction.
func boolean(name string) (bool, error) {
	switch text := variable(name); strings.ToLower(text) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off", "":
		return false, nil
	default:
		return false, fault.Invalid(fmt.Sprintf("%s is %q: set it to true or false", name, text))
	}
}
