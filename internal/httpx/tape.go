package httpx

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/fault"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/recording"
)

type (
	recorderKey struct{}
	replayKey   struct{}
)

// WithRecorder has every answer kept. Give the clients an empty cache, or some will not be asked for.
func WithRecorder(ctx context.Context, r *recording.Recorder) context.Context {
	return context.WithValue(ctx, recorderKey{}, r)
}

// WithReplay answers every request from a recording, and sends none.
func WithReplay(ctx context.Context, r *recording.Replay) context.Context {
	return context.WithValue(ctx, replayKey{}, r)
}

// Now is the time of the recording in a replay, so that the same questions are asked.
func Now(ctx context.Context) time.Time {
	if replay, ok := ctx.Value(replayKey{}).(*recording.Replay); ok {
		return replay.Time
	}
	return time.Now()
}

// tape records or replays each hop of a request, as it is after any retries.
type tape struct {
	client *Client
	next   http.RoundTripper
}

func (t tape) RoundTrip(req *http.Request) (*http.Response, error) {
	if replay, ok := req.Context().Value(replayKey{}).(*recording.Replay); ok {
		return t.replay(replay, req)
	}
	if recorder, ok := req.Context().Value(recorderKey{}).(*recording.Recorder); ok {
		return t.record(recorder, req)
	}
	return t.next.RoundTrip(req)
}

func (t tape) request(req *http.Request) recording.Request {
	return recording.Request{Method: req.Method, URL: t.unsigned(req.URL), WithToken: req.Header.Get("Authorization") != ""}
}

// unsigned gives the same for an address and for what it has made of that address.
func (t tape) unsigned(address *url.URL) string {
	const hidden = "/download-"
	u := *address
	u.User, u.Fragment, u.RawFragment = nil, "", ""
	if !t.client.isOwn(&u) {
		u.RawQuery = ""
		if t.client.config.HideStorage && !strings.HasPrefix(u.Path, hidden) {
			u.Path, u.RawPath = fmt.Sprintf("%s%.12x", hidden, sha256.Sum256([]byte(u.Path))), ""
		}
	}
	return recording.Mask(u.String())
}

// keptHeaders are all that hlx reads, but for ETag.
var keptHeaders = []string{"content-type", "content-encoding", "last-modified", "link", "retry-after", "x-ms-continuationtoken"}

func (t tape) record(recorder *recording.Recorder, req *http.Request) (*http.Response, error) {
	ctx, answer := req.Context(), recording.Answer{Request: t.request(req), Header: http.Header{}}
	if who := callOf(ctx).who; who.Authorization != "" {
		recorder.Hide(who.secrets()...)
		recorder.SignIn(t.client.config.Service)
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		if worded := t.client.transportError(ctx, req.URL, err); ctx.Err() == nil {
			answer.Error, answer.RateLimited = worded.Error(), errors.Is(worded, fault.ErrRateLimited)
			recorder.Add(answer)
		}
		return nil, err
	}
	// Without it, no later request asks for only a part or a change, so each answer is whole.
	resp.Header.Del("ETag")
	answer.Status = resp.StatusCode
	for name, values := range resp.Header {
		if lower := strings.ToLower(name); slices.Contains(keptHeaders, lower) || strings.HasPrefix(lower, "x-ratelimit-") {
			answer.Header[name] = values
		}
	}
	if to := resp.Header.Get("Location"); to != "" && resp.StatusCode/100 == 3 {
		if u, err := req.URL.Parse(to); err == nil {
			answer.Header.Set("Location", t.unsigned(u))
		}
		recorder.Add(answer) // its body may repeat the link
		return resp, nil
	}
	resp.Body = recorder.Follow(answer, resp.Body)
	return resp, nil
}

// A replayedError is already fit to show.
type replayedError struct{ error }

func (t tape) replay(replay *recording.Replay, req *http.Request) (*http.Response, error) {
	answer, ok := replay.Find(t.request(req))
	switch {
	case !ok:
		return nil, replayedError{fault.New(nil, fmt.Sprintf("the recording has no answer of %s for %s", t.client.config.Service, t.client.display(req.URL)))}
	case answer.RateLimited:
		return nil, replayedError{fault.New(fault.ErrRateLimited, logtext.Field(answer.Error))}
	case answer.Error != "":
		return nil, replayedError{fault.New(nil, logtext.Field(answer.Error))}
	}
	body, size, err := replay.Body(answer)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, values := range answer.Header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return &http.Response{StatusCode: answer.Status, Header: header, Body: body, ContentLength: size, Request: req}, nil
}
