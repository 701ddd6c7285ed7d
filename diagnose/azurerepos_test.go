package diagnose_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/diagnose"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
)

const azurePullURL = "https://dev.azure.com/dnceng-public/public/_git/widget/pullrequest/42"

var earlierHead = fake.CommitOf(7)

// azurePull is a pull request in Azure Repos, and its builds.
type azurePull struct {
	repo   fake.GitRepo
	pull   *fake.GitPull
	builds []fake.Build // its own is the last
}

func (p *azurePull) own() *fake.Build         { return &p.builds[len(p.builds)-1] }
func (p *azurePull) policy() *fake.Evaluation { return &p.pull.Policies[0] }

func (p *azurePull) commit(sha string) *fake.GitCommit {
	return &p.repo.Commits[slices.IndexFunc(p.repo.Commits, func(c fake.GitCommit) bool { return c.SHA == sha })]
}

// inAzureRepos tells a story with the builds and the history that it has on GitHub, and a policy that requires its build.
func (s story) inAzureRepos() *azurePull {
	builds, onGitHub := s.onAzure().contents()
	p := &azurePull{repo: fake.GitRepo{Name: "widget"}, builds: builds}
	for i := range builds {
		builds[i].Repository, builds[i].Head = "widget", fake.HeadSHA
	}
	before, after := map[string]string{}, map[string]string{}
	for _, file := range s.files {
		before[file], after[file] = strings.Repeat("\n", 900)+"size = 1\n", strings.Repeat("\n", 900)+"size = 2\n"
	}
	for _, c := range onGitHub.Commits {
		commit := fake.GitCommit{SHA: c.SHA, Parent: c.Parent, Branch: c.Branch, Title: c.Title, Writes: map[string]string{}}
		for file := range c.Patches {
			commit.Writes[file] = "words\n"
		}
		p.repo.Commits = append(p.repo.Commits, commit)
	}
	base := p.commit(mergeSHA).Parent
	p.commit(fake.BaseSHA).Writes, p.commit(fake.HeadSHA).Writes = before, after
	p.commit(mergeSHA).Merges, p.commit(olderMergeSHA).Merges = fake.HeadSHA, fake.HeadSHA
	p.repo.Commits = append(p.repo.Commits, fake.GitCommit{SHA: earlierHead, Parent: base})
	status := map[bool]string{true: "approved", false: "rejected"}[p.own().Result == "succeeded"]
	p.repo.Pulls = []fake.GitPull{{
		Number: 42, Pushes: []string{earlierHead, fake.HeadSHA}, Target: base, Merge: mergeSHA, Into: s.base,
		Policies: []fake.Evaluation{{Type: "Build", Status: status, Build: buildID}},
	}}
	p.pull = &p.repo.Pulls[0]
	return p
}

func (p *azurePull) serveWith(t testing.TB, opts diagnose.Options, token string) (*diagnose.Client, *fake.AzDO) {
	server := fake.NewAzDO(p.builds...)
	t.Cleanup(server.Close)
	server.PutRepo(p.repo)
	signIn := func(context.Context) (azdo.Token, error) { return azdo.Token{Value: token}, nil }
	opts.AzDO = expect.Must(azdo.New(&azdo.Options{BaseURL: server.URL, TestsURL: server.TestsURL, Token: signIn}))
	return newClient(t, opts), server
}

func (p *azurePull) serve(t testing.TB) (*diagnose.Client, *fake.AzDO) {
	return p.serveWith(t, diagnose.Options{}, "")
}

func (p *azurePull) diagnose(t testing.TB, target string) *diagnose.Diagnosis {
	client, _ := p.serve(t)
	return expect.Must(client.Diagnose(t.Context(), target, nil))
}

// outcome is a diagnosis in a few words.
func outcome(d *diagnose.Diagnosis) string {
	words := []string{string(d.Status)}
	for _, cause := range d.Causes {
		words = append(words, string(cause.Attribution))
	}
	for i, is := range []bool{d.Blocked, d.Waiting, len(d.Gaps) > 0} {
		if is {
			words = append(words, []string{"blocked", "waiting", "gap"}[i])
		}
	}
	return strings.Join(words, " ")
}

var (
	failingRun, passingRun = oneJob("Test", goFailure), oneJob("Test", stepPasses)

	greenStory  = story{here: passingRun, files: are("lib/size.go")}
	oldStory    = story{here: failingRun, files: are("lib/size.go"), onBranch: []storyRun{passingRun, failingRun}}
	flakyStory  = story{here: failingRun, files: are("lib/size.go"), onBranch: []storyRun{passingRun}, sameCommit: []storyRun{passingRun}}
	brokenStory = story{here: oneJob("Build", compileError), files: are("src/Dial.cs"), onBranch: []storyRun{oneJob("Build", stepPasses)}}
)

