package classify

const sourcePosition = `(?P<file>(?:[A-Za-z]:)?[^\s:]+\.\w+):(?P<line>\d+)`

// buildRules know compilers, linkers, linters and package managers outside .NET.
func buildRules() []rule {
	broken := func(role role, extent extent, pattern, example string) rule {
		return rule{role: role, category: BuildFailure, extent: extent, pattern: pattern, example: example}
	}
	return []rule{
		// Compilers and linkers.
		broken(proof, diagnostic, `^\s*(?:\[\w+\] +|❌ +)?`+sourcePosition+`(?::\d+(?:-\d+)?)?(?::| -) (?P<message>(?:fatal )?error\b.*)`,
			"src/dial.c:14:3: error: 'port' undeclared\n   14 |   port = 3;"),
		broken(proof, indented, `^\[ERROR\] (?P<file>\S+\.(?:java|kt|scala|groovy)): ?[\[(](?P<line>\d+)[\d, :]*[\])] (?P<message>.*)`,
			"[ERROR] /src/Dial.java:[14,9] cannot find symbol"),
		broken(proof, nil, `^\[error\] `+sourcePosition+`(?::\d+)?: (?P<message>.*)`,
			"[error] /src/Dial.scala:14:9: not found: value port"),
		broken(proof, nil, `^e: (?:file://)?(?P<file>\S+\.kts?): ?\(?(?P<line>\d+)(?:, \d+\):|:\d+) (?P<message>.*)`,
			"e: file:///src/Dial.kt:14:9 Unresolved reference: port"),
		broken(proof, paragraph, `^\s*error\[E\d+\]: `,
			"error[E0425]: cannot find value `port` in this scope\n --> src/dial.rs:14:5"),
		broken(proof, nil, `^(?:vet: )?(?P<file>\S+\.go):(?P<line>\d+):\d+: (?P<message>.*)`,
			"./dial.go:14:2: undefined: port"),
		broken(proof, nil, `(?P<message>undefined reference to .*|multiple definition of .*|ld(?:\.lld)?: (?:error: |cannot find |library not found).*)`,
			"dial.c:(.text+0x1a): undefined reference to `connect_to'"),
		broken(proof, indented, `^Undefined symbols for architecture|^\s*CMake Error\b`,
			"CMake Error at CMakeLists.txt:14 (find_package):\n  Could not find ZLIB"),
		broken(clue, lines(4), `^configure: error: |^FAILED: (?:\[code=\d+\] )?\S+\.(?:o|obj|so|a|dll|lib|exe)\b|No rule to make target|^ERROR in \S|^Module not found: |^Failed to compile|^! (?:LaTeX Error|Undefined control sequence)|^== Compilation error|^ERROR: \S+BUILD(?:\.bazel)?:\d+`,
			"configure: error: no acceptable C compiler found"),
		broken(clue, stack, `^\s*(?:SyntaxError|IndentationError|PHP Parse error|Parse error): `,
			"SyntaxError: Unexpected token '}'"),

		// Linters and formatters.
		broken(proof, nil, `^\s*(?P<line>\d+):\d+ +error  +(?P<message>.*)`,
			"  14:7  error  'port' is never used  no-unused-vars"),
		broken(clue, diagnostic, `^(?P<file>\S+\.pyi?):(?P<line>\d+):\d+: (?P<message>[A-Z]+\d+:? .*)`,
			"widget/dial.py:14:1: F401 'os' imported but unused"),
		broken(clue, lines(3), `^(?P<file>\S+):(?P<line>\d+):\d+: [CEFW]: (?P<message>.*)`,
			"lib/dial.rb:14:3: C: Style/Not: Use ! instead of not."),
		broken(clue, lines(8), `^[Ww]ould reformat:? |^Diff in \S+(?: at line |:)\d+|Code style issues (?:were )?found|^- hook id: |files were modified by this hook|code should be clang-formatted|had format violations|(?i:\blint(?:er|ing)? (?:has )?failed)`,
			"would reformat widget/dial.py"),

		// Package managers.
		broken(clue, lines(6), `ERROR: (?:Could not find a version|No matching distribution|Failed building wheel|Cannot install|ResolutionImpossible)|PackagesNotFoundError|No solution found when resolving|version solving failed`,
			"ERROR: No matching distribution found for widget==9"),
		broken(clue, lines(6), `^npm (?:ERR!|error) code (?:ERESOLVE|ETARGET|E404|EUSAGE|EINTEGRITY)|ERR_PNPM_(?:OUTDATED_LOCKFILE|NO_MATCHING)|lockfile (?:needs to be updated|would have been modified)`,
			"npm error code ERESOLVE"),
		broken(clue, lines(6), `Could not resolve (?:dependencies for|all (?:files|dependencies|artifacts))|Could not find (?:artifact|gem|compatible versions)|failed to select a version for|missing go\.sum entry|updates to go\.mod needed|requirements could not be resolved`,
			"Could not find gem 'widget' in any of the gem sources"),

		// Build tools pass on the error of whatever they ran.
		{role: clue, extent: paragraph, below: true, pattern: `^\* What went wrong:$|^rake aborted!$`,
			example: "* What went wrong:\nTask 'pack' not found in root project."},
		{role: clue, extent: lines(3), pattern: `^\[ERROR\] (?P<message>Failed to execute goal .*)`,
			example: "[ERROR] Failed to execute goal widget:pack on project widget: no descriptor"},
	}
}

