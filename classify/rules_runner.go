package classify

const (
	cancelled = "Cancelled, possibly for taking too long"

	nonZero  = `-?[1-9]\d*`
	exitCode = `(?P<exit>0x[[:xdigit:]]{8}|` + nonZero + `)`
)

// annotationRule takes a line that the runner marks as an error and no other rule knows.
var annotationRule = rule{role: clue}

// runnerRules know the CI systems themselves: their steps, and their own failures.
func runnerRules() []rule {
	return []rule{
		// Helix. Its header and trailer hold the work item's name, which must decide nothing.
		{role: harmless, pattern: `^Console log: '`,
			example: "Console log: 'Segmentation fault' from job 1 workitem 2 (queue) executed on machine m"},
		{role: verdict, category: Timeout, aftermath: true, exit: exitHelixTimeout,
			pattern: `^\['.*' (?:END OF )?WORK ITEM LOG(?: TRUNCATED)?: Command timed out`,
			example: "['Widget.Tests' WORK ITEM LOG TRUNCATED: Command timed out, and was killed]"},
		{role: echo, pattern: `^\['.*' (?:END OF )?WORK ITEM LOG(?: TRUNCATED)?: Command exited with ` + exitCode,
			example: "['Widget.Tests' END OF WORK ITEM LOG: Command exited with 1]"},
		{role: succeeded, pattern: `^\['.*' END OF WORK ITEM LOG: Command exited with 0`,
			example: "['Widget.Tests' END OF WORK ITEM LOG: Command exited with 0]"},
		{role: harmless, pattern: `^\['.*' (?:END OF )?WORK ITEM LOG`,
			example: "['Segmentation fault' END OF WORK ITEM LOG]"},
		{role: verdict, category: Timeout, aftermath: true, exit: exitHelixTimeout,
			pattern: `^\[EXECUTION TIMED OUT\]|Executor timed out after \d+ seconds`,
			example: "Exit Code:-3Executor timed out after 900 seconds and was killed"},
		{role: verdict, category: Timeout, aftermath: true, title: "The workload timed out",
			pattern: `^ERROR: WORKLOAD TIMED OUT`,
			example: "ERROR: WORKLOAD TIMED OUT - Killing user command.."},
		{role: echo, aftermath: true, pattern: `^----- end .* exit code ` + exitCode,
			example: "----- end Mon Mar 2 10:00:00 UTC 2026 ----- exit code 3 -----"},
		{role: succeeded, pattern: `^----- end .* exit code 0\b|^XHarness exit code: 0\b`,
			example: "----- end Mon Mar 2 10:00:00 UTC 2026 ----- exit code 0 -----"},
		{role: echo, pattern: `^exit code ` + exitCode + ` means |^Exit Code: ?` + exitCode + `$`,
			example: "exit code 3 means Unknown"},

		{role: verdict, category: Timeout, aftermath: true, failsStep: true, title: "The Helix job monitor ran out of time",
			pattern: `Helix Job Monitor timed out after`,
			example: "##[error]Helix Job Monitor timed out after 355 minute(s)."},

		// A shell's trace quotes commands, not their results.
		{role: harmless, pattern: `^\++ ?(?:echo|printf|grep|export) `,
			example: "+ grep 'Segmentation fault' out.txt"},

		// GitHub Actions and Azure Pipelines.
		{role: scriptStarted, pattern: `^##\[group\]Run (?P<name>.*)`, example: "##[group]Run make test"},
		{role: stepStarted, pattern: `^##\[section\]Starting: (?P<name>.*)|^Post job cleanup\.$|^Cleaning up orphan processes$`,
			example: "##[section]Starting: Build"},
		{role: stepEnded, pattern: `^##\[section\]Finishing: `, example: "##[section]Finishing: Build"},
		{role: attemptFailed, pattern: `^##\[warning\](?:Attempt \d+ failed\. Reason: |RetryHelper encountered task failure, will retry)`,
			example: "##[warning]Attempt 1 failed. Reason: Child_process exited with error code 1"},
		{role: echo, failsStep: true, pattern: `^Final attempt failed\. Child_process exited with error code ` + exitCode,
			example: "##[error]Final attempt failed. Child_process exited with error code 1"},
		{role: harmless, pattern: `^##\[(?:warning|debug)\]`, example: "##[warning]Connection refused, retrying"},
		{role: echo, failsStep: true,
			pattern: `^(?:Error: )?(?:Process completed with exit code |(?:Bash|Cmd\.exe|PowerShell) exited with code '|ERROR: (?:Job failed: exit (?:code|status)|script returned exit code) |Exited with code exit status )` + exitCode,
			example: "##[error]Process completed with exit code 2."},
		{role: echo, pattern: `^Executing the custom container implementation failed|^(?:Error: )?buildx (?:call )?failed with: |^issues found$`,
			example: "##[error]buildx failed with: ERROR: failed to solve"},
		// Commands to the runner, which stay as they are in a log from anywhere else.
		{role: clue, pattern: `^::error(?: file=(?P<file>[^,]+?)(?:,line=(?P<line>\d+))?(?:,.*?)?| .*?)?::(?P<message>.+)|^##vso\[task\.logissue type=error[^\]]*\](?P<message>.+)`,
			example: "::error file=docs/dial.md,line=14::The link is broken"},
		{role: verdict, category: Timeout, aftermath: true, failsStep: true, title: "The job ran out of time",
			pattern: `ran longer than the maximum time of|has exceeded the maximum execution time|^The job exceeded the maximum time limit|Job failed: execution took longer than`,
			example: "##[error]The job running on agent Pool 3 ran longer than the maximum time of 90 minutes."},
		{role: verdict, category: Timeout, aftermath: true, failsStep: true, title: "The step ran out of time",
			pattern: `^The (?:action (?:'.*' )?|task )has timed out`,
			example: "##[error]The action 'Unit tests' has timed out after 20 minutes."},
		{role: verdict, category: Timeout, aftermath: true, failsStep: true, title: cancelled,
			pattern: `^(?:Error: )?The [Oo]peration (?:was|will be) canceled\.$`,
			example: "##[error]The operation was canceled."},
		{role: verdict, category: InfrastructureError, failsStep: true, title: "The runner was lost",
			pattern: `(?:runner|agent) has received a shutdown signal|lost communication with the server|We stopped hearing from agent|Job failed \(system failure\)`,
			example: "##[error]We stopped hearing from agent Pool 3. Verify the agent machine is running."},
		{role: verdict, category: InfrastructureError, failsStep: true, title: "The runner was lost",
			pattern: `^An error occurred while provisioning resources \(Error Type: (?:Disconnect|Timeout)\)`,
			example: "##[error]An error occurred while provisioning resources (Error Type: Timeout)."},
		{role: verdict, category: InfrastructureError, failsStep: true, title: "Billing kept the job from starting",
			pattern: `job was not started because .*(?:payments|billing|spending limit|budget)|No hosted parallelism has been purchased|has no free minutes remaining`,
			example: "##[error]The job was not started because recent account payments have failed."},

		// Jenkins goes on to archive and to notify.
		{role: echo, aftermath: true, pattern: `^Build step '.*' marked build as failure$|^Stage ".*" skipped due to earlier failure`,
			example: "Build step 'Execute shell' marked build as failure"},

		// Travis CI, and others that stop a silent job.
		{role: stepEnded, failsStep: true, pattern: `" (?:failed and )?exited with ` + exitCode + `(?: during .*)?\.$`,
			example: `The command "make check" exited with 2.`},
		{role: stepEnded, pattern: `" exited with 0\.$|^travis_fold:end:(?:before_install|install|before_script)`,
			example: `The command "make" exited with 0.`},
		{role: harmless, pattern: `^The command ".*" failed\. Retrying`, example: `The command "make" failed. Retrying, 2 of 3.`},
		{role: echo, aftermath: true, pattern: `^The command "(?:.*[^.])?$`, example: `The command "if true; then`},
		{role: echo, pattern: `^Done\. Your build exited with ` + exitCode, example: "Done. Your build exited with 1."},
		{role: verdict, category: Timeout, aftermath: true, failsStep: true, title: "Killed for printing nothing",
			pattern: `^No output has been received in the last|^Too long with no output`,
			example: "No output has been received in the last 10m0s, this potentially indicates a stalled build"},
		{role: verdict, category: InfrastructureError, failsStep: true, pattern: `^The job exceeded the maximum log length`,
			example: "The job exceeded the maximum log length, and has been terminated."},
	}
}

