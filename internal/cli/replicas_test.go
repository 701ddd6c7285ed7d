//go:build unix

package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/internal/fake"
	"github.com/hlx-ci/hlx/internal/valkey/valkeytest"
)

// deployment is two servers, each with its own cache folder and its own copy of the program, and their Valkey.
type deployment struct {
	*machine
	valkey   *valkeytest.Server
	replicas [2]*listening
	logs     [2]string
}

func deploy(t *testing.T, settings ...string) *deployment {
	d := &deployment{valkey: valkeytest.Start(t), machine: newMachine(t.TempDir(), t.Cleanup)}
	d.env = append(append(d.env, "HLX_VALKEY_URL="+valkeytest.URL(d.valkey.Address), "CI_CONTEXT_REPOS=*"), settings...)
	program := expect.Must(os.ReadFile(expect.Must(exec.LookPath("hlx-mcp"))))
	for i := range d.replicas {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "hlx-mcp"), program, 0o700); err != nil {
			t.Fatal(err)
		}
		own := *d.machine
		own.env = append(slices.Clone(d.env), "HLX_CACHE_DIR="+filepath.Join(dir, "cache"))
		t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
		d.replicas[i], d.logs[i] = own.listen(t), filepath.Join(dir, "log")
		log := expect.Must(os.Create(d.logs[i]))
		go func() { io.Copy(log, d.replicas[i].log); log.Close() }()
	}
	return d
}

func tokens(token string) []string {
	return []string{"Authorization: Bearer " + token, "X-AzDO-Token: " + token, "X-GitHub-Token: " + token, "X-Maestro-Token: " + token}
}

// diagnosisOn returns the result without its _meta, which says when it was fetched.
func diagnosisOn(l *listening, target, token string) string {
	answer := l.call("ci_diagnose", `{"target":"`+target+`"}`, tokens(token)...)
	if _, content, ok := strings.Cut(answer, `"content":`); ok {
		return content
	}
	return answer
}

func (d *deployment) downloads() int {
	all := slices.Concat(d.helix.Requests(), d.azdo.Requests(), d.github.Requests())
	return len(slices.DeleteFunc(all, func(r fake.Request) bool {
		return !r.Storage && !strings.Contains(r.Path, "/logs/") && !strings.HasSuffix(r.Path, "/console")
	}))
}

const triggerArgs = `{` + flowArg + `,"buildId":302140}`

func TestReplicasSendOneOfSixteenTriggers(t *testing.T) {
	for _, size := range []string{"1024", "0"} {
		d := deploy(t, "HLX_CACHE_MAX_SIZE_MB="+size)
		undo := d.maestro.Intercept("/trigger", fake.Status(http.StatusBadRequest))
		expect.Has(t, d.replicas[0].call("maestro_trigger_subscription", triggerArgs), `"isError":true`)
		undo()
		expect.Equal(t, d.posts(), 1)

		answers := make([]string, 16)
		var calls sync.WaitGroup
		for i := range answers {
			calls.Go(func() { answers[i] = d.replicas[i%2].call("maestro_trigger_subscription", triggerArgs) })
		}
		calls.Wait()
		all := strings.Join(answers, "")
		expect.Equal(t, []int{d.posts(), strings.Count(all, `"triggered":true`), strings.Count(all, `"triggered":false`)}, []int{1, 1, 15})
	}
}

func TestASecondReplicaDownloadsNoLog(t *testing.T) {
	d := deploy(t)
	for i, target := range []string{fake.SampleJob, fmt.Sprint(fake.SampleBuild), "acme/widget#42"} {
		token := fmt.Sprint("first-token-", i)
		first := diagnosisOn(d.replicas[0], target, token)
		cost := d.downloads()
		if expect.Has(t, first, "causes"); cost == 0 {
			t.Fatalf("%s needed no log", target)
		}
		expect.Equal(t, diagnosisOn(d.replicas[1], target, token), first)
		expect.Equal(t, d.downloads(), 0)
		expect.Equal(t, diagnosisOn(d.replicas[1], target, fmt.Sprint("second-token-", i)), first)
		expect.Equal(t, d.downloads(), cost)
	}
	expect.Lacks(t, d.valkey.Contents(), "first-token", "second-token", "good-token")

	// These leave the shared cache alone.
	d.env = append(d.env, "HELIX_ACCESS_TOKEN=first-token-0")
	tape := filepath.Join(t.TempDir(), "tape.zip")
	for _, flag := range []string{"--no-cache", "--record=" + tape} {
		output(t, d.command(t, "hlx", "diagnose", fake.SampleJob, flag))
		expect.Equal(t, d.downloads() > 0, true)
	}
	d.valkey.Do("FLUSHALL")
	output(t, d.command(t, "hlx", "diagnose", fake.SampleJob, "--replay", tape))
	expect.Equal(t, d.valkey.Contents(), "")
}

