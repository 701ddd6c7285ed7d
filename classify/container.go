package classify

import (
	"math"
	"slices"
	"strings"
)

// containerError returns what a container printed as its error, among the lines of all that Compose ran.
func (j judge) containerError(container string) []*event {
	own := slices.DeleteFunc(slices.Clone(j.output()), func(l Line) bool {
		service, _ := cutSource(strings.TrimSpace(l.Line))
		service = strings.TrimSpace(service)
		return service == "" || container != service && !strings.HasSuffix(container, "-"+service)
	})
	p := j.passage(own, math.MaxInt)
	p.wrapped = true
	found := p.best()
	if len(found) == 0 || found[0].shape == warningShape {
		return nil
	}
	return p.events(found[:1])
}

// failedAction returns the last step that ran a Docker action, if that seems to have failed. The runner prints no error for those.
func (o *outline) failedAction(exit *Exit) []*step {
	const reach = 6
	s := o.action
	if s == nil || exit != nil && exit.Code == 0 {
		return nil
	}
	j := judge{step: s, exit: exit}
	// After a failure, the runner goes straight to its clean-up.
	endsBadly := j.bestClue(closingLines) != nil || slices.ContainsFunc(lastMeaningful(j.sinceSuccess(), reach), func(l Line) bool { return looksLikeError(l.words()) })
	if !(o.endsWithAction && endsBadly) && !j.hasFailed() {
		return nil
	}
	s.failedAt = last(s.ending).LineNumber
	return []*step{s}
}
