package httpx

import (
	"context"
	"net/http"
	"net/url"
)

// Hop asks without a token and follows no redirect, for a caller that vets each
// one itself. Any status is an answer. Its body is already closed.
func (c *Client) Hop(ctx context.Context, method string, u *url.URL) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, withoutURL(err)
	}
	req.Header.Set("User-Agent", "hlx")
	resp, err := c.http.Transport.RoundTrip(req)
	if err != nil {
		return nil, c.transportError(ctx, u, err)
	}
	resp.Body.Close()
	return resp, nil
}