// infrastructureRules are mostly clues: tools retry, and tests provoke these errors on purpose.
func infrastructureRules() []rule {
	infrastructure := func(pattern, example string) rule {
		return rule{role: clue, category: InfrastructureError, pattern: pattern, example: example}
	}
	return []rule{
		{role: harmless, pattern: `^\s*(?:WARNING: Retrying|warning: spurious network error|Warning: Problem .*Will retry|npm (?:WARN|warn) )`,
			example: "warning: spurious network error (2 tries remaining): Connection reset by peer"},
		{role: clue, category: InfrastructureError, extent: lines(4), title: "The .NET SDK or runtime is missing",
			detail:  lazyRegexp(`^(?:Requested SDK version|Framework): (?P<message>.*)`),
			pattern: `A compatible (?:installed )?\.NET SDK .*was not found|^You must install (?:or update )?\.NET to run`,
			example: "A compatible .NET SDK was not found.\n\nRequested SDK version: 10.0.100"},
		{role: clue, category: InfrastructureError, lasting: true, pattern: `(?i)no space left on device|not enough space on the disk|disk quota exceeded`,
			example: "tar: out.bin: Cannot write: No space left on device"},
		infrastructure(`(?i)could not resolve host|temporary failure (?:in name resolution|resolving)|name or service not known|no such host|nodename nor servname|\b(?:EAI_AGAIN|ENOTFOUND)\b|UnknownHostException`,
			"curl: (6) Could not resolve host: packages.example.org"),
		infrastructure(`(?i)connection (?:timed out|reset by peer)|network is unreachable|no route to host|TLS handshake timeout|i/o timeout|read timed out|\b(?:ETIMEDOUT|ECONNRESET)\b|socket hang up|failed to connect to \S+ port`,
			"dial tcp 192.0.2.1:443: i/o timeout"),
		infrastructure(`(?i)\b(?:429|50[0234])[ :(]+(?:too many requests|internal server error|bad gateway|service (?:temporarily )?unavailable|gateway time)|returned error: (?:40[13]|429|5\d\d)`,
			"Response status code does not indicate success: 503 (Service Unavailable)."),
		infrastructure(`(?i)rate limit exceeded|secondary rate limit|toomanyrequests`,
			"toomanyrequests: You have reached your pull rate limit."),
		infrastructure(`(?i)\b40[13][ :(]+(?:unauthorized|forbidden)|\(HTTP 40[13]\)|bad credentials|not accessible by integration|is not authorized to perform|could not load credentials|unable to locate credentials|authentication (?:failed for|required)|authentication_failure|username and password required|permission denied \(publickey|could not read username|input required and not supplied|\bENEEDAUTH\b`,
			"fatal: Authentication failed for 'https://example.org/widget.git/'"),
		infrastructure(`(?i)certificate (?:verify failed|has expired)|unable to get local issuer certificate|x509: certificate|(?:error: no|no alternative) certificate subject|PKIX path`,
			"SSL certificate problem: certificate has expired"),
		infrastructure(`fatal: (?:unable to access|couldn't find remote ref|Remote branch \S+ not found|[Tt]he remote end hung up|early EOF|reference is not a tree|Could not read from remote)|error: RPC failed`,
			"fatal: couldn't find remote ref refs/heads/gone"),
		infrastructure(`Error response from daemon|Cannot connect to the Docker daemon|manifest unknown|pull access denied|ImagePullBackOff|failed to resolve source metadata|pod failed to come online|denied: (?:requested access|permission_denied|installation not allowed)|no basic auth credentials|dependency failed to start: container`,
			"docker: Error response from daemon: manifest for widget:9 not found"),
		infrastructure(`Unable to (?:resolve action|download artifact)|Failed to download (?:action|archive)|Failed to (?:CreateArtifact|FinalizeArtifact)|Artifact storage quota|with architecture '\w+' was not found|Unable to find (?:Node|Go) version`,
			"##[error]Unable to resolve action `acme/setup@v9`, repository not found"),
		infrastructure(`^E: (?:Failed to fetch|Unable to (?:fetch|locate package)|Could not get lock|The repository )|Hash Sum mismatch|Could not transfer artifact|Could not (?:GET|HEAD) '|CondaHTTPError|error: failed to download from|Gem::RemoteFetcher`,
			"E: Failed to fetch http://mirror.example.org/pool/zlib.deb  404  Not Found"),
		infrastructure(`(?i)device (?:was )?not found|no devices/emulators found|device offline|failed to find a suitable (?:device|simulator)|unable to boot (?:the )?(?:device|simulator)|INSTALL_FAILED_`,
			"adb: no devices/emulators found"),
		infrastructure(`(?i)device '\S+' not found|failed to find compatible device|no (?:attached )?devices? (?:with|supports) |devices are offline|did not detect boot completion|`+
			`failed to find/create suitable simulator|(?:emulator|simulator) (?:failed to|did not) (?:boot|start)|timeout waiting for emulator|cannot connect to daemon|can't find service: package`,
			"[10:00:00] crit: Failed to find compatible device: x86_64"),
		infrastructure(`\bspawn \S+ ENOENT|Unable to locate executable file`,
			"Error: spawn git ENOENT"),
	}
}
