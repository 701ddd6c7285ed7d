package classify

const sourcePosition = `(?P<file>(?:[A-Za-z]:)?[^\s:]+\.\w+):(?P<line>\d+)`

// buildRules know compilers, linkers, linters and package managers outside .NET.
func buildRules() []rule {
	broken := func(role role, extent extent, pattern, example string) rule {
		return rule{role: role, category: BuildFailure, extent: extent, pattern: pattern, example: example}
	}
	// detailed is for a heading that is the same for many errors.
	detailed := func(role role, extent extent, pattern, detail, example string) rule {
		r := broken(role, extent, pattern, example)
		r.detail = lazyRegexp(detail)
		return r
	}
	// headed is for a tool that names the file above its errors.
	headed := func(role role, extent extent, pattern, heading, example string) rule {
		r := broken(role, extent, pattern, example)
		r.heading = lazyRegexp(heading)
		return r
	}
	const missingSymbol = `^(?:\[ERROR\] +)?symbol: +(?P<message>.*)`
	return []rule{
		// Compilers and linkers. Maven marks all that a failed one printed as an error.
		{role: harmless, pattern: `^\[ERROR\] \S+:\d+: warning: `, example: "[ERROR] /src/Dial.java:14: warning: no @return"},
		detailed(proof, diagnostic, `^\s*(?:\[\w+\] +|❌ +|Error: |npm (?:ERR!|error) )?`+sourcePosition+`(?::\d+(?:-\d+)?)?(?::| -) (?P<message>(?:fatal )?error\b.*)`, missingSymbol,
			"src/dial.c:14:3: error: 'port' undeclared\n   14 |   port = 3;"),
		detailed(proof, while(`^(?:\[ERROR\] )?\s+\S`), `^\[ERROR\] (?P<file>\S+\.(?:java|kt|scala|groovy)):(?: ?[\[(](?P<line>\d+)[\d, :]*[\])]|(?P<line>\d+):(?:\d+:)?) (?P<message>.*)`, missingSymbol,
			"[ERROR] /src/Dial.java:[14,9] cannot find symbol"),
		detailed(proof, while(`^\[error\] +\d* ?\|`), `^\[error\] -- (?:\[E\d+\] )?(?P<message>[\w ]*Error): `+sourcePosition, `^\[error\] +\| *(?P<message>\w.*)`,
			"[error] -- [E006] Not Found Error: /src/Dial.scala:14:9 ---\n[error]    |  Not found: port"),
		broken(proof, nil, `^\[error\] `+sourcePosition+`(?::\d+)?: (?P<message>.*)`,
			"[error] /src/Dial.scala:14:9: not found: value port"),
		broken(proof, nil, `^e: (?:file://)?(?P<file>\S+\.kts?): ?\(?(?P<line>\d+)(?:, \d+\):|:\d+) (?P<message>.*)`,
			"e: file:///src/Dial.kt:14:9 Unresolved reference: port"),
		broken(proof, paragraph, `^\s*error\[E\d+\]: `,
			"error[E0425]: cannot find value `port` in this scope\n --> src/dial.rs:14:5"),
		broken(proof, nil, `^(?:vet: )?(?P<file>\S+\.go):(?P<line>\d+):\d+: (?P<message>.*)|^(?P<file>\S+\.go):(?P<line>\d+): (?P<message>.* \([a-z]+\))$`,
			"./dial.go:14:2: undefined: port"),
		broken(proof, nil, `(?P<message>(?:undefined reference to|multiple definition of) .*)|(?P<message>ld(?:\.lld)?: (?:error: |cannot find ).*)|(?P<message>ld(?:\.lld)?: library (?:'.*' )?not found.*)`,
			"dial.c:(.text+0x1a): undefined reference to `connect_to'"),
		detailed(proof, indented, `^(?P<message>Undefined symbols) for architecture`, `^(?P<message>".*"), referenced from:`,
			"Undefined symbols for architecture arm64:\n  \"_connect_to\", referenced from:"),
		detailed(proof, indented, `^\s*(?P<message>CMake Error) at (?P<file>\S+):(?P<line>\d+)|^\s*CMake Error\b`, `^(?P<message>\S.*)`,
			"CMake Error at CMakeLists.txt:14 (find_package):\n  Could not find ZLIB"),
		broken(proof, nil, `^(?P<file>\S*meson\.build):(?P<line>\d+):\d+: ERROR: (?P<message>.*)`,
			`meson.build:14:6: ERROR: Dependency "zlib" not found`),
		broken(clue, lines(4), `^configure: error: |^FAILED: (?:\[code=\d+\] )?\S+\.(?:o|obj|so|a|dll|lib|exe)\b|No rule to make target|^Module not found: |^! (?:LaTeX Error|Undefined control sequence)|^== Compilation error|^ERROR: \S+BUILD(?:\.bazel)?:\d+`,
			"configure: error: no acceptable C compiler found"),
		broken(clue, nil, `^PHP Parse error: +(?P<message>.*) in (?P<file>\S+) on line (?P<line>\d+)`,
			"PHP Parse error:  syntax error, unexpected end of file in dial.php on line 14"),
		headed(clue, stack, `^\s*(?:SyntaxError|IndentationError|Parse error): `, `^\s*(?:File "(?P<file>.+)", line (?P<line>\d+)$|(?P<file>\S+\.[cm]?js):(?P<line>\d+)$)`,
			"SyntaxError: Unexpected token '}'"),

		// Bundlers.
		broken(proof, indented, `^[✘X] \[ERROR\] (?P<message>.*)`,
			"✘ [ERROR] Could not resolve \"./pool\"\n\n    src/dial.js:14:7:"),
		detailed(clue, lines(4), `^ERROR in (?P<file>[^\s:]+\.\w+)(?:[ :](?P<line>\d+))?|^ERROR in \S|^Failed to compile|^error during build:`,
			`^(?:`+sourcePosition+`:\d+$|(?P<message>.*\w:? .*))`,
			"ERROR in ./src/dial.js 14:0-28\nModule not found: Error: Can't resolve './pool'"),

		// Linters and formatters.
		headed(proof, nil, `^\s*(?P<line>\d+):\d+ +(?:error  |✖  |Error: ) *(?P<message>.*)`, `^(?:(?P<file>(?:[A-Z]:)?[^\s:]+\.\w+)$|[^\s\d])`,
			"  14:7  error  'port' is never used  no-unused-vars"),
		headed(proof, nil, `^ *(?P<line>\d+) \| ERROR +\| (?:\[.\] )?(?P<message>.*)`, `^FILE: (?P<file>.*)`,
			" 14 | ERROR | [x] Opening brace should be on a new line"),
		detailed(proof, paragraph, `^  Line   +(?P<file>\S+\.php)`, `^:?(?P<line>\d+)  +(?P<message>.*)`,
			"  Line   src/Dial.php\n ------ ---------\n  14     Undefined variable: $port"),
		broken(proof, nil, `^ERROR: \w+ - `+sourcePosition+`:\d+ - (?P<message>.*?)(?: \(see .*\))?$|^\s*error [•-] (?P<message>.*) • `+sourcePosition,
			"ERROR: UndefinedVariable - src/Dial.php:14:9 - Cannot find referenced variable $port"),
		broken(clue, nil, `^(?P<message>[Ww]ould reformat):? (?P<file>\S+)|^ERROR: (?P<file>\S+) (?P<message>Imports are incorrectly sorted)`,
			"would reformat widget/dial.py"),
		broken(clue, diagnostic, `^(?P<file>\S+\.pyi?):(?P<line>\d+):\d+: (?P<message>[A-Z]+\d+:? .*)`,
			"widget/dial.py:14:1: F401 'os' imported but unused"),
		// Ruff's codes have no rare literal, so the line under one is matched.
		headed(clue, paragraph, `^ +--> (?P<file>\S+\.pyi?):(?P<line>\d+):\d+$`, `^(?P<message>\w.*)`,
			" --> widget/dial.py:14:8"),
		broken(clue, lines(3), `^(?P<file>\S+):(?P<line>\d+):\d+: [CEFW]: (?:\[Correctable\] )?(?P<message>.*)`,
			"lib/dial.rb:14:3: C: Style/Not: Use ! instead of not."),
		broken(clue, indented, `^(?P<file>\S+):(?P<line>\d+):\d+ (?P<message>lint/\w+/\w+)`,
			"src/dial.ts:14:7 lint/correctness/noUnusedVariables ━━━━"),
		detailed(clue, paragraph, `^In (?P<file>\S+) line (?P<line>\d+):$`, `\^ (?P<message>SC\d+.*)`,
			"In pack.sh line 14:\nrm -rf $out\n       ^--^ SC2086 (info): Double quote to prevent globbing."),
		headed(clue, lines(8), `Code style issues (?:were )?found`, `^\[warn\] (?P<file>\S+)$`,
			"[warn] Code style issues found in the above file."),
		broken(clue, lines(8), `^ESLint found too many warnings|^Diff in \S+(?: at line |:)\d+|code should be clang-formatted|had format violations|(?i:\blint(?:er|ing)? (?:has )?failed)`,
			"ESLint found too many warnings (maximum: 0)."),

		// Package managers.
		broken(clue, lines(6), `ERROR: (?:Could not find a version|No matching distribution|Failed building wheel|Cannot install|ResolutionImpossible)|version solving failed|pyproject\.toml changed significantly`,
			"ERROR: No matching distribution found for widget==9"),
		detailed(clue, lines(6), `(?P<message>PackagesNotFoundError|UnsatisfiableError|No solution found when resolving|unable to select packages)`, `^(?:- |╰─▶ )(?P<message>.*)|^(?P<message>\S+ \(no such package\))`,
			"PackagesNotFoundError: The following packages are not available:\n\n  - gadget=9"),
		detailed(clue, until(`^\S|\[end of output\]`), `^\s*(?:× )?(?P<message>(?:Getting requirements|Building wheel|Preparing metadata|python setup\.py).* did not run successfully)`, `^(?P<message>(?:[\w.]+Error|error): .*)`,
			"  × Building wheel for gadget did not run successfully.\n      error: command 'gcc' failed"),
		detailed(clue, while(`^npm (?:ERR!|error)`), `^npm (?:ERR!|error) code (?P<message>ERESOLVE|ETARGET|E404|EUSAGE|EINTEGRITY)`,
			`^npm \S+ (?:notarget |404 +)?(?P<message>(?:peer\w* |No matching|Missing: |Invalid: |'\S+' is not in).*)`,
			"npm error code ETARGET\nnpm error notarget No matching version found for gadget@9."),
		broken(clue, lines(6), `ERR_PNPM_(?:OUTDATED_LOCKFILE|NO_MATCHING)|lockfile (?:needs to be updated|would have been modified|can't be updated)|needs to be updated but --locked|The engine "\w+" is incompatible with this module|because it requires rustc |^npm (?:ERR!|error) (?P<message>[Mm]issing script: .*)`,
			" ERR_PNPM_OUTDATED_LOCKFILE  Cannot install with \"frozen-lockfile\""),
		{role: clue, category: BuildFailure, extent: lines(4), closing: true, pattern: `(?P<message>(?:nothing provides|No matching package to install:) .*)`,
			example: "  - nothing provides gadget = 9 needed by widget-1.noarch"},
		detailed(clue, lines(4), `(?P<message>No match for argument: .*|Failed build dependencies|packages have unmet dependencies)`, `(?P<message>\S.* (?:is needed by|Depends:) .*)`,
			"error: Failed build dependencies:\n\tgadget is needed by widget-1.noarch"),
		detailed(clue, lines(6), `(?P<message>requirements could not be resolved)`, `^- (?P<message>.*)`,
			"Your requirements could not be resolved to an installable set of packages."),
		broken(clue, lines(6), `Could not resolve (?:dependencies for|all (?:files|dependencies|artifacts))|Could not find (?:artifact|gem|compatible versions)|and Bundler cannot continue|failed to select a version for|`+
			`missing go\.sum entry|updates to go\.mod needed|^go: .*(?:unknown revision|requires go >=|invalid version)`,
			"Could not find gem 'widget' in any of the gem sources"),
		detailed(clue, while(`^(?:\s|$|Caused by:|note: )`), `^error: failed to run custom build command`, `^(?:thread '.* panicked at `+sourcePosition+`|(?P<message>(?:error|Could not|Unable to)\b.*))`,
			"error: failed to run custom build command for `gadget-sys v0.9.0`\n\nCaused by:"),

		{role: echo, category: BuildFailure, pattern: `^(?:ERROR|error): (?:failed to build: )?failed to solve: (?:failed to (?:compute cache key|read dockerfile)|dockerfile parse error)`,
			example: "ERROR: failed to solve: dockerfile parse error on line 3: unknown instruction: RUNN"},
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
		{role: hint, pattern: `^[^\s:]+\.\w+: ?\d+(?::\d+)?:? (?:[A-Z]+\d+[ /]|[A-Z].* \([a-z][\w/-]+\)$)`, example: "docs/dial.md:14:1 MD022 Headings need blank lines"},
		{role: hint, pattern: `^#\d+ ERROR: (?:failed to calculate checksum of ref \S+ )?(?P<message>.*)`, example: `#7 ERROR: "/widget.conf": not found`},
		{role: hint, pattern: `^\s*\| (?P<message>(?:Cannot|The term|Could not|Unable to|Access to) .*)`, example: "     | Cannot find path 'out' because it does not exist."},
		{role: hint, pattern: `(?i)^\W*(?:fatal|error)(?:\]|:| -|!)|: (?:fatal |internal )?error:`, example: "error: the tag v9 already exists"},
		{role: hint, pattern: `^\s*(?:Caused by: |Uncaught )?[\w.:$]*(?:Error|Exception)(?: \[\w+\])? ?: `, example: "TypeError: port is not a function"},
		{role: hint, pattern: `: (?:command )?not found$|is not recognized as (?:an internal|the name)|: No such file or directory|: Permission denied`, example: "run.sh: line 3: widget: command not found"},
		{role: hint, pattern: `^\s*(?:FAIL(?:ED|URE)?|ERROR)\b|\b(?:FAIL|ERROR)[:!]|\bFAILED$|^\s*[✗✖✘❌×]`, example: "FAIL: check-links"},
		{role: mention, pattern: `^\S+:\d+:(?:\d+:)? (?:[Ww]arning|[Nn]ote):`, example: "dial.c:3: note: declared here"},
		{role: mention, pattern: `^` + sourcePosition + `:(?:\d+:)? \S`, example: "docs/dial.md:14: retrys ==> retries"},
		{role: mention, pattern: `(?i)\b(?:errors?|fail(?:s|ed|ures?|ing)?|fatal|exception|cannot|can't|could not|couldn't|unable to|not found|denied|invalid|missing|timed out|undefined|unexpected|expected|mismatch|violation)\b`,
			example: "the checksum is invalid"},
		{role: mention, pattern: `(?i)\bwarning:|^diff --git|^(?:---|\+\+\+) \S`, example: "warning: unused variable"},
	}
}
