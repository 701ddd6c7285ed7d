package helix_test

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/property"
)

func TestParseRef(t *testing.T) {
	const api = "https://helix.dot.net/api/jobs/" + jobID
	job, item := helix.Ref{Job: jobID}, helix.Ref{Job: jobID, WorkItem: "A.Tests"}
	for text, want := range map[string]helix.Ref{
		jobID: job,
		"\uFEFF " + strings.ToUpper(jobID) + "\r\n": job,
		"{" + jobID + "}":                         job,
		"(" + jobID + ").":                        job,
		strings.ReplaceAll(jobID, "-", ""):        job,
		api:                                       job,
		api + "/details?api-version=2019-06-17":   job,
		api + "/workitems?api-version=2019-06-17": job,
		api + "/pf":                               job,
		api + "/wait#top":                         job,
		api + "/details?api-version=2019-06-17 )": job,
		"helix.dot.net/API/Jobs/" + jobID:         job,

		jobID + "/A.Tests":                      item,
		api + "/workitems/A.Tests":              item,
		api + "/workitems/A.Tests/":             item,
		api + "/workitems/A.Tests.":             item,
		"(" + api + "/workitems/A.Tests)":       item,
		"<" + api + "/WorkItems/A.Tests/files>": item,
		"https://helix.dot.net/api/2019-06-17/jobs/" + jobID + "/workitems/A.Tests/console [/src/helix.proj]": item,
		api + "/workitems/A.Tests/console?access_token={Get this from helix.dot.net}":                         item,
		"Failure log: " + api + "/workitems/A.Tests/console#L10":                                              item,

		api + "/workitems/A%20B%2BC+D/console":    {Job: jobID, WorkItem: "A B+C+D"},
		api + "/workitems/100%2525":               {Job: jobID, WorkItem: "100%25"},
		api + "/workitems/100% sure":              {Job: jobID, WorkItem: "100% sure"},
		api + "/workitems/A(net9.0)":              {Job: jobID, WorkItem: "A(net9.0)"},
		api + "/workitems/console/console":        {Job: jobID, WorkItem: "console"},
		api + "/workitems/A/files/sub%2Fa.xml?x=": {Job: jobID, WorkItem: "A", File: "sub/a.xml"},
		api + "/workitems/A/files/sub/a.xml":      {Job: jobID, WorkItem: "A", File: "sub/a.xml"},
	} {
		if got, err := helix.ParseRef(text); err != nil || got != want {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestParseRefRefusesWithoutQuotingSecrets(t *testing.T) {
	for _, text := range []string{
		"", "11111111", jobID + "0", "https://helix.dot.net/api/jobs/" + jobID + "0?access_token=hidden",
		"https://helixr0.blob.core.windows.net/c/A/1/console.log?sig=hidden",
		"https://example.test/?next=/api/jobs/" + jobID + "&key=hidden",
	} {
		_, err := helix.ParseRef(text)
		expect.Error(t, err, helix.ErrInvalidInput, "GUID")
		expect.Lacks(t, err.Error(), "hidden")
	}
}

func TestAnyEscapedNameSurvivesAURL(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		name := rapid.StringN(1, 30, -1).Draw(t, "name")
		escaped := strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
		ref, err := helix.ParseRef("https://helix.dot.net/api/jobs/" + jobID + "/workitems/" + escaped + "/console")
		if err != nil || ref.WorkItem != name {
			t.Fatalf("got %+v, %v", ref, err)
		}
	})
}

func FuzzParseRef(f *testing.F) {
	f.Add(jobID)
	f.Add("(https://helix.dot.net/api/2019-06-17/jobs/" + jobID + "/workitems/a%20b/files/c/d?x#y). [p]")
	f.Fuzz(func(t *testing.T, text string) {
		ref, err := helix.ParseRef(text)
		if err != nil {
			return
		}
		if again, err := helix.ParseRef(ref.Job); err != nil || again.Job != ref.Job || len(ref.Job) != len(jobID) {
			t.Fatalf("%q gave the job %q", text, ref.Job)
		}
	})
}