func TestVerdictsInAzureRepos(t *testing.T) {
	for want, s := range map[string]story{
		"passed": greenStory, "failed preexisting": oldStory, "failed flaky": flakyStory, "failed this-change blocked": brokenStory,
	} {
		for _, target := range []string{azurePullURL, fmt.Sprint(buildID)} {
			expect.Equal(t, outcome(s.inAzureRepos().diagnose(t, target)), want)
		}
	}
}

func TestThePatchInAzureReposIsReadByTheLine(t *testing.T) {
	const test = "package dial\n\nfunc TestDial(t *testing.T) {\n\ta()\n\tb()\n\tc()\n\td()\n\twait(%d)\n}\n"
	p := flakyStory.inAzureRepos()
	p.commit(fake.BaseSHA).Writes["dial_test.go"], p.commit(fake.HeadSHA).Writes["dial_test.go"] = fmt.Sprintf(test, 9), fmt.Sprintf(test, 1)
	d := p.diagnose(t, azurePullURL)
	expect.Equal(t, d.Causes[0].Attribution, diagnose.ThisChange)
	expect.Has(t, d.Causes[0].Because, "edits the test")

	// A file that is too large to compare may hold that edit too.
	p.commit(fake.HeadSHA).Writes["dial_test.go"] = strings.Repeat("// words\n", 200_000)
	d = p.diagnose(t, azurePullURL)
	expect.Equal(t, d.Causes[0].Attribution, diagnose.Unexplained)
	expect.Equal(t, d.Gaps, are("The edits of dial_test.go were not read: a file over 1 MiB is not compared."))

	p = brokenStory.inAzureRepos()
	p.commit(fake.HeadSHA).Writes["src/Dial.cs"] = "\xff\xfea\x00"
	expect.Equal(t, outcome(p.diagnose(t, azurePullURL)), "failed this-change blocked gap")
}