func TestATriggerOrAClearOutdatesTheOtherReplica(t *testing.T) {
	d := deploy(t)
	asksMaestro := func(replica int, token string) bool {
		d.maestro.Requests()
		expect.Has(t, d.replicas[replica].call("maestro_subscriptions", `{}`, tokens(token)...), fake.FlowFailingPR)
		return len(d.maestro.Requests()) > 0
	}
	expect.Equal(t, []bool{asksMaestro(0, "first-token"), asksMaestro(1, "first-token"), asksMaestro(1, "second-token")}, []bool{true, false, true})
	expect.Has(t, d.replicas[0].call("maestro_clear_cache", `{}`, tokens("first-token")...), "is cleared")
	expect.Equal(t, []bool{asksMaestro(1, "first-token"), asksMaestro(1, "second-token")}, []bool{true, false})
	expect.Has(t, d.replicas[0].call("maestro_trigger_subscription", triggerArgs), `"triggered":true`)
	expect.Equal(t, asksMaestro(1, "second-token"), true)
}

func TestReplicasOutliveTheirValkey(t *testing.T) {
	for _, kind := range []string{"killed", "paused"} {
		t.Run(kind, func(t *testing.T) {
			d := deploy(t)
			stop, start := d.valkey.Kill, d.valkey.Restart
			if kind == "paused" {
				stop, start = d.valkey.Pause, d.valkey.Resume
			}
			// Each token is given a console of its own, so that another's answer would be a wrong one.
			d.helix.Intercept("/console", func(w http.ResponseWriter, r *http.Request) {
				fake.Body("text/plain", "error CS0103: caller "+strings.ToUpper(r.Header.Get("Authorization"))+" failed\n")(w, r)
			})
			var want [4]string
			for i := range want {
				want[i] = diagnosisOn(d.replicas[0], fake.SampleJob, fmt.Sprint("team", i))
				expect.Has(t, want[i], fmt.Sprint("TEAM", i))
			}
			var answered atomic.Int64
			var done atomic.Bool
			var callers sync.WaitGroup
			defer callers.Wait()
			defer done.Store(true)
			for i := range 8 {
				callers.Go(func() {
					for ; !done.Load(); answered.Add(1) {
						expect.Equal(t, diagnosisOn(d.replicas[i%2], fake.SampleJob, fmt.Sprint("team", i/2)), want[i/2])
					}
				})
			}
			awaitAnswers := func() {
				enough := answered.Load() + 40
				valkeytest.Await(t, "more calls are answered", func() bool { return answered.Load() > enough })
			}
			awaitLogs := func(text string) {
				for _, log := range d.logs {
					valkeytest.Await(t, "the log says "+text, func() bool { return strings.Contains(expect.Content(log), text) })
				}
			}

			awaitAnswers()
			stop()
			awaitLogs("Valkey cannot be used")
			awaitAnswers()
			refusal := d.replicas[0].call("maestro_trigger_subscription", triggerArgs)
			expect.Has(t, refusal, `"isError":true`, "nothing was triggered", "Try again when Valkey is back")
			expect.Equal(t, d.posts(), 0)

			start()
			awaitLogs("Valkey is in use again")
			awaitAnswers()
			afterwards := map[string]string{"killed": "Valkey has restarted", "paused": `"triggered":true`}[kind]
			expect.Has(t, d.replicas[1].call("maestro_trigger_subscription", triggerArgs), afterwards)
			for _, log := range d.logs {
				expect.Equal(t, strings.Count(expect.Content(log), "Valkey cannot be used"), 1)
				expect.Lacks(t, expect.Content(log)+refusal, passwordWords...)
			}
		})
	}
}

var passwordWords = strings.FieldsFunc(valkeytest.Password, func(r rune) bool { return r < 'a' })

func TestACommandsCooldownOutlastsARestartOfValkey(t *testing.T) {
	v, m := valkeytest.Start(t), newMachine(t.TempDir(), t.Cleanup)
	m.env = append(m.env, "HLX_VALKEY_URL="+valkeytest.URL(v.Address))
	expect.Has(t, output(t, m.command(t, "mstro", "trigger-daily-update")), "accepted")
	v.Kill()
	v.Restart()
	said, _ := m.command(t, "mstro", "trigger-daily-update").CombinedOutput()
	expect.Has(t, strings.Join(strings.Fields(string(said)), " "), "nothing was triggered", "Valkey has restarted", "Try again after")
	expect.Equal(t, m.posts(), 1)
}

func TestDoctorChecksValkey(t *testing.T) {
	v, m := valkeytest.Start(t), newMachine(t.TempDir(), t.Cleanup)
	doctor := func(url string, args ...string) string {
		cmd := m.command(t, "hlx", append([]string{"doctor"}, args...)...)
		cmd.Env = append(cmd.Env, "HLX_VALKEY_URL="+url)
		said, _ := cmd.CombinedOutput()
		expect.Lacks(t, string(said), passwordWords...)
		return fmt.Sprint(string(said), "exit ", cmd.ProcessState.ExitCode())
	}
	url := valkeytest.URL(v.Address)
	expect.Has(t, doctor(" "+url+"\r\n"), "ok    Valkey  "+v.Address, "exit 0")
	expect.Has(t, doctor(url+"/x"), "HLX_VALKEY_URL is not a Valkey URL", "USER:PASSWORD@", "exit 2")
	v.Do("CONFIG", "SET", "maxmemory", "1gb", "maxmemory-policy", "volatile-lru")
	expect.Has(t, doctor(url), "note  Valkey", "noeviction", "exit 0")
	v.Kill()
	expect.Has(t, doctor(url), "FAULT Valkey", "connection refused", "ok    Cache", "exit 1")
	expect.Has(t, doctor(url, "--json"), `"valkey":{"address":"`+v.Address+`","fault":`)
}
