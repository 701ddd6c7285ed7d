// Package config turns the environment into clients. It is the only reader of
// the HLX_* variables.
package config

import (
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
)

// Config is the clients and settings that the environment describes.
type Config struct {
	Helix             *helix.Client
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
	return &Config{Helix: helixClient, Cache: store, DisableFileSearch: disableSearch}, nil
}

// UseSample points every service at one base URL and the cache at dir, so that
// nothing of the user's is read or changed.
func UseSample(baseURL, storageOrigin, dir string) {
	for _, name := range []string{"HLX_HELIX_URL", "HLX_AZDO_URL", "HLX_AZDO_TESTS_URL", "HLX_MAESTRO_URL", "GITHUB_API_URL", "HLX_AKA_URL", "AZURE_AUTHORITY_HOST"} {
		os.Setenv(name, baseURL)
	}
	os.Setenv("HLX_STORAGE_ORIGINS", storageOrigin)
	os.Setenv("HLX_CACHE_DIR", dir)
	os.Setenv("HELIX_ACCESS_TOKEN", "sample-token")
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
