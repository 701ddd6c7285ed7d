package trx

import (
	"cmp"
	"strings"
)

func readXUnit(doc *xmlDoc, root element, t *tally) {
	xunitReader{doc, t, root.attr("computer")}.group(root)
}

type xunitReader struct {
	doc      *xmlDoc
	tally    *tally
	computer string
}

// group reads any of the elements around tests, which differ by version:
// assemblies, assembly, collection, class and errors.
func (r xunitReader) group(e element) {
	tests, problems := r.tally.total(), r.tally.problems()
	for child := range r.doc.children() {
		switch child.name {
		case "test":
			r.test(child)
		case "error":
			r.tally.addRunError(strings.TrimSpace(child.attr("name")+" "+parenthesized(child.attr("type"))), r.doc.failure())
		case "failure":
			r.tally.addRunError(e.attr("name"), r.doc.failure())
		default:
			r.group(child)
		}
	}
	if r.tally.problems() == problems {
		reportUnlisted(r.tally, e, "errors")
	}
	if r.tally.problems() == problems && r.tally.total() == tests {
		reportUnlisted(r.tally, e, "failed")
	}
}

func (r xunitReader) test(e element) {
	var f failure
	for child := range r.doc.children() {
		if child.name == "failure" || child.name == "reason" {
			next := r.doc.failure()
			next.message = cmp.Or(next.message, child.attr("exception-type"))
			f.add(next)
		}
	}
	if r.tally.addUnlistedPass(outcomeNamed(e.attr("result"))) {
		return
	}
	r.tally.add(concluded(Result{
		TestName:     qualify(e.attr("type"), ".", cmp.Or(e.attr("name"), e.attr("method"))),
		Duration:     fromSeconds(e.attr("time")),
		ComputerName: r.computer,
	}, e.attr("result"), f))
}

func parenthesized(s string) string {
	if s == "" {
		return ""
	}
	return "(" + s + ")"
}
