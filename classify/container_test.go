package classify_test

import "testing"

func TestADockerActionFailsWithoutTheRunnersWord(t *testing.T) {
	const start = "##[group]Run acme/publish@v1\nwith:\n##[endgroup]\n##[command]/usr/bin/docker run --name a1 --workdir /github/workspace --rm widget\n"
	const failure, cleanUp = "error: the site has no index page\n", "Post job cleanup.\ngit version 2.50.0\nCleaning up orphan processes\n"
	for log, want := range map[string]string{
		start + failure + cleanUp:                                            "Unknown: " + failure,
		start + "Published\n" + cleanUp:                                      "",
		start + failure + noise(20) + cleanUp:                                "",
		start + failure + actionsStep("./deploy.sh", "Deployed\n") + cleanUp: "",
	} {
		if got := describe(read(t, log, nil).Findings); got != want {
			t.Errorf("got %q, want %q, from\n%s", got, want, log)
		}
	}
}
