package azdo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/httpx"
	"github.com/hlx-ci/hlx/internal/names"
)

type wireAttachment struct {
	ID, Size               wireNumber
	FileName, Comment, URL string
	CreatedDate            httpx.Time
}

// Attachment is a file that belongs to a test result or a test run.
type Attachment struct {
	ID          int       `json:"id"`
	FileName    string    `json:"fileName"`
	Size        int64     `json:"size,omitempty"`
	Comment     string    `json:"comment,omitempty"`
	URL         string    `json:"url,omitempty"`
	CreatedDate time.Time `json:"createdDate,omitzero"`
}

// Attachments lists the files of a test result in the client's project or,
// with result 0, those of the run itself; by default 50.
func (c *Client) Attachments(ctx context.Context, run, result int, opts *ListOptions) (*List[Attachment], error) {
	top, err := resolveTop(ctx, cmp.Or(opts, &ListOptions{}).MaxResults, 50)
	if err != nil {
		return nil, err
	}
	attachments, _, err := c.listAttachments(ctx, run, result)
	if err != nil {
		return nil, err
	}
	return listOf(ctx, attachments, top, "attachments", func(w wireAttachment) Attachment {
		return Attachment{int(w.ID), shown(w.FileName), int64(w.Size), shown(w.Comment), link(w.URL), w.CreatedDate.Time}
	}), nil
}

// DownloadAttachment saves one of the files that [Client.Attachments] lists, given by its id or its name.
func (c *Client) DownloadAttachment(ctx context.Context, run, result int, attachment string, opts *DownloadOptions) (*Download, error) {
	attachments, address, err := c.listAttachments(ctx, run, result)
	if err != nil {
		return nil, err
	}
	attachment = names.Trim(attachment)
	at := slices.IndexFunc(attachments, func(w wireAttachment) bool { return strconv.Itoa(int(w.ID)) == attachment })
	if at < 0 {
		if at, err = findByName("attachment", attachment, attachments, func(w wireAttachment) string { return w.FileName }); err != nil {
			return nil, err
		}
	}
	return c.download(ctx, address(attachments[at].ID), attachments[at].FileName, "application/octet-stream", opts)
}

func (c *Client) listAttachments(ctx context.Context, run, result int) (list []wireAttachment, address func(id wireNumber) string, err error) {
	if run <= 0 || result < 0 {
		return nil, nil, fault.Invalid("give the id of a test run, and that of a result in it")
	}
	p, err := c.projectAt(ctx, "", Ref{})
	if err != nil {
		return nil, nil, err
	}
	path := fmt.Sprintf("runs/%d/attachments", run)
	if result > 0 {
		path = fmt.Sprintf("runs/%d/results/%d/attachments", run, result)
	}
	// No build is named that could say whether more will come.
	lifetime := func(wireList[wireAttachment]) time.Duration { return 2 * whileRunning }
	page, err := getJSON(ctx, c, p.route("test/"+path, nil), lifetime)
	if errors.Is(err, ErrUnauthorized) {
		if page, secondErr := getJSON(ctx, c, p.testsRoute(path, nil), lifetime); secondErr == nil {
			return page.Value, func(id wireNumber) string { return p.testsRoute(fmt.Sprint(path, "/", id), nil) }, nil
		}
	}
	return page.Value, func(id wireNumber) string { return p.route(fmt.Sprint("test/", path, "/", id), nil) }, err
}
