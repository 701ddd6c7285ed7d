package config

import (
	"log/slog"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/replicas"
	"github.com/hlx-ci/hlx/internal/valkey"
)

// joinValkey leaves a recording or a replay alone, as it does the user's cache.
func joinValkey(store *cache.Store, logger *slog.Logger, o Overrides) (*valkey.Server, error) {
	url := variable("HLX_VALKEY_URL")
	if url == "" || o.CacheDir != "" {
		return nil, nil
	}
	server, err := valkey.New(url, logger)
	if err == nil {
		replicas.Join(store, server)
	}
	return server, err
}
