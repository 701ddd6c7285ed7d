package local

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hlx-ci/hlx/internal/logtext"
)

// Both services put a job's log at the top of a run's archive as "1_Job.txt",
// and its steps' logs in "Job/4_Step.txt". Either may be missing.
var numberedLog = regexp.MustCompile(`^(-?\d{1,10})_(.+)\.txt(?:\.gz)?$`)

var (
	firstSteps = []string{"Set up job", "Initialize job", "Initialize Job"}
	// These tell how the service queued a job, and quote its conditions.
	queueLogs = []string{"system.txt", "initializeLog.txt"}
)

// isNoLog is true of what Azure DevOps adds to an archive: the pipeline's source, and the agent's own traces.
func isNoLog(name string) bool {
	return path.Base(name) == "azure-pipelines-expanded.yaml" || strings.Contains("/"+name, "/Agent Diagnostic Logs/")
}

// isQueueLog is true of one that has no error to tell.
func isQueueLog(l *log) bool {
	return l.job == "" && !l.marks.failed && slices.Contains(queueLogs, path.Base(l.name))
}

type numbered struct {
	log    *log
	number int
	title  string
}

// findArchives gives a job to each log that is part of a run's archive, and returns the logs without
// the archives' queue logs. The target may be the folder of one job.
func findArchives(logs []*log, target string) []*log {
	if len(logs) == 1 && logs[0].name == target {
		return logs
	}
	folders := map[string][]numbered{}
	for _, l := range logs {
		if m := numberedLog.FindStringSubmatch(path.Base(l.name)); m != nil && l.job == "" {
			number, _ := strconv.Atoi(m[1]) // of at most ten digits
			folders[l.folder] = append(folders[l.folder], numbered{l, number, m[2]})
		}
	}
	archives := map[string]bool{}
	for folder, files := range folders {
		if !slices.ContainsFunc(files, func(f numbered) bool { return f.log.marks.byRunner }) {
			continue
		}
		areJobs := holdsJobs(folder, files, folders)
		for _, f := range files {
			l := f.log
			if areJobs {
				l.job = f.title
			} else {
				l.job = logtext.OneLine(path.Base(path.Join(target, folder)))
				l.step = max(f.number, 1)
				l.folder = path.Dir(folder)
			}
			l.origin = l.folder
			archives[l.origin] = true
		}
	}
	return slices.DeleteFunc(logs, func(l *log) bool { return isQueueLog(l) && (archives[l.folder] || archives[path.Dir(l.folder)]) })
}

// holdsJobs tells an archive's top from the folder of one job's steps.
func holdsJobs(folder string, files []numbered, folders map[string][]numbered) bool {
	if slices.ContainsFunc(files, func(f numbered) bool { return slices.Contains(firstSteps, f.title) }) {
		return false
	}
	return folder == "." || path.Ext(folder) == ".zip" || slices.ContainsFunc(files, func(f numbered) bool {
		isWholeJob := f.log.marks.startsJob || f.log.marks.azureSteps > 1
		// Steps are numbered from 1.
		return isWholeJob || f.number < 1 || folders[path.Join(folder, f.title)] != nil
	})
}
