package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/azdo"
	"github.com/hlx-ci/hlx/ghactions"
	"github.com/hlx-ci/hlx/helix"
	"github.com/hlx-ci/hlx/internal/expect"
	"github.com/hlx-ci/hlx/maestro"
)

func TestDoctorIsNotFooledByAnotherWebServer(t *testing.T) {
	for _, c := range []struct {
		status int
		token  string
		faults int
	}{{200, "good-token", 4}, {404, "good-token", 4}, {403, "", 3}} {
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html")
			w.WriteHeader(c.status)
			fmt.Fprint(w, "<html>Hello</html>")
		}))
		t.Cleanup(other.Close)
		doctor := newMachine(t.TempDir(), t.Cleanup).command(t, "hlx", "doctor")
		doctor.Env = append(doctor.Env, "PATH=") // no az or gh to ask
		for _, name := range []string{"HLX_HELIX_URL", "HLX_AZDO_URL", "GITHUB_API_URL", "HLX_MAESTRO_URL"} {
			doctor.Env = append(doctor.Env, name+"="+other.URL)
		}
		for _, name := range []string{"HELIX_ACCESS_TOKEN", "AZDO_TOKEN", "GITHUB_TOKEN", "MAESTRO_BAR_TOKEN"} {
			doctor.Env = append(doctor.Env, name+"="+c.token)
		}
		if report, err := doctor.Output(); err == nil || strings.Count(string(report), "FAULT") != c.faults {
			t.Errorf("%+v: %v:\n%s", c, err, report)
		}
	}
}

func TestNoWayOfPrintingATokenShowsIt(t *testing.T) {
	const secret = "hunter2"
	for _, token := range []fmt.Stringer{helix.Token{Value: secret}, azdo.Token{Value: secret}, ghactions.Token{Value: secret}, maestro.Token{Value: secret}} {
		expect.Lacks(t, fmt.Sprintf("%v %+[1]v %#[1]v %s", token, expect.JSON(token)), secret)
	}
}

func TestABareRunIDGetsAdvice(t *testing.T) {
	said, _ := newMachine(t.TempDir(), t.Cleanup).command(t, "hlx", "diagnose", "41000000001").CombinedOutput()
	expect.Has(t, string(said), "for a GitHub Actions run or job, give its URL")
}
