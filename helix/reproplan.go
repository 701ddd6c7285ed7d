package helix

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
)

const maxJobListBytes = 256 << 20

// wireSubmission is the part of a job's details that says what was sent.
type wireSubmission struct {
	Name, QueueID, DockerTag string
	JobList                  string // a link, which may be signed
}

// wireOrder is an entry of the job list.
type wireOrder struct {
	WorkItemID, Command                    string
	TimeoutInSeconds                       float64
	PayloadURI                             string
	CorrelationPayloadURIsWithDestinations json.RawMessage
}

// reproPlan is what Helix was told to do. Only job is trusted.
type reproPlan struct {
	job, name, command string
	queue, image       string
	timeout            int
	payloads           []payload
}

type payload struct {
	link              *url.URL
	folder, subfolder string
}

func (c *Client) planRepro(ctx context.Context, ref Ref) (*reproPlan, error) {
	// Never from the cache: the link's signature may have expired since.
	sent, err := httpx.GetJSON[wireSubmission](ctx, c.api, c.route("/"+ref.Job+"/details", nil), nil)
	switch {
	case err != nil:
		return nil, err
	case sent.Name == "":
		return nil, fault.New(ErrNotFound, fmt.Sprintf("Helix knows no job %s. %s", ref.Job, notFoundRemedy))
	case sent.JobList == "":
		return nil, fault.New(ErrUnauthorized, fmt.Sprintf("Helix withholds the payloads of job %s, as it does for a private job until you sign in with access to it. %s", ref.Job, signInRemedy))
	}
	c.api.Remember(ctx, jobFact+ref.Job, asLongAsKept)
	orders, err := c.readJobList(ctx, sent.JobList)
	if err != nil {
		return nil, fmt.Errorf("cannot read the list of what job %s ran: %w", ref.Job, err)
	}
	order, err := findOrder(orders, ref)
	if err != nil {
		return nil, err
	}
	queue, image := splitQueue(sent.QueueID)
	plan := &reproPlan{
		job: ref.Job, name: order.WorkItemID, command: order.Command,
		queue: queue, image: cmp.Or(sent.DockerTag, image), timeout: int(order.TimeoutInSeconds),
	}
	if plan.payloads, err = order.payloads(); err != nil {
		return nil, err
	}
	for _, p := range plan.payloads {
		// The change's author chooses these links, and could aim one at a local service.
		link := p.link.String()
		if p.link.Scheme != "https" && !c.isStorage(link) && !sameOrigin(link, sent.JobList) {
			return nil, fmt.Errorf("the payload %s is neither on https nor in Helix's storage: if you trust it, add its origin to HLX_STORAGE_ORIGINS", httpx.Display(p.link))
		}
	}
	return plan, nil
}

// errJobList quotes nothing of the list, whose very keys are signed links.
var errJobList = errors.New("the job's list is not in the form that Helix's SDK writes: check for a proxy in the way, and take the command from the console log meanwhile")

func (c *Client) readJobList(ctx context.Context, link string) ([]wireOrder, error) {
	stream, err := c.api.Open(ctx, link, httpx.StreamOptions{})
	if err != nil {
		return nil, asExpired(err)
	}
	defer stream.Close()
	data, err := io.ReadAll(io.LimitReader(stream, maxJobListBytes))
	if err != nil {
		return nil, err
	}
	var orders []wireOrder
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &orders) != nil {
		return nil, errJobList
	}
	return orders, nil
}

// Helix adds this to the name of an item that it retried.
var attemptSuffix = regexp.MustCompile(`(?i)\.Attempt\.\d+$`)

func findOrder(orders []wireOrder, ref Ref) (wireOrder, error) {
	listed := &job{id: ref.Job}
	for _, order := range orders {
		listed.items = append(listed.items, item{wireItem: wireItem{Name: order.WorkItemID}})
	}
	it, err := listed.item(ref.WorkItem)
	if err != nil && attemptSuffix.MatchString(ref.WorkItem) {
		it, err = listed.item(attemptSuffix.ReplaceAllString(ref.WorkItem, ""))
	}
	if err != nil {
		return wireOrder{}, err
	}
	return orders[slices.IndexFunc(orders, func(o wireOrder) bool { return o.WorkItemID == it.Name })], nil
}

// payloads keeps the list's order, which a map would lose: archives may share
// a subfolder, and then the later one's files win.
func (o wireOrder) payloads() ([]payload, error) {
	var payloads []payload
	add := func(address, folder, subfolder string) error {
		link, err := httpx.ParseURL(address)
		if err != nil {
			return errors.New("the job's list names a payload by something other than an http or https URL, which hlx does not fetch: see how the pipeline submits it")
		}
		payloads = append(payloads, payload{link, folder, subfolder})
		return nil
	}
	if o.PayloadURI != "" {
		if err := add(o.PayloadURI, workFolder, ""); err != nil {
			return nil, err
		}
	}
	pairs := json.NewDecoder(bytes.NewReader(o.CorrelationPayloadURIsWithDestinations))
	if start, _ := pairs.Token(); start == nil {
		return payloads, nil
	} else if start != json.Delim('{') {
		return nil, errJobList
	}
	for pairs.More() {
		key, _ := pairs.Token()
		address, _ := key.(string)
		var subfolder string
		if pairs.Decode(&subfolder) != nil {
			return nil, errJobList
		}
		if err := add(address, correlationFolder, subfolder); err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

var queueAlias = regexp.MustCompile(`^\([^)]*\)`)

// splitQueue reads "(alias)queue@image". The image may have an @ of its own.
func splitQueue(id string) (queue, image string) {
	queue, image, _ = strings.Cut(queueAlias.ReplaceAllString(id, ""), "@")
	return queue, image
}
