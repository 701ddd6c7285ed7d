package azdo

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/names"
)

type wireArtifact struct {
	ID       wireNumber
	Name     string
	Resource struct {
		Type, Data, URL, DownloadURL string
		Properties                   struct{ ArtifactSize wireNumber }
	}
}

// Artifact is a named folder that a build published.
type Artifact struct {
	ID       int      `json:"id"`
	Name     string   `json:"name"`
	Size     int64    `json:"size,omitempty"`
	Resource Resource `json:"resource"`
}

// Resource says where an artifact is kept. A link that is signed is shown without its query.
type Resource struct {
	Type        string `json:"type"`
	Data        string `json:"data,omitempty"`
	DownloadURL string `json:"downloadUrl,omitempty"`
	URL         string `json:"url,omitempty"`
}

// ArtifactsOptions adjusts [Client.Artifacts].
type ArtifactsOptions struct {
	// Pattern is a part of an artifact's name, or a glob. It does not see the files inside.
	Pattern    string
	MaxResults int // default 50
}

// Artifacts lists a build's artifacts.
func (c *Client) Artifacts(ctx context.Context, build string, opts *ArtifactsOptions) (*List[Artifact], error) {
	opts = cmp.Or(opts, &ArtifactsOptions{})
	top, err := resolveTop(ctx, opts.MaxResults, 50)
	if err != nil {
		return nil, err
	}
	all, err := c.listArtifacts(ctx, build)
	if err != nil {
		return nil, err
	}
	matches := names.Pattern(opts.Pattern)
	kept := lists.Keep(all, func(w wireArtifact) bool { return matches(w.Name) })
	list := listOf(ctx, kept, top, "artifacts", func(w wireArtifact) Artifact {
		r := w.Resource
		return Artifact{int(w.ID), shown(w.Name), int64(r.Properties.ArtifactSize), Resource{shown(r.Type), shown(r.Data), link(r.DownloadURL), link(r.URL)}}
	})
	if len(list.Results) == 0 && len(all) > 0 {
		list.addNote(fmt.Sprintf("None of the build's artifacts (%d) matches. The pattern sees their names, not the files inside.", len(all)))
	}
	return list, nil
}

func (c *Client) listArtifacts(ctx context.Context, build string) ([]wireArtifact, error) {
	s, err := c.Snapshot(ctx, build)
	if err != nil {
		return nil, err
	}
	list, err := getJSON(ctx, c, s.address(s.part("artifacts"))(nil), followsBuild[wireList[wireArtifact]](s))
	return list.Value, err
}

// DownloadArtifact saves an artifact as a zip or, if file is not "", that one
// file of a pipeline artifact.
func (c *Client) DownloadArtifact(ctx context.Context, build, name, file string, opts *DownloadOptions) (*Download, error) {
	// A stored link may have expired.
	all, err := c.listArtifacts(cache.WithRefresh(ctx), build)
	if err != nil {
		return nil, err
	}
	at, err := findByName("artifact", names.Trim(name), all, func(w wireArtifact) string { return w.Name })
	if err != nil {
		return nil, err
	}
	artifact := all[at]
	address, query, _ := strings.Cut(artifact.Resource.DownloadURL, "?")
	if file = strings.Trim(strings.ReplaceAll(names.Trim(file), `\`, "/"), "/"); file == "" {
		return c.download(ctx, artifact.Resource.DownloadURL, artifact.Name+".zip", "application/zip", opts)
	}
	pairs := strings.Split(query, "&")
	format := slices.Index(pairs, "format=zip")
	if format < 0 {
		return nil, fault.Invalid(fmt.Sprintf("%s is a %s artifact, which comes only whole: leave out the file", shown(artifact.Name), shown(artifact.Resource.Type)))
	}
	pairs[format] = "format=file&subPath=" + httpx.Segment("/"+file)
	return c.download(ctx, address+"?"+strings.Join(pairs, "&"), file, "application/octet-stream", opts)
}
