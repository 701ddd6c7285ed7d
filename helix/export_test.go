package helix

// LimitDownloads spares a test from sending gigabytes.
func (c *Client) LimitDownloads(bytes int64) { c.maxDownloadBytes = bytes }
