package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/config"
	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/version"
)

// A service that is down must not hold up the report on the others.
const doctorTimeout = 20 * time.Second

// checkup is the result of `hlx doctor`.
type checkup struct {
	Version  string           `json:"version"`
	Services []serviceCheckup `json:"services"`
	Cache    cacheCheckup     `json:"cache"`
	Valkey   *valkeyCheckup   `json:"valkey,omitempty"`
}

type serviceCheckup struct {
	Name    string `json:"name"`
	BaseURL string `json:"baseUrl"`
	Source  string `json:"source"` // of the token, or "none"
	// State is accepted, anonymous, refused or failed. The last two are faults.
	State string `json:"state"`
	Note  string `json:"note,omitempty"`
}

type cacheCheckup struct {
	*cache.Status
	Fault string `json:"fault,omitempty"`
}

type valkeyCheckup struct {
	Address  string   `json:"address"`
	Warnings []string `json:"warnings,omitempty"`
	Fault    string   `json:"fault,omitempty"`
}

func (p *program) doctorCommand() *cli.Command {
	return query(p, spec{
		name: "doctor", category: otherCategory, offline: true, // it never reads the cache's answers
		summary: "check each service's address and sign-in, and the cache",
		help:    "Makes one small request to each service. Exits with 1 if it finds a fault;\nhaving no token is none.",
	}, func(c call) (*checkup, error) {
		// Loading has checked every variable but this one.
		if len(p.Toolsets) > 0 {
			if _, err := p.newServer(p.Toolsets, true); err != nil {
				return nil, fmt.Errorf("%w (see HLX_TOOLSETS)", err)
			}
		}
		ctx, cancel := context.WithTimeout(c.ctx, doctorTimeout)
		defer cancel()
		result := &checkup{Version: version.String(), Services: make([]serviceCheckup, len(p.Services))}
		var all sync.WaitGroup
		for i, service := range p.Services {
			all.Go(func() { result.Services[i] = checkService(ctx, service) })
		}
		result.Cache, result.Valkey = p.checkCache(ctx), p.checkValkey(ctx)
		all.Wait()
		return result, c.ctx.Err()
	}, renderCheckup)
}

func checkService(ctx context.Context, service config.Service) serviceCheckup {
	err := service.Ping(ctx)
	// Asked second, since a refusal can move a chain on to its next source.
	source, _ := service.Source(context.WithoutCancel(ctx))
	result := serviceCheckup{Name: service.Name, BaseURL: service.BaseURL, Source: cmp.Or(source, "none")}
	switch refused := errors.Is(err, fault.ErrUnauthorized); {
	// Any other refusal of a public read is likelier a proxy's.
	case source == "" && (err == nil || refused && (service.NeedsToken || httpx.StatusCode(err) == http.StatusUnauthorized)):
		result.State, result.Note = "anonymous", service.Anonymous
	case err == nil:
		result.State = "accepted"
	case refused && !errors.Is(err, httpx.ErrUnusableToken):
		result.State, result.Note = "refused", cell(err.Error())
	case errors.Is(err, context.DeadlineExceeded):
		result.State, result.Note = "failed", fmt.Sprintf("There was no answer in %v. Check the network, any proxy and the base URL", doctorTimeout)
	default:
		result.State, result.Note = "failed", cell(err.Error())
	}
	return result
}

// checkCache takes a cooldown as its trial, since that is written at once and even with the cache off.
func (p *program) checkCache(ctx context.Context) cacheCheckup {
	status, err := p.Cache.Status(ctx)
	if err == nil {
		_, _, err = p.Cache.Claim(ctx, "doctor", time.Second)
	}
	if err != nil {
		return cacheCheckup{status, cell(err.Error()) + ". Set HLX_CACHE_DIR to a folder that you can write to. Until then hlx is slower, and sends no trigger"}
	}
	return cacheCheckup{Status: status}
}

func (p *program) checkValkey(ctx context.Context) *valkeyCheckup {
	if p.Valkey == nil {
		return nil
	}
	result := &valkeyCheckup{Address: p.Valkey.Address()}
	var err error
	if result.Warnings, err = p.Valkey.Check(ctx); err != nil {
		result.Fault = "It cannot be used: " + err.Error() + ". Check that server and HLX_VALKEY_URL. Until then replicas share no answers, and may refuse triggers"
	}
	return result
}

func renderCheckup(_ call, v *view, c *checkup) (outcome error) {
	section := func(mark, title string, lines ...string) {
		v.heading(mark + " " + title)
		for _, line := range lines {
			if line != "" {
				v.WriteString(v.Hang("      ", line))
			}
		}
	}
	fine, faulty := v.Green("ok   "), v.Red("FAULT")
	v.line("hlx " + c.Version)
	for _, s := range c.Services {
		title, token := v.Bold(s.Name)+"  "+cell(s.BaseURL), "The token from "+s.Source
		switch {
		case s.State == "accepted":
			section(fine, title, token+" was accepted.")
		case s.State == "anonymous":
			section(v.Yellow("note "), title, "There is no token. "+s.Note+".")
		case s.Source == "none":
			section(faulty, title, "There is no token.", s.Note)
		case s.State == "refused":
			section(faulty, title, token+" was refused.", s.Note)
		default:
			section(faulty, title, token+" could not be checked.", s.Note)
		}
		if s.State == "refused" || s.State == "failed" {
			outcome = exitCode(exitFailed)
		}
	}
	if c.Valkey != nil {
		title := v.Bold("Valkey") + "  " + cell(c.Valkey.Address)
		switch {
		case len(c.Valkey.Warnings) > 0:
			section(v.Yellow("note "), title, c.Valkey.Warnings...)
		case c.Valkey.Fault == "":
			section(fine, title, "It answers, and allows all that hlx does.")
		default:
			section(faulty, title, c.Valkey.Fault)
			outcome = exitCode(exitFailed)
		}
	}
	if c.Cache.Fault != "" {
		section(faulty, v.Bold("Cache"), c.Cache.Fault)
		return exitCode(exitFailed)
	}
	section(fine, v.Bold("Cache")+"  "+cell(c.Cache.Location), english.Count(c.Cache.Entries, "item")+" in "+cacheSize(c.Cache.Status)+".")
	return outcome
}
