package report

import (
	"context"
	"strings"
	"sync"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/trx"
)

// A listener looks for one failure's text among the reports that are read. Results have only its start.
type listener struct {
	wanted classify.Finding
	mu     sync.Mutex
	score  int
	text   string
}

type listenerKey struct{}

// WholeError returns the lines of a failure's message and stack, uncut, if read comes upon them in a report.
func WholeError(ctx context.Context, f classify.Finding, read func(context.Context) error) ([]string, error) {
	l := &listener{wanted: f}
	err := read(context.WithValue(ctx, listenerKey{}, l))
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.text == "" {
		return nil, err
	}
	return strings.Split(l.text, "\n"), nil
}

// WantsWholeText is true under [WholeError], which a stored digest of a report cannot serve.
func WantsWholeText(ctx context.Context) bool { return ctx.Value(listenerKey{}) != nil }

// Offer shows a failure to [WholeError]. An error of a whole run has no test.
func Offer(ctx context.Context, test, message, stack string) {
	l, _ := ctx.Value(listenerKey{}).(*listener)
	if l == nil || test != "" && !SameTestInAnyCase(test, l.wanted.Test) {
		return
	}
	// Some runners repeat the message at the start of the stack, and some give only a placeholder.
	if said := strings.TrimSpace(message); strings.Contains(stack, said) || stack != "" && strings.EqualFold(said, "failed") {
		message = ""
	}
	text := strings.ReplaceAll(strings.TrimRight(message, "\r\n")+"\n"+stack, "\r\n", "\n")
	text = strings.Trim(logtext.Clean(uncolored(text)), "\n")
	score := 0
	for _, line := range l.wanted.Evidence {
		if strings.Contains(text, strings.TrimSuffix(strings.TrimSpace(line), "…")) {
			score += 2
		}
	}
	// Evidence can be the same for several cases of a test.
	if score > 0 && test != "" && SameName(test, l.wanted.Test) {
		score++
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if score > l.score {
		l.score, l.text = score, text
	}
}

func offerReport(ctx context.Context, r *trx.Report) {
	for _, result := range r.Results {
		if result.Outcome == trx.Failed {
			Offer(ctx, result.TestName, result.ErrorMessage, result.StackTrace)
		}
	}
	for _, text := range r.RunErrors {
		Offer(ctx, "", "", text)
	}
}