func TestWhatHoldsBackAPullRequestInAzureRepos(t *testing.T) {
	type edit = func(*azurePull)
	policy := func(e fake.Evaluation) edit {
		return func(p *azurePull) { p.pull.Policies = append(p.pull.Policies, e) }
	}
	posted := func(statuses ...fake.PullStatus) edit { return func(p *azurePull) { p.pull.Statuses = statuses } }
	both := func(a, b edit) edit { return func(p *azurePull) { a(p); b(p) } }
	noPolicy := func(p *azurePull) { p.pull.Policies = nil }
	oldBuild := func(p *azurePull) {
		p.own().Commit, p.own().Head, p.commit(olderMergeSHA).Merges = olderMergeSHA, "", earlierHead
	}
	ownBuild := fmt.Sprint("https://dev.azure.com/dnceng-public/public/_build/results?buildId=", buildID, "&view=codecoverage-tab")
	for name, c := range map[string]struct {
		story      story
		edit       edit
		want, says string
	}{
		"a required build has not started": {greenStory, policy(fake.Evaluation{Type: "Build", Name: "e2e", Status: "queued"}), "unknown blocked", "a required check has not reported: pipeline"},
		"nor beside an old failure":        {oldStory, policy(fake.Evaluation{Type: "Build", Name: "e2e", Status: "queued"}), "failed preexisting blocked", "it has not started"},
		"an optional one has not":          {greenStory, policy(fake.Evaluation{Type: "Build", Name: "e2e", Status: "queued", Optional: true}), "passed", "The optional build"},
		"a policy is off":                  {greenStory, policy(fake.Evaluation{Type: "Build", Name: "e2e", Status: "queued", Disabled: true}), "passed", "in 1 check"},
		"a policy does not apply":          {greenStory, policy(fake.Evaluation{Type: "Build", Name: "e2e", Status: "notApplicable"}), "passed", "in 1 check"},
		"a policy is broken":               {greenStory, policy(fake.Evaluation{Type: "Build", Name: "e2e", Status: "broken"}), "failed unexplained blocked", "status is broken"},
		"a policy has a new status":        {greenStory, func(p *azurePull) { p.policy().Status = "paused" }, "unknown blocked", "No result: widget-ci"},
		"reviews are missing":              {greenStory, policy(fake.Evaluation{Type: "Minimum number of reviewers", Status: "rejected"}), "passed", "waits for these policies: Minimum"},

		"the build has expired":      {greenStory, func(p *azurePull) { p.policy().Expired = true }, "unknown blocked", "it has expired"},
		"an old failure has expired": {oldStory, func(p *azurePull) { p.policy().Expired = true }, "failed preexisting blocked", "widget-ci (it has expired)"},
		"the target has moved":       {greenStory, func(p *azurePull) { p.policy().Behind = true }, "passed", "in 1 check"},
		"it is of an earlier push":   {greenStory, both(oldBuild, func(p *azurePull) { p.policy().Head = earlierHead }), "unknown blocked", "it built an earlier push"},
		"it is to be built again":    {greenStory, func(p *azurePull) { p.policy().Status = "queued" }, "unknown blocked", "it has not started"},
		"it is running":              {greenStory, func(p *azurePull) { p.policy().Status, p.own().Result = "running", "" }, "running blocked waiting", "Pending: widget-ci"},
		"it was cancelled":           {greenStory, func(p *azurePull) { p.policy().Status, p.own().Result = "rejected", "canceled" }, "unknown blocked", "No result: widget-ci"},
		"the policy lags":            {brokenStory, func(p *azurePull) { p.policy().Status = "approved" }, "failed this-change blocked", "src/Dial.cs"},
		"the policy has no context":  {oldStory, func(p *azurePull) { p.policy().Build = 0 }, "failed preexisting", "1 of 1 check"},
		"the policy is optional":     {brokenStory, func(p *azurePull) { p.policy().Optional = true }, "failed this-change blocked", "is optional"},

		"no policy":                     {oldStory, noPolicy, "failed preexisting", "None needs a fix"},
		"no policy, and no head":        {oldStory, both(noPolicy, func(p *azurePull) { p.own().Head = "" }), "failed preexisting", "None needs a fix"},
		"no policy, and an old build":   {greenStory, both(noPolicy, oldBuild), "unknown blocked", "only an earlier push"},
		"a namesake on GitHub is built": {brokenStory, both(noPolicy, func(p *azurePull) { p.own().Repository = "acme/widget" }), "unknown blocked", "Nothing has reported"},

		"conflicts":           {greenStory, func(p *azurePull) { p.pull.MergeStatus = "conflicts" }, "unknown blocked", "has conflicts"},
		"conflicts, old red":  {oldStory, func(p *azurePull) { p.pull.MergeStatus = "conflicts" }, "failed preexisting blocked", "has conflicts"},
		"the merge failed":    {greenStory, func(p *azurePull) { p.pull.MergeStatus = "failure" }, "unknown blocked", "cannot be merged"},
		"the merge is queued": {greenStory, func(p *azurePull) { p.pull.MergeStatus = "queued" }, "running blocked waiting", "the trial merge"},
		"a draft":             {greenStory, func(p *azurePull) { p.pull.Draft = true }, "unknown blocked", "is a draft"},
		"abandoned":           {greenStory, func(p *azurePull) { p.pull.Status = "abandoned" }, "unknown blocked", "was abandoned"},
		"completed":           {greenStory, func(p *azurePull) { p.pull.Status, p.policy().Expired = "completed", true }, "passed", "in 1 check"},

		"a status failed":          {greenStory, posted(fake.PullStatus{Name: "scan", State: "failed", URL: "https://scan.example/1?sig=secret"}), "failed unexplained blocked", `"https://scan.example/1"`},
		"and then passed":          {greenStory, posted(fake.PullStatus{Name: "scan", State: "failed"}, fake.PullStatus{Name: "scan", State: "succeeded"}), "passed", "in 2 checks"},
		"it failed before a push":  {greenStory, posted(fake.PullStatus{Name: "scan", State: "failed", Iteration: 1}), "passed", "in 1 check"},
		"a status has no state":    {greenStory, posted(fake.PullStatus{Name: "scan", Iteration: 2}), "running blocked waiting", "Pending: ci/scan"},
		"coverage stays pending":   {greenStory, posted(fake.PullStatus{Name: "coverage", State: "pending", URL: ownBuild}), "passed", "in 1 check"},
		"coverage fails too":       {oldStory, posted(fake.PullStatus{Name: "coverage", State: "failed", URL: ownBuild}), "failed unexplained preexisting blocked", "ci/coverage failed"},
		"a required status is due": {greenStory, policy(fake.Evaluation{Type: "Status", Name: "scan", Status: "queued"}), "unknown blocked", "ci/scan (it has not been posted)"},
		"its policy has reset it": {
			greenStory, both(policy(fake.Evaluation{Type: "Status", Name: "scan", Status: "queued"}), posted(fake.PullStatus{Name: "scan", State: "succeeded"})),
			"unknown blocked", "has not reported",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.story.inAzureRepos()
			c.edit(p)
			d := p.diagnose(t, azurePullURL)
			expect.Equal(t, outcome(d), c.want)
			expect.Has(t, expect.JSON(d), c.says)
		})
	}
}

