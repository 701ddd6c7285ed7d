package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Flows is all that a Maestro knows. Repositories are whole URLs.
type Flows struct {
	Channels        []Channel
	DefaultChannels []DefaultChannel
	Builds          []BARBuild
	Subscriptions   []Subscription
	PullRequests    []TrackedPull
	Outcomes        []FlowOutcome
}

// Channel is a Maestro channel.
type Channel struct {
	ID                   int
	Name, Classification string
}

// DefaultChannel puts a branch's builds on a channel.
type DefaultChannel struct {
	Repo, Branch string
	Channel      int
	Disabled     bool
}

// BARBuild is a build in the registry.
type BARBuild struct {
	ID           int
	Repo         string
	Date         time.Time
	Channels     []int
	Dependencies map[int]float64 // minutes to inclusion, by build
	AzDOBuild    int             // a run in dnceng-public/public; by default one in dnceng/internal
}

// Subscription is a Maestro subscription.
type Subscription struct {
	ID, Source, Target string
	Branch             string // by default main
	Channel            int
	Frequency          string // by default everyDay
	Applied            int
	Disabled, Batched  bool
	// A code flow has one of the two.
	SourceDirectory, TargetDirectory string
	MergedByHand                     bool   // it has no merge policy
	IgnoredCheck                     string // by its merge policy
	History                          int    // items
}

// TrackedPull is an open pull request. With several subscriptions it is a batch.
type TrackedPull struct {
	URL           string
	Subscriptions []string
	Build         int
	Date          time.Time
	Conflict      bool // Maestro's code flow check fails
}

// FlowOutcome is how an update ended.
type FlowOutcome struct {
	Subscription, Type, Message, URL string
	Build                            int
	Date                             time.Time
}

// MaestroQuirks are the ways in which the service may behave, where that is not known.
type MaestroQuirks struct {
	IgnoresCase     bool // in filters
	NoOutcomesIs404 bool
}

// Maestro is the API. Unlike the other fakes it ignores unknown parameters, as
// the service does, so a test must check that a filter took effect.
type Maestro struct {
	recorder
	URL string

	state    sync.Mutex
	flows    Flows
	quirks   MaestroQuirks
	backflow []int // the builds for which it was computed
}

// TokenWithoutRole is valid, but its account may not use Maestro.
const TokenWithoutRole = "token-without-role"

// maestroCall is one request, with the state as it was then.
type maestroCall struct {
	Flows
	MaestroQuirks
	w http.ResponseWriter
	r *http.Request
}

// NewMaestro starts the server on loopback.
func NewMaestro(flows Flows) *Maestro {
	m := &Maestro{flows: flows}
	api := http.NewServeMux()
	for route, handler := range map[string]func(maestroCall){
		"GET /subscriptions":                           maestroCall.listSubscriptions,
		"GET /subscriptions/{id}":                      withSubscription(func(c maestroCall, s Subscription) { c.ok(c.subscriptionJSON(s, 0)) }),
		"GET /subscriptions/{id}/history":              withSubscription(maestroCall.listHistory),
		"POST /subscriptions/{id}/trigger":             withSubscription(maestroCall.trigger),
		"POST /subscriptions/triggerDaily":             func(c maestroCall) { c.w.WriteHeader(http.StatusAccepted) },
		"GET /subscription-trigger-outcomes":           maestroCall.listOutcomes,
		"GET /builds":                                  maestroCall.listBuilds,
		"GET /builds/latest":                           maestroCall.serveLatest,
		"GET /builds/{id}":                             withBARBuild(func(c maestroCall, b BARBuild) { c.ok(c.buildJSON(b, wholeBuild, 0)) }),
		"GET /builds/{id}/graph":                       withBARBuild(maestroCall.serveBuildGraph),
		"GET /channels":                                maestroCall.listChannels,
		"GET /channels/{id}/graph":                     maestroCall.serveFlowGraph,
		"GET /default-channels":                        maestroCall.listDefaultChannels,
		"GET /pull-requests/tracked":                   func(c maestroCall) { c.ok(array(c.PullRequests, c.trackedJSON)) },
		"GET /pull-requests/tracked/subscription/{id}": maestroCall.serveTracked,
		"GET /codeflows":                               maestroCall.listCodeflows,
		"GET /repo-config/repositories":                maestroCall.listBranchPolicies,
		"GET /backflow-status/{id}":                    m.serveBackflow,
		"POST /backflow-status/trigger":                m.computeBackflow,
	} {
		api.HandleFunc(strings.Replace(route, " ", " /api", 1), m.guard(handler))
	}
	m.URL = m.serve(false, api)
	m.start()
	return m
}