// hintRules weigh the lines near the end of a failed step that no other rule explained.
func hintRules() []rule {
	return []rule{
		{role: filler, pattern: `[✓✔√] |\.\.\. ?(?:ok|skipped)$|^\s*ok\s|\bPASS(?:ED)?\b|\[ +OK \]|  OK(?: \(.*\))?$|^=== (?:RUN|PAUSE|CONT) |^\s*Passed |` +
			`^> Task \S+(?: [A-Z]+-[A-Z-]+| SKIPPED)?$|^(?:\[INFO\])?\s*(?:Download(?:ing|ed)|Compiling|Installing|Collecting|Fetching|Unpacking|Setting up|Requirement already)\b|^npm (?:WARN|warn|notice)`,
			example: "  ✓ reports an error"},
		{role: harmless, pattern: `(?i)\b(?:0|no|without) (?:error|fail)|(?:errors?|failed|failures?)[:=] ?0\b|-W(?:no-)?error|^npm ERR!|^\++ ?(?:echo|set) `,
			example: "cc -Werror -c dial.c"},
		{role: hint, category: BuildFailure, pattern: `^` + sourcePosition + `(?::\d+)?:? (?P<message>[A-Z]+\d+[ /].*)`,
			example: "docs/dial.md:14:1 MD022 Headings need blank lines"},
		{role: hint, pattern: `(?i)^\W*(?:fatal|error)(?:\]|:| -|!)|: (?:fatal |internal )?error:`, example: "error: the tag v9 already exists"},
		{role: hint, pattern: `^\s*(?:Caused by: |Uncaught )?[\w.:$]*(?:Error|Exception)(?: \[\w+\])? ?: `, example: "TypeError: port is not a function"},
		{role: hint, pattern: `: (?:command )?not found$|is not recognized as (?:an internal|the name)|: No such file or directory|: Permission denied`, example: "run.sh: line 3: widget: command not found"},
		{role: hint, pattern: `^\s*(?:FAIL(?:ED|URE)?|ERROR)\b|\b(?:FAIL|ERROR)[:!]|\bFAILED$|^\s*[✗✖✘❌×]`, example: "FAIL: check-links"},
		{role: mention, pattern: `(?i)\b(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|cannot|can't|could not|couldn't|unable to|not found|denied|invalid|missing|timed out|undefined|unexpected|expected|mismatch|violation)\b`,
			example: "the checksum is invalid"},
		{role: mention, pattern: `(?i)\bwarning:|^diff --git|^(?:---|\+\+\+) \S`, example: "dial.c:3: warning: unused variable"},
	}
}
