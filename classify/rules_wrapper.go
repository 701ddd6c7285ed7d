package classify

// wrapperRules know the tools that pass on the error of whatever they ran.
func wrapperRules() []rule {
	return []rule{
		// Gradle and Rake.
		{role: clue, extent: paragraph, below: true, closing: true, wraps: true, detail: lazyRegexp(`^> (?P<message>.*)`), pattern: `^\* What went wrong:$|^rake aborted!$`,
			example: "* What went wrong:\nTask 'pack' not found in root project."},

		{role: clue, extent: while(`^[+|]`), below: true, wraps: true, pattern: `^Dependabot encountered '\d+' error`,
			example: "Dependabot encountered '1' error(s) during execution, please check the logs for more details."},
		{role: echo, pattern: `^(?:Error: )?Dependabot encountered an error`, example: "##[error]Dependabot encountered an error performing the update"},

		// RPM, Mock and Copr.
		{role: echo, category: TestFailure, aftermath: true, pattern: `^\s*(?:error: )?Bad exit status from \S+ \(%check\)`, example: "error: Bad exit status from /var/tmp/rpm-tmp.1 (%check)"},
		{role: echo, category: BuildFailure, aftermath: true, pattern: `^\s*(?:error: )?Bad exit status from \S+ \(%|^Child return code was: [1-9]`,
			example: "error: Bad exit status from /var/tmp/rpm-tmp.1 (%build)"},
		{role: echo, category: BuildFailure, pattern: `^RPM build errors:$|^Copr build error: `, example: "RPM build errors:"},

		// Maven. The Enforcer's reasons may be far above its closing word.
		{role: reason, extent: until(`^$|^\[[A-Z]+\]`), pattern: `^\[(?:WARNING|ERROR)\] Rule \d+: \S+ failed with message:$`,
			example: "[WARNING] Rule 0: BannedDependencies failed with message:\nFound Banned Dependency: gadget:1.0"},
		{role: reason, pattern: `^(?:Dependency convergence|Require upper bound dependencies) error for \S+`,
			example: "Dependency convergence error for org.acme:gadget:1.0 paths to dependency are:"},
		{role: clue, extent: mavenError, below: true, closing: true, wraps: true, pattern: `^\[ERROR\] (?P<message>Failed to execute goal .*)`,
			example: "[ERROR] Failed to execute goal widget:pack on project widget: no descriptor"},

		// pre-commit.
		{role: clue, category: BuildFailure, extent: until(`\.{3}(?:Passed|Failed|\(.*\)Skipped|Skipped)$|^pre-commit hook\(s\)|^##\[`), below: true, closing: true, wraps: true,
			pattern: `^(?P<message>\w.*?)\.{3,}Failed$`, title: "A hook failed", example: "black......Failed\n- hook id: black\n\nreformatted dial.py"},
	}
}