// Set replaces all that it knows.
func (m *Maestro) Set(flows Flows) {
	m.state.Lock()
	defer m.state.Unlock()
	m.flows = flows
}

// Behave sets the quirks.
func (m *Maestro) Behave(quirks MaestroQuirks) {
	m.state.Lock()
	defer m.state.Unlock()
	m.quirks = quirks
}

func (m *Maestro) guard(next func(maestroCall)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		m.state.Lock()
		call := maestroCall{m.flows, m.quirks, w, r}
		m.state.Unlock()
		switch token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); {
		case !slices.Equal(r.URL.Query()["api-version"], []string{"2020-02-20"}):
			w.WriteHeader(http.StatusNotFound)
		case !isBearer || token == RefusedToken || strings.Contains(token, " "):
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		case token == TokenWithoutRole:
			w.WriteHeader(http.StatusForbidden)
		default:
			next(call)
		}
	}
}

func (c maestroCall) ok(body string) { writeJSON(c.w, http.StatusOK, body) }

func (c maestroCall) missing() { c.w.WriteHeader(http.StatusNotFound) }

func (c maestroCall) invalid(reason string) {
	writeJSON(c.w, http.StatusBadRequest, `{"message":"The request is invalid","errors":[`+quote(reason)+`]}`)
}

func (c maestroCall) refuse(reason string) {
	writeJSON(c.w, http.StatusBadRequest, `{"message":`+quote(reason)+`,"errors":null}`)
}

func (c maestroCall) param(name string) string { return c.r.URL.Query().Get(name) }

// passes is true if the filter is absent, or equals one of the values as a whole.
func (c maestroCall) passes(filter string, values ...string) bool {
	wanted := c.param(filter)
	return wanted == "" || slices.ContainsFunc(values, func(v string) bool { return v == wanted || (c.IgnoresCase && strings.EqualFold(v, wanted)) })
}

func (c maestroCall) passesChannel(ids ...int) bool {
	return c.param("channelId") == "" || slices.Contains(ids, number(c.r, "channelId"))
}

// within applies a pair of inclusive bounds.
func (c maestroCall) within(from, to string, t time.Time) bool {
	first, noFirst := time.Parse(time.RFC3339, c.param(from))
	last, noLast := time.Parse(time.RFC3339, c.param(to))
	return (noFirst != nil || !t.Before(first)) && (noLast != nil || !t.After(last))
}

