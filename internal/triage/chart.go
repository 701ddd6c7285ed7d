package triage

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/hlx-ci/hlx/internal/ci"
	"github.com/hlx-ci/hlx/internal/english"
)

const chartDay, chartTime = "Mon 2 Jan", "Mon 2 Jan 15:04"

// A Chart is a grid at a size that can be drawn. Each of its columns stands for some runs in a row.
type Chart struct {
	Columns, RunsPerColumn int
	Spans                  []Span // label the columns

	grid *Grid
}

// A Span is some columns, and the day in which the first begins.
type Span struct {
	Label   string
	Columns int
}

// A Lane is what became of a cause in the branch's own runs, or in all the others.
type Lane struct {
	IsBranch bool
	Cells    []Cell // one for each column
}

// A Cell is the worst that became of a cause in a lane's runs of one column.
type Cell struct {
	Mark     Mark
	Quarters int    // the share of those runs that had the cause, from 1 to 4 if any did. Only all of them make 4
	Title    string // if any had it, or was not read
	URL      string // of the newest run with the mark
}

// Name is the mark in one word.
func (m Mark) Name() string {
	return [...]string{NotRun: "none", Unread: "unread", Passed: "passed", Retried: "retried", Failed: "failed"}[m]
}

// Chart fits a grid that has runs into so many columns.
func (g *Grid) Chart(mostColumns int) *Chart {
	const mostLabels = 12
	c := &Chart{grid: g, RunsPerColumn: divideUp(len(g.Runs), mostColumns)}
	c.Columns = divideUp(len(g.Runs), c.RunsPerColumn)
	for column := range c.Columns {
		day, last := g.Runs[column*c.RunsPerColumn].Created.UTC().Format("2 Jan"), len(c.Spans)-1
		if last >= 0 && (c.Spans[last].Label == day || c.Spans[last].Columns < c.Columns/mostLabels) {
			c.Spans[last].Columns++
		} else {
			c.Spans = append(c.Spans, Span{day, 1})
		}
	}
	return c
}

func divideUp(n, by int) int { return (n + by - 1) / by }

// Lanes returns the branch's lane of a cause, and then the other.
func (c *Chart) Lanes(signature string) []Lane {
	lanes := []Lane{{IsBranch: true}, {}}
	for i := range lanes {
		for column := range c.Columns {
			lanes[i].Cells = append(lanes[i].Cells, c.cell(c.grid.Marks[signature], column, lanes[i].IsBranch))
		}
	}
	return lanes
}

func (c *Chart) cell(marks []Mark, column int, isBranch bool) Cell {
	var counts [Failed + 1]int
	var newest [Failed + 1]Column
	for i := column * c.RunsPerColumn; i < min((column+1)*c.RunsPerColumn, len(marks)); i++ {
		if run := c.grid.Runs[i]; (run.Change == "") == isBranch {
			counts[marks[i]]++
			newest[marks[i]] = run
		}
	}
	had := counts[Failed] + counts[Retried]
	ran := had + counts[Passed]
	// A run that was not read outweighs a pass, since it may have had the cause.
	for _, mark := range []Mark{Failed, Retried, Unread} {
		if counts[mark] == 0 {
			continue
		}
		run := newest[mark]
		cell := Cell{Mark: mark, URL: run.URL}
		outcome := map[Mark]string{Failed: "Failed", Retried: "Passed on a retry", Unread: "Not read"}[mark]
		cell.Title = fmt.Sprintf("%s: %s, %s", outcome, strings.TrimSpace(run.Change+" "+run.Name), run.Created.UTC().Format(chartTime))
		if had > 0 {
			cell.Quarters = max(4*had/ran, 1)
		}
		if had > 0 && ran > 1 {
			cell.Title = fmt.Sprintf("In %d of %s. %s", had, english.Count(ran, "run"), cell.Title)
		}
		return cell
	}
	if ran > 0 {
		return Cell{Mark: Passed}
	}
	return Cell{}
}

// A Day counts the runs of one day in UTC, or of several in a long window.
type Day struct {
	Label                     string
	Days                      int
	Runs, Failed              int
	OnBranch, OnOthers, Other Bar // the failed runs of the branch, the other failed runs, and the rest
}

// A Bar is a count of runs, and its share in percent of the busiest day's.
type Bar struct{ Runs, Percent int }

// Days counts the runs of a grid that has some, in at most so many groups.
func (g *Grid) Days(most int) []Day {
	const day = 24 * time.Hour
	first, last := g.Runs[0].Created, g.Runs[0].Created
	for _, run := range g.Runs {
		if run.Created.Before(first) {
			first = run.Created
		} else if run.Created.After(last) {
			last = run.Created
		}
	}
	first = first.UTC().Truncate(day)
	total := int(last.Sub(first)/day) + 1
	each := divideUp(total, most)
	days, busiest := make([]Day, divideUp(total, each)), 0
	for _, run := range g.Runs {
		d := &days[int(run.Created.Sub(first)/day)/each]
		switch {
		case run.Result != ci.Failed:
			d.Other.Runs++
		case run.Change == "":
			d.OnBranch.Runs++
		default:
			d.OnOthers.Runs++
		}
		d.Runs++
		busiest = max(busiest, d.Runs)
	}
	for i := range days {
		d := &days[i]
		d.Label, d.Days, d.Failed = first.AddDate(0, 0, i*each).Format(chartDay), each, d.Runs-d.Other.Runs
		for _, bar := range []*Bar{&d.OnBranch, &d.OnOthers, &d.Other} {
			bar.Percent = cmp.Or(100*bar.Runs/busiest, min(bar.Runs, 1))
		}
	}
	return days
}
