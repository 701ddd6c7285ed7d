// Package config turns the environment into clients. It is the only reader of
// the HLX_* variables.
package config

import (
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/names"
	"github.com/hlx-ci/hlx/internal/valkey"
	"github.com/hlx-ci/hlx/maestro"
)

// Config is the clients and settings that the environment describes.
type Config struct {
	Helix                    *helix.Client
	AzDO                     *azdo.Client
	GitHub                   *ghactions.Client
	Maestro                  *maestro.Client
	Services                 []Service
	Cache                    *cache.Store   // the caller closes it
	Valkey                   *valkey.Server // nil without HLX_VALKEY_URL; the cache closes it
	DisableFileSearch        bool
	AllowDestructiveActions  bool // for a server
	EditorTerminal           string
	Toolsets, StorageOrigins []string
	APIKey                   string

	inJob bool
}

// TokenVariables returns those that are set, out of the variables that hold a token.
func TokenVariables() []string {
	all := []string{"HELIX_ACCESS_TOKEN", "AZDO_TOKEN", jobTokenVariable, "GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "MAESTRO_BAR_TOKEN"}
	return slices.DeleteFunc(all, func(name string) bool { return variable(name) == "" })
}

// Load reads the environment. It touches neither the disk nor the network.
// A server acts for a model, and so reads only public repositories unless told which.
func Load(logger *slog.Logger, server bool, o Overrides) (*Config, error) {
	if err := refuseSnapshot(); err != nil && o.Replay == nil {
		return nil, err
	}
	if err := refuseUnexpanded(); err != nil {
		return nil, err
	}
	disableSearch, err := boolean("HLX_DISABLE_FILE_SEARCH")
	if err != nil {
		return nil, err
	}
	destructive, err := boolean("MAESTRO_ENABLE_DESTRUCTIVE_ACTIONS")
	if err != nil {
		return nil, err
	}
	store, err := openCache(logger, o)
	if err != nil {
		return nil, err
	}
	valkeyServer, err := joinValkey(store, logger, o)
	if err != nil {
		return nil, err
	}
	helixToken, azdoToken, githubToken, maestroToken := helix.DefaultToken(), azdo.DefaultToken(), ghactions.DefaultToken(), maestro.DefaultToken()
	azdoToken = withJobToken(azdoToken, variable("HLX_AZDO_URL"), variable("SYSTEM_COLLECTIONURI"))
	helixToken = tokenOf(o, "Helix", helixToken, helix.Token{Value: standInToken, Source: standInSource})
	azdoToken = tokenOf(o, "Azure DevOps", azdoToken, azdo.Token{Value: standInToken, Source: standInSource})
	githubToken = tokenOf(o, "GitHub", githubToken, ghactions.Token{Value: standInToken, Source: standInSource})
	maestroToken = tokenOf(o, "Maestro", maestroToken, maestro.Token{Value: standInToken, Source: standInSource})
	storageOrigins := names.Split(o.address("HLX_STORAGE_ORIGINS"))
	helixClient, err := helix.New(&helix.Options{
		BaseURL:           o.address("HLX_HELIX_URL"),
		Token:             helixToken,
		Cache:             store,
		StorageOrigins:    storageOrigins,
		DisableFileSearch: disableSearch,
	})
	if err != nil {
		return nil, fmt.Errorf("%w (see HLX_HELIX_URL and HLX_STORAGE_ORIGINS)", err)
	}
	azdoClient, err := azdo.New(&azdo.Options{
		BaseURL:           o.address("HLX_AZDO_URL"),
		TestsURL:          o.address("HLX_AZDO_TESTS_URL"),
		Token:             azdoToken,
		Cache:             store,
		DisableFileSearch: disableSearch,
	})
	if err != nil {
		return nil, fmt.Errorf("%w (see HLX_AZDO_URL and HLX_AZDO_TESTS_URL)", err)
	}
	repos := list("CI_CONTEXT_REPOS")
	if len(repos) == 0 && variable("CI_CONTEXT_REPOS") != "" {
		return nil, fault.Invalid("CI_CONTEXT_REPOS names no repository: give a comma list of owner/name, owner/* or *")
	}
	githubClient, err := ghactions.New(&ghactions.Options{
		BaseURL:           o.address("GITHUB_API_URL"),
		Token:             githubToken,
		Repos:             repos,
		PublicOnly:        server && len(repos) == 0,
		Cache:             store,
		DisableFileSearch: disableSearch,
	})
	if err != nil {
		return nil, fmt.Errorf("%w (see GITHUB_API_URL and CI_CONTEXT_REPOS)", err)
	}
	maestroClient, err := maestro.New(&maestro.Options{
		BaseURL:        o.address("HLX_MAESTRO_URL"),
		AkaURL:         o.address("HLX_AKA_URL"),
		StorageOrigins: storageOrigins,
		Token:          maestroToken,
		Now:            o.now,
		Cache:          store,
	})
	if err != nil {
		return nil, fmt.Errorf("%w (see HLX_MAESTRO_URL, HLX_AKA_URL and HLX_STORAGE_ORIGINS)", err)
	}
	return &Config{
		Helix: helixClient, AzDO: azdoClient, GitHub: githubClient, Maestro: maestroClient,
		Cache: store, Valkey: valkeyServer, DisableFileSearch: disableSearch, AllowDestructiveActions: destructive, EditorTerminal: variable("HLX_EDITOR_TERMINAL"),
		Toolsets: list("HLX_TOOLSETS"), StorageOrigins: storageOrigins, APIKey: variable("HLX_API_KEY"), inJob: InJob(),
		Services: []Service{
			service("GitHub", githubClient, githubToken, func(t ghactions.Token) (string, string) { return t.Value, t.Source },
				"Logs and artifacts need one: run `gh auth login`, or set GITHUB_TOKEN"),
			service("Azure DevOps", azdoClient, azdoToken, func(t azdo.Token) (string, string) { return t.Value, t.Source },
				"Private projects need one, and test results may: run `az login`, or set AZDO_TOKEN"),
			service("Helix", helixClient, helixToken, func(t helix.Token) (string, string) { return t.Value, t.Source },
				"Only private jobs need one: run `hlx login`, or set HELIX_ACCESS_TOKEN"),
			service("Maestro", maestroClient, maestroToken, func(t maestro.Token) (string, string) { return t.Value, t.Source },
				"Questions about dependency flow need one: run `darc login` or `az login`, or set MAESTRO_BAR_TOKEN"),
		},
	}, nil
}

// Sample is where the sample services and a throwaway cache are.
type Sample struct {
	HelixURL, HelixStorageURL string
	AzDOURL, AzDOTestsURL     string
	GitHubURL                 string
	MaestroURL                string
	AkaURL, AkaStorageURL     string
	CacheDir                  string
}

// Use sets the environment so that nothing of the user's is read or changed.
func (s Sample) Use() {
	for name, value := range map[string]string{
		"HLX_HELIX_URL": s.HelixURL, "HLX_STORAGE_ORIGINS": s.HelixStorageURL + "," + s.AkaStorageURL, "HELIX_ACCESS_TOKEN": "sample-token",
		"HLX_AZDO_URL": s.AzDOURL, "HLX_AZDO_TESTS_URL": s.AzDOTestsURL, "AZDO_TOKEN": "sample-token", "AZDO_TOKEN_TYPE": "",
		"GITHUB_API_URL": s.GitHubURL, "GITHUB_TOKEN": "sample-token", "GH_ENTERPRISE_TOKEN": "", "GITHUB_ENTERPRISE_TOKEN": "",
		"HLX_MAESTRO_URL": s.MaestroURL, "AZURE_AUTHORITY_HOST": s.MaestroURL, "HLX_AKA_URL": s.AkaURL, "MAESTRO_BAR_TOKEN": "sample-token",
		"HLX_CACHE_DIR": s.CacheDir, "HLX_VALKEY_URL": "",
	} {
		os.Setenv(name, value)
	}
}

func openCache(logger *slog.Logger, o Overrides) (*cache.Store, error) {
	if o.CacheDir != "" {
		return cache.Open(&cache.Options{Dir: o.CacheDir, Logger: logger})
	}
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
	return names.Split(variable(name))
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