func only[T any](entries []T, keep func(T) bool) (kept []T) {
	for _, entry := range entries {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

func firstOf[T any](entries []T, is func(T) bool) (found T, ok bool) {
	if at := slices.IndexFunc(entries, is); at >= 0 {
		return entries[at], true
	}
	return found, false
}

func writeMaestroPage[T any](c maestroCall, entries []T, text func(T) string) {
	size, page := number(c.r, "perPage"), cmp.Or(number(c.r, "page"), 1)
	if c.param("perPage") == "" {
		size = 30
	}
	switch {
	case size < 2 || size > 100:
		c.invalid("The field perPage must be between 2 and 100.")
		return
	case page > 1 && (page-1)*size >= len(entries):
		c.missing()
		return
	}
	var links []string
	for rel, to := range map[string]int{"prev": page - 1, "next": page + 1} {
		if query := c.r.URL.Query(); to >= 1 && (to-1)*size < len(entries) {
			query.Set("page", strconv.Itoa(to))
			links = append(links, fmt.Sprintf(`<https://pcs.internal.invalid%s?%s>; rel=%q`, c.r.URL.Path, query.Encode(), rel))
		}
	}
	c.w.Header().Set("Link", strings.Join(links, ", "))
	c.ok(array(entries[(page-1)*size:min(page*size, len(entries))], text))
}

var dashedGUID = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

func withSubscription(next func(maestroCall, Subscription)) func(maestroCall) {
	return func(c maestroCall) {
		switch s, ok := c.subscription(c.r.PathValue("id")); {
		case !dashedGUID.MatchString(c.r.PathValue("id")):
			c.invalid("The value is not valid for id.")
		case !ok:
			c.missing()
		default:
			next(c, s)
		}
	}
}

func withBARBuild(next func(maestroCall, BARBuild)) func(maestroCall) {
	return func(c maestroCall) {
		if b, ok := c.build(number(c.r, "id")); ok {
			next(c, b)
		} else {
			c.missing()
		}
	}
}

func (f Flows) subscription(id string) (Subscription, bool) {
	return firstOf(f.Subscriptions, func(s Subscription) bool { return strings.EqualFold(s.ID, id) })
}

func (f Flows) build(id int) (BARBuild, bool) {
	return firstOf(f.Builds, func(b BARBuild) bool { return b.ID == id })
}

func (f Flows) pullOf(subscription string) (TrackedPull, bool) {
	return firstOf(f.PullRequests, func(p TrackedPull) bool { return slices.Contains(p.Subscriptions, subscription) })
}

func newestBuildsFirst(builds []BARBuild) []BARBuild {
	slices.SortFunc(builds, func(a, b BARBuild) int { return cmp.Or(b.Date.Compare(a.Date), cmp.Compare(b.ID, a.ID)) })
	return builds
}

func (f Flows) newerThan(old BARBuild, channels ...int) []BARBuild {
	return newestBuildsFirst(only(f.Builds, func(b BARBuild) bool {
		return b.Repo == old.Repo && b.Date.After(old.Date) && slices.ContainsFunc(channels, func(id int) bool { return slices.Contains(b.Channels, id) })
	}))
}

// trigger says 202 even for a build that is not on the channel, and changes nothing.
func (c maestroCall) trigger(s Subscription) {
	id := number(c.r, "bar-build-id")
	switch b, known := c.build(id); {
	case id != 0 && !known:
		c.refuse(fmt.Sprintf("Build %d was not found", id))
	case id != 0 && b.Repo != s.Source:
		c.refuse(fmt.Sprintf("Build %d does not match source repo", id))
	case s.Disabled:
		c.refuse("Subscription is disabled")
	default:
		writeJSON(c.w, http.StatusAccepted, c.subscriptionJSON(s, 0))
	}
}

func (m *Maestro) computeBackflow(c maestroCall) {
	b, known := c.build(number(c.r, "vmr-build-id"))
	if !known {
		c.refuse("Build was not found")
		return
	}
	m.ComputeBackflow(b.ID)
	c.w.WriteHeader(http.StatusAccepted)
}

// ComputeBackflow does what the trigger of a build's backflow status does.
func (m *Maestro) ComputeBackflow(build int) {
	m.state.Lock()
	defer m.state.Unlock()
	m.backflow = append(m.backflow, build)
}

func (m *Maestro) serveBackflow(c maestroCall) {
	b, known := c.build(number(c.r, "id"))
	m.state.Lock()
	computed := slices.Contains(m.backflow, b.ID)
	m.state.Unlock()
	switch {
	case !known:
		c.refuse("Build was not found")
	case !computed:
		writeJSON(c.w, http.StatusNotFound, `{"message":"No backflow status found","errors":null}`)
	default:
		c.ok(c.backflowJSON(b))
	}
}