func TestAPrivatePullRequestInAzureReposNeedsSignIn(t *testing.T) {
	p := oldStory.inAzureRepos()
	p.repo.Private = true
	for _, token := range []string{"", fake.RefusedToken} {
		for _, refusal := range []string{"", "redirect", "203"} {
			client, server := p.serveWith(t, diagnose.Options{}, token)
			server.Behave(fake.Quirks{Refusal: refusal})
			_, err := client.Diagnose(t.Context(), azurePullURL, nil)
			expect.Error(t, err, diagnose.ErrUnauthorized, "AZDO_TOKEN", "read code")
			expect.Lacks(t, err.Error(), fake.RefusedToken)
		}
	}
	// Its builds may be public all the same.
	expect.Equal(t, outcome(p.diagnose(t, fmt.Sprint(buildID))), "failed preexisting blocked gap")
	client, _ := p.serveWith(t, diagnose.Options{}, "a-token")
	expect.Equal(t, outcome(expect.Must(client.Diagnose(t.Context(), azurePullURL, nil))), "failed preexisting")
	_, err := client.Diagnose(t.Context(), azurePullURL+"0", nil)
	expect.Error(t, err, diagnose.ErrNotFound, "no pull request 420")
}

func TestEachRouteOfAzureReposCostsOnlyAGap(t *testing.T) {
	answers := map[string]http.HandlerFunc{
		"400": fake.Status(http.StatusBadRequest), "401": fake.Status(http.StatusUnauthorized), "404": fake.Status(http.StatusNotFound),
		"empty": fake.Body("application/json", ""), "null": fake.Body("application/json", "null"), "{}": fake.Body("application/json", "{}"),
		"page": fake.Body("text/plain", "<html>Denied</html>"), "no files": fake.Body("text/plain", `{"changeEntries":[]}`),
	}
	for _, s := range []story{greenStory, oldStory, brokenStory} {
		client, server := s.inAzureRepos().serve(t)
		whole := outcome(expect.Must(client.Diagnose(t.Context(), azurePullURL, nil)))
		for _, request := range server.Requests() {
			if !strings.Contains(request.Path, "/git/") && !strings.Contains(request.Path, "/policy/") {
				continue
			}
			for name, answer := range answers {
				if name == "no files" && !strings.HasSuffix(request.Path, "/changes") {
					continue
				}
				undo := server.Intercept(request.Path, answer)
				d, err := client.Diagnose(t.Context(), azurePullURL, nil)
				undo()
				want := strings.NewReplacer("passed", "unknown", " blocked", "").Replace(whole) + " blocked gap"
				switch isPull := strings.HasSuffix(request.Path, "/42"); {
				case isPull != (err != nil):
					t.Errorf("%s of %s: the error is %v", name, request.Path, err)
				case isPull:
				case name == "404" && !strings.Contains(request.Path, "/policy/"): // another route stands in
					expect.Equal(t, outcome(d), whole)
				case strings.HasSuffix(request.Path, "/changes") || strings.HasSuffix(request.Path, "/iterations"):
					expect.Equal(t, outcome(d), strings.Replace(want, "this-change", "unexplained", 1))
				default:
					expect.Equal(t, outcome(d), want)
				}
			}
		}
	}
}

func TestAPolicyLeadsToItsBuildWhereBuildsCannotBeListed(t *testing.T) {
	client, server := brokenStory.inAzureRepos().serve(t)
	server.Intercept("/build/builds", fake.Status(http.StatusBadRequest))
	d := expect.Must(client.Diagnose(t.Context(), azurePullURL, nil))
	expect.Has(t, expect.JSON(d), "Dial.cs", "builds could not be read")
	expect.Equal(t, []bool{d.Status == diagnose.Failed, d.Blocked}, []bool{true, true})
}

