package azdo_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/cache"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const repoBase = "http://127.0.0.1:9/tfs"

var pullURLs = map[string]string{
	"https://dev.azure.com/acme/tools/_git/widget/pullrequest/7":                        "/acme/tools/_git/widget 7",
	"https://dev.azure.com/acme/tools/_git/widget/pullrequest/7/?_a=files&path=/a.go#x": "/acme/tools/_git/widget 7",
	"HTTPS://DEV.AZURE.COM/Acme/Tools/_GIT/Widget/PullRequest/7":                        "/acme/Tools/_git/Widget 7",
	"(<dev.azure.com/acme/tools/_git/widget/pullrequest/7>).":                           "/acme/tools/_git/widget 7",
	"https://acme@dev.azure.com/acme/My%20Tools/_git/A%20b%3Fc/pullrequest/7":           "/acme/My%20Tools/_git/A%20b%3Fc 7",
	"https://dev.azure.com/acme/_git/widget/pullrequest/7":                              "/acme/widget/_git/widget 7",
	"https://acme.visualstudio.com/tools/_git/widget/pullrequest/7":                     "/acme/tools/_git/widget 7",
	"https://acme.visualstudio.com/DefaultCollection/tools/_git/widget/pullrequest/7":   "/acme/tools/_git/widget 7",
	"https://acme.visualstudio.com/_git/widget/pullrequest/7":                           "/acme/widget/_git/widget 7",
	"https://dev.azure.com/acme/tools/_apis/git/repositories/widget/pullRequests/7":     "/acme/tools/_git/widget 7",
	repoBase + "/acme/tools/_git/widget/pullrequest/7":                                  "/acme/tools/_git/widget 7",
	repoBase + "/acme/_git/widget/pullrequest/7":                                        "/acme/widget/_git/widget 7",
	"https://server.example/a/tfs/acme/_git/widget/pullrequest/7":                       "/acme/widget/_git/widget 7",
	"https://dev.azure.com/acme/tools/_git/widget":                                      "/acme/tools/_git/widget 0",

	"https://dev.azure.com/acme/tools/_git/widget/pullrequest/7x":          "",
	"https://dev.azure.com/acme/tools/_git/widget/pullrequest/99999999999": "",
	"https://dev.azure.com/acme/tools/_git/../pullrequest/7":               "",
	"https://dev.azure.com/acme/%2E%2E/_git/widget/pullrequest/7":          "",
	"https://dev.azure.com/_git/widget/pullrequest/7":                      "",
	"https://github.com/acme/widget/pull/7":                                "",
	"":                                                                     "",
}

func TestPastedPullRequests(t *testing.T) {
	client := expect.Must(azdo.New(&azdo.Options{BaseURL: repoBase}))
	for link, want := range pullURLs {
		repo, number, err := client.Repo(t.Context(), link)
		if want == "" {
			expect.Error(t, err, azdo.ErrInvalidInput)
		} else if err != nil {
			t.Errorf("%s: %v", link, err)
		} else {
			expect.Equal(t, fmt.Sprint(repo.URL, " ", number), repoBase+want)
		}
	}
}

func TestACompanysPullRequestIsNotLookedForOnThePublicService(t *testing.T) {
	_, _, err := expect.Must(azdo.New(nil)).Repo(t.Context(), "https://tfs.example/acme/tools/_git/widget/pullrequest/7") // makes no request
	expect.Error(t, err, azdo.ErrInvalidInput, "HLX_AZDO_URL")
}

func FuzzRepoURL(f *testing.F) {
	for link := range pullURLs {
		f.Add(link)
	}
	client := expect.Must(azdo.New(&azdo.Options{BaseURL: repoBase}))
	f.Fuzz(func(t *testing.T, link string) {
		repo, number, err := client.Repo(t.Context(), link)
		if err != nil {
			expect.Error(t, err, azdo.ErrInvalidInput)
			return
		}
		path, isOwn := strings.CutPrefix(repo.URL, repoBase+"/")
		if !isOwn || number < 0 || strings.Count(path, "/") > 3 || strings.ContainsAny(path, "?# \\") || strings.Contains("/"+path+"/", "/../") {
			t.Fatalf("%q gave %s and %d", link, repo.URL, number)
		}
	})
}

var oldCommit, newCommit = fake.CommitOf(1), fake.CommitOf(2)

// servePull has a pull request with one commit.
func servePull(t *testing.T, repo fake.GitRepo, before map[string]string, change fake.GitCommit, opts azdo.Options) (*azdo.Pull, *fake.AzDO) {
	change.SHA, change.Parent = newCommit, oldCommit
	repo.Name, repo.Commits = "widget", []fake.GitCommit{{SHA: oldCommit, Branch: "main", Writes: before}, change}
	repo.Pulls = []fake.GitPull{{Number: 7, Pushes: []string{oldCommit, newCommit}, Target: oldCommit}}
	server := fake.NewAzDO()
	t.Cleanup(server.Close)
	server.PutRepo(repo)
	opts.BaseURL = server.URL
	r, number, err := expect.Must(azdo.New(&opts)).Repo(t.Context(), "https://dev.azure.com/dnceng-public/public/_git/widget/pullrequest/7")
	if err != nil {
		t.Fatal(err)
	}
	return expect.Must(r.Pull(t.Context(), number)), server
}

