package trx

import (
	"strconv"
	"strings"
)

// readCobertura takes the root's totals, and counts lines when it has none.
func readCobertura(doc *xmlDoc, root element, c *Coverage) {
	covered, coveredErr := strconv.Atoi(root.attr("lines-covered"))
	valid, validErr := strconv.Atoi(root.attr("lines-valid"))
	if coveredErr == nil && validErr == nil && 0 <= covered && covered <= valid && valid > 0 {
		c.LinesCovered, c.LinesValid = covered, valid
		return
	}
	countCoberturaLines(doc, c)
}

func countCoberturaLines(doc *xmlDoc, c *Coverage) {
	for child := range doc.children() {
		switch child.name {
		case "methods": // Their lines repeat those of the class.
		case "line":
			hits, err := strconv.ParseFloat(strings.TrimSpace(child.attr("hits")), 64)
			if err != nil {
				doc.err = malformed("a line has hits=%q, which is not a number", child.attr("hits"))
			}
			c.LinesValid++
			if hits > 0 {
				c.LinesCovered++
			}
		default:
			countCoberturaLines(doc, c)
		}
	}
}