func TestABuildOfAzureReposFindsItsChange(t *testing.T) {
	onBranch := func(branch string) *azurePull {
		p := brokenStory.inAzureRepos()
		p.own().Branch, p.own().Commit = "refs/heads/"+branch, fake.HeadSHA
		return p
	}
	for _, branch := range []string{"fix", "no-pull-request", "main"} {
		d := onBranch(branch).diagnose(t, fmt.Sprint(buildID))
		expect.Equal(t, outcome(d), "failed this-change blocked")
		expect.Has(t, d.Causes[0].Because, "src/Dial.cs, which this change edits")
	}
	p := onBranch("main")
	p.commit(fake.HeadSHA).Title = "Dial faster"
	expect.Has(t, p.diagnose(t, fmt.Sprint(buildID)).Causes[0].Because, "first shows at "+fake.HeadSHA[:10]+" (Dial faster).")

	// The pull request has since dropped the edit that this build had.
	p = brokenStory.inAzureRepos()
	p.commit(earlierHead).Writes, p.commit(fake.HeadSHA).Writes = p.commit(fake.HeadSHA).Writes, nil
	p.own().Head, p.own().Commit = earlierHead, olderMergeSHA
	p.commit(olderMergeSHA).Parent, p.commit(olderMergeSHA).Merges = p.pull.Target, earlierHead
	expect.Equal(t, outcome(p.diagnose(t, fmt.Sprint(buildID))), "failed this-change blocked")
	p.own().Head = ""
	expect.Has(t, expect.JSON(p.diagnose(t, fmt.Sprint(buildID))), "nothing in it is cleared: it is of an earlier push")
}

func TestOtherPullRequestsInAzureReposAreWitnessesUnlessTheyAreABots(t *testing.T) {
	for author, want := range map[string]diagnose.Attribution{"": diagnose.Preexisting, "DotNet Bot": diagnose.Unexplained} {
		p := story{here: failingRun, files: are("lib/size.go"), onBranch: []storyRun{passingRun}}.inAzureRepos()
		own := *p.own()
		for _, n := range []int{50, 51} {
			head, other := fake.CommitOf(int64(n)), own
			other.ID, other.Branch, other.Head, other.Commit = buildID+n, fmt.Sprintf("refs/pull/%d/merge", n), head, fake.CommitOf(int64(n+10))
			p.builds = append(p.builds, other)
			p.repo.Commits = append(p.repo.Commits, fake.GitCommit{SHA: head, Parent: p.pull.Target, Writes: map[string]string{fmt.Sprint(n, ".txt"): "words\n"}})
			p.repo.Pulls = append(p.repo.Pulls, fake.GitPull{Number: n, Pushes: []string{head}, Target: p.pull.Target, Branch: head, Author: cmp.Or(author, "Person") + " " + head})
		}
		expect.Equal(t, p.diagnose(t, azurePullURL).Causes[0].Attribution, want)
	}
}

func TestAPullRequestOnACompanysServer(t *testing.T) {
	client, server := oldStory.inAzureRepos().serve(t)
	server.Behave(fake.Quirks{NewestVersion: "6.0"})
	d := expect.Must(client.Diagnose(t.Context(), strings.Replace(azurePullURL, "dev.azure.com", "devops.example", 1), nil))
	expect.Equal(t, outcome(d), "failed preexisting")
	expect.Has(t, d.Notes[0], "HLX_AZDO_URL", "devops.example")
}

func TestHistoryOfAPullRequestInAzureRepos(t *testing.T) {
	client, _ := oldStory.inAzureRepos().serve(t)
	h := expect.Must(client.TestHistory(t.Context(), "TestDial", azurePullURL, nil))
	expect.Equal(t, []string{h.Branch, h.Runs[0].Outcome, h.Runs[1].Outcome}, are("main", "passed", "failed"))
}

func TestAFlowsPullRequestInAzureRepos(t *testing.T) {
	for want, edit := range map[string]func(*fake.GitPull){
		"It waits on":             func(*fake.GitPull) {},
		"The flow has a conflict": func(pull *fake.GitPull) { pull.MergeStatus = "conflicts" },
		"no longer open":          func(pull *fake.GitPull) { pull.Status = "completed" },
	} {
		p := brokenStory.inAzureRepos()
		edit(p.pull)
		f := serveFlow(t, openedAt("https://dev.azure.com/dnceng-public/public/_apis/git/repositories/widget/pullRequests/42"))
		client, _ := p.serveWith(t, diagnose.Options{Maestro: f.flows}, "")
		d := expect.Must(client.Diagnose(t.Context(), "subscription:"+flowID, nil))
		expect.Has(t, d.Summary, want)
		expect.Equal(t, strings.Contains(outcome(d), "this-change"), p.pull.Status == "")
		expect.Equal(t, len(d.Gaps), 0)
	}
}
