package helix

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hlx-ci/hlx/internal/english"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/save"
)

// The folders beside the script.
const (
	correlationFolder = "correlation"
	workFolder        = "workitem"
	uploadFolder      = "uploads"
	dumpFolder        = "dumps"
)

// Repro is a work item laid out on disk, ready to be read and then run.
type Repro struct {
	WorkItem string `json:"workItem"`
	Dir      string `json:"directory"` // holds the script and the payloads; it may be moved
	Script   string `json:"script"`    // repro.sh, or repro.cmd for a Windows queue
	Command  string `json:"command"`   // what the script runs
	QueueID  string `json:"queueId"`
	// DockerTag is the container image that the item ran in, if any.
	DockerTag string `json:"dockerTag,omitempty"`
	// TimeoutSeconds is the time that Helix allowed. The script sets no limit.
	TimeoutSeconds int      `json:"timeoutSeconds,omitempty"`
	Next           string   `json:"next"`           // how to run it
	Gaps           []string `json:"gaps,omitempty"` // where it differs from what Helix ran
}

// Repro downloads a work item's payloads, unpacks them as Helix does, and
// writes a script that runs the item's command in Helix's environment. It runs
// nothing: the payloads are code from the change under test.
//
// Everything goes into one new subfolder of [DownloadOptions.Dir], which
// appears whole or not at all. The payloads may unpack to 32 GB and a million
// entries.
func (c *Client) Repro(ctx context.Context, job, workItem string, opts *DownloadOptions) (*Repro, error) {
	opts = cmp.Or(opts, &DownloadOptions{})
	ref, err := c.resolveItem(ctx, job, workItem)
	if err != nil {
		return nil, err
	}
	plan, err := c.planRepro(ctx, ref)
	if err != nil {
		return nil, err
	}
	folder, err := save.Open(opts.Dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	tree, err := folder.NewTree()
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	if err := c.layOut(ctx, tree, plan, opts.onRead()); err != nil {
		return nil, err
	}
	dir, skipped, err := tree.Commit(shown(plan.name))
	if err != nil {
		return nil, err
	}
	return &Repro{
		WorkItem: shown(plan.name), Dir: dir, Script: filepath.Join(dir, plan.shell().file),
		Command: shown(plan.command), QueueID: shown(plan.queue), DockerTag: shown(plan.image),
		TimeoutSeconds: plan.timeout, Next: plan.next(), Gaps: plan.gaps(dir, skipped),
	}, nil
}

func (c *Client) layOut(ctx context.Context, tree *save.Tree, plan *reproPlan, onRead func(int)) error {
	for _, name := range []string{correlationFolder, workFolder, uploadFolder, dumpFolder} {
		if err := tree.Mkdir(name); err != nil {
			return err
		}
	}
	for _, p := range plan.payloads {
		if err := c.unpackPayload(ctx, tree, p, onRead); err != nil {
			// A path in the message is the archive's own text.
			return fault.New(err, fmt.Sprintf("cannot lay out the payload %s: %s", httpx.Display(p.link), shown(err.Error())))
		}
	}
	return tree.WriteScript(plan.shell().file, plan.script())
}

func (c *Client) unpackPayload(ctx context.Context, tree *save.Tree, p payload, onRead func(int)) error {
	// Payloads bypass the cache, from which they would push out everything else.
	stream, err := c.api.Open(ctx, p.link.String(), httpx.StreamOptions{OnRead: onRead, AllowHTML: true})
	if err != nil {
		return asExpired(err)
	}
	defer stream.Close()
	return tree.Unpack(ctx, p.folder, p.subfolder, stream)
}

// asExpired rewords a refusal of a link that Helix has only just given out,
// which signing in would not cure.
func asExpired(err error) error {
	if !refused(err) {
		return err
	}
	return fault.New(ErrNotFound, fmt.Sprintf("it has expired (storage answered %d). Rerun the build, and reproduce the work item of the new job", httpx.StatusCode(err)))
}

func (p *reproPlan) next() string {
	const caution = "Nothing was run. The script and the payloads are code from the change under test: read them first. "
	if p.image != "" {
		return caution + "Then run the script with --container to use the image that Helix used."
	}
	return caution + "Then run the script on a machine like the queue's, or with --container IMAGE."
}

var needsQuoting = regexp.MustCompile(`[\s&;()'"$%^*?]`)

func (p *reproPlan) gaps(dir string, skipped []string) []string {
	var gaps []string
	if strings.TrimSpace(p.command) == "" {
		gaps = append(gaps, "The job's list gives this work item no command, so the script only sets the environment.")
	}
	if withoutSignatures(p.command) != p.command {
		gaps = append(gaps, "The command holds a signed link. The script has "+removedSignature+" in place of the signature: put in a link of your own.")
	} else if command := strings.ReplaceAll(p.command, "\r\n", "\n"); shown(command) != command {
		gaps = append(gaps, "The command is shortened or masked here, but exact in the script: read it there, in an editor.")
	}
	if len(skipped) > 0 {
		gaps = append(gaps, "Devices, and links that lead outside the folder or could not be made, were left out: "+shown(english.Some(skipped, 5))+".")
	}
	if needsQuoting.MatchString(dir) {
		gaps = append(gaps, "The folder's path needs quoting, which the payloads' scripts seldom do: move it to a plainer path, or use --container.")
	}
	return gaps
}