func TestEveryKindOfChangedFile(t *testing.T) {
	const long = "func TestA() {\n\ta()\n\tb()\n\tc()\n\td()\n\te(1)\n}\n"
	large := strings.Repeat("a line of text\n", 80_000)
	before := map[string]string{"a_test.go": long, "gone.go": "x\n", "moved.go": "same\n", "old.go": "1\n", "logo.png": "\x00a", "large.txt": large}
	change := fake.GitCommit{
		Writes: map[string]string{
			"a_test.go": strings.Replace(long, "1", "2", 1), "a b&c#.json": "[1]", "new.go": "2\n", "logo.png": "\x00" + large, "large.txt": large + "more\n",
		},
		Deletes: []string{"gone.go"}, Moves: map[string]string{"src/moved.go": "moved.go", "new.go": "old.go"},
	}
	want := []azdo.FileDiff{
		{Path: "a b&c#.json", Added: true, Patch: "@@ -0,0 +1,1 @@\n+[1]\n\\ No newline at end of file\n"},
		{Path: "a_test.go", Patch: "@@ -3,5 +3,5 @@ func TestA() {\n \tb()\n \tc()\n \td()\n-\te(1)\n+\te(2)\n }\n"},
		{Path: "large.txt", Unread: "a file over 1 MiB is not compared"},
		{Path: "logo.png"},
		{Path: "new.go", OldPath: "old.go", Patch: "@@ -1,1 +1,1 @@\n-1\n+2\n"},
		{Path: "src/moved.go", OldPath: "moved.go"},
		{Path: "gone.go", Removed: true, Patch: "@@ -1,1 +0,0 @@\n-x\n"},
	}
	for _, noIDs := range []bool{false, true} {
		pull, server := servePull(t, fake.GitRepo{NoIDs: noIDs}, before, change, azdo.Options{})
		expect.Equal(t, *expect.Must(pull.Diff(t.Context())), azdo.Diff{Base: oldCommit, Files: want})
		expect.Equal(t, *expect.Must(pull.Repo.Compare(t.Context(), "main", newCommit)), azdo.Diff{Base: oldCommit, Files: want})
		server.Intercept("/iterations", fake.Status(http.StatusNotFound))
		expect.Equal(t, expect.Must(pull.Diff(t.Context())).Files, want)
	}
}

func TestAFileThatLooksLikeAProxysPageIsToldByItsID(t *testing.T) {
	change := fake.GitCommit{Writes: map[string]string{"index.html": "<html>\n"}}
	for _, noIDs := range []bool{false, true} {
		pull, _ := servePull(t, fake.GitRepo{NoIDs: noIDs}, nil, change, azdo.Options{})
		expect.Equal(t, expect.Must(pull.Diff(t.Context())).Files[0].Unread != "", noIDs)
	}
}

func manyFiles(n int) fake.GitCommit {
	change := fake.GitCommit{Writes: map[string]string{}}
	for i := range n {
		change.Writes[fmt.Sprintf("f%04d.go", i)] = "package f\n"
	}
	return change
}

func TestALargeChangeIsPagedAndOnlyItsFirstFilesAreRead(t *testing.T) {
	store := expect.Must(cache.Open(&cache.Options{Dir: t.TempDir()}))
	defer store.Close()
	pull, server := servePull(t, fake.GitRepo{}, nil, manyFiles(130), azdo.Options{Cache: store})
	for _, d := range []*azdo.Diff{expect.Must(pull.Diff(t.Context())), expect.Must(pull.Repo.Compare(t.Context(), oldCommit, newCommit))} {
		expect.Equal(t, len(d.Files), 130)
		expect.Equal(t, d.Truncated, false)
		expect.Has(t, d.Files[99].Patch, "+package f")
		expect.Has(t, d.Files[100].Unread, "only 100 files")
	}
	server.Requests()
	expect.Must(pull.Diff(t.Context()))
	expect.Equal(t, len(server.Requests()), 0)
}

func TestAListOfChangesThatNeverEndsIsCut(t *testing.T) {
	const entry = `[{"changeType":"add","item":{"path":"/f0000.go"}}]`
	pull, server := servePull(t, fake.GitRepo{}, nil, manyFiles(1), azdo.Options{})
	server.Intercept("/changes", fake.Body("application/json", `{"changeEntries":`+entry+`,"nextSkip":1,"nextTop":1}`))
	server.Intercept("/diffs/commits", fake.Body("application/json", `{"changes":`+entry+`}`))
	expect.Equal(t, expect.Must(pull.Diff(t.Context())).Truncated, true)
	expect.Equal(t, expect.Must(pull.Repo.Compare(t.Context(), oldCommit, newCommit)).Truncated, true)
}

func TestAnAnswerThatIsNotTheFileLeavesItUnread(t *testing.T) {
	for _, answer := range []http.HandlerFunc{
		fake.Body("application/octet-stream", ""), fake.Body("application/json", `{"objectId":"1"}`), fake.Body("text/html", "<html>"), fake.Status(http.StatusNotFound),
	} {
		pull, server := servePull(t, fake.GitRepo{NoIDs: true}, nil, manyFiles(1), azdo.Options{})
		server.Intercept("/items", answer)
		file := expect.Must(pull.Diff(t.Context())).Files[0]
		expect.Equal(t, []bool{file.Patch == "", file.Unread == ""}, []bool{true, false})
	}
}

func TestNoFileIsReadWhereSearchIsDisabled(t *testing.T) {
	pull, _ := servePull(t, fake.GitRepo{}, nil, manyFiles(1), azdo.Options{DisableFileSearch: true})
	expect.Equal(t, expect.Must(pull.Diff(t.Context())).Files, []azdo.FileDiff{{Path: "f0000.go", Added: true, Unread: "HLX_DISABLE_FILE_SEARCH is set"}})
}
