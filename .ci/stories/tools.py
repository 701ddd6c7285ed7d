"""What the stories of at_fault.py and innocent.py are made of: patches, histories, and the output of tools.

The output is modelled on each tool's, not captured from it, and the stories' verdicts are model-labelled.
A function named after a tool returns a failed Step. Times and seeds differ from call to call, as they do from run to run.
"""
import json
import random
from dataclasses import dataclass, replace
from textwrap import indent

from formats import ROOT
from world import PULL, Repo, Run, Step

MINE, OLD, KNOWN, INFRA = ({verdict} for verdict in ("this-change", "preexisting", "known-issue", "infrastructure"))
FLAKY = OLD | {"flaky"}
OK = {}
GREEN = [OK] * 4
dice = random.Random(7)


# Patches

def edit(old, new, at=10):
    return f"@@ -{at},1 +{at},1 @@\n-{old}\n+{new}"


def insert(at, *lines):
    return f"@@ -{at - 1},0 +{at},{len(lines)} @@\n+" + "\n+".join(lines)


def new_file(*lines):
    return insert(1, *lines)


# Histories and jobs

def broken(jobs):
    """A branch whose last two runs failed."""
    return [jobs, jobs, *GREEN]


def history(pattern, jobs):
    """A branch's runs, newest first: x failed, and a dot passed."""
    return [jobs if mark == "x" else OK for mark in pattern]


def tries(n, jobs):
    """A run that failed alike in n attempts."""
    return Run(jobs if isinstance(jobs, dict) else {"test": jobs}, [jobs] * (n - 1))


def matrix(*names):
    """A function from one job for each leg to the jobs of a run."""
    return lambda *jobs: {f"test ({name})": job for name, job in zip(names, jobs, strict=True)}


systems = matrix("ubuntu-24.04", "windows-2025", "macos-15")
nodes = matrix(18, 20, 22, 24)
shards = matrix("shard 1/3", "shard 2/3", "shard 3/3")


def rule(title, text, label="Known Build Error"):
    return title, label, f"## Error Message\n```json\n{json.dumps({'ErrorMessage': text})}\n```"


@dataclass
class Pull(Run):
    """The run of another pull request, for Case.others. A stacked one is based on the one before it, or else on the story's own."""
    author: str = ""
    stacked: bool = False


def with_pulls(build):
    """world.Repo gives each other pull request its own author, and the target branch as its base. This adds those of class Pull."""
    def init(repo, case, origin):
        build(repo, replace(case, others=[run for run in case.others if not isinstance(run, Pull)]), origin)
        below = case.head
        for n, run in enumerate((run for run in case.others if isinstance(run, Pull)), 1):
            base, hours = (below, 0.1 * n) if run.stacked else (case.base, -0.4 * n)
            number = PULL + n if run.stacked else 30 - n
            below, title, files = f"work-{number}", run.title or f"Other work {number}", run.files or [f"notes/{number}.txt"]
            sha = repo.commit(below, repo.tip(base, hours), hours, files, title)
            pull = repo.pull(number, title, below, base, sha, files, hours)
            pull["user"] = {"login": run.author or f"dev{number}", "type": "Bot" if run.author.endswith("[bot]") else "User"}
            repo.run(run, hours, "pull_request", below, sha, pull)
    return init


Repo.__init__ = with_pulls(Repo.__init__)


# Test runners

def took(digits=2):
    return f"{dice.uniform(2, 9):.{digits}f}"


def some(n, word):
    return f"{n} {word}{'s' * (n != 1)}"


@dataclass(frozen=True)
class Fail:
    """A failed test, for any runner."""
    file: str
    name: str
    error: str
    source: str = ""
    line: int = 41
    raised: str = ""  # the file:line of a frame in the code under test


def rspec(*fails, total=164, after="", note=""):
    def block(n, f):
        frame = f"     # ./{f.file}:{f.line}:in 'block (2 levels) in <top (required)>'\n"
        inner = f"     # ./{f.raised}:in 'call'\n" * bool(f.raised)
        return f"  {n}) {f.name}\n     Failure/Error: {f.source}\n\n{indent(f.error, ' ' * 7)}\n{inner}{frame}\n"

    def text(fails, after="", note=""):
        seed = f"Randomized with seed {dice.randrange(65536)}\n"
        details = "Failures:\n\n" + "".join(block(n, f) for n, f in enumerate(fails, 1)) if fails else ""
        again = "Failed examples:\n\n" + "".join(f"rspec ./{f.file}:{f.line - 2} # {f.name}\n" for f in fails) if fails else ""
        return f"{seed}{'.' * 20}{'F' * len(fails)}{'.' * (total - 20 - len(fails))}\n{after}\n{details}" \
               f"Finished in {took()} seconds (files took {took()} seconds to load)\n" \
               f"{total} examples, {some(len(fails), 'failure')}{note}\n\n{again}\n{seed}"
    return Step("Specs", "bundle exec rspec", text(fails, after, note), green=text(()))


def exunit(*fails):
    def block(n, f):
        inner = f"       (widget 0.4.0) {f.raised}: Widget.run/1\n" * bool(f.raised)
        return f"\n\n  {n}) {f.name}\n     {f.file}:{f.line - 2}\n{indent(f.error, ' ' * 5)}\n     code: {f.source}\n" \
               f"     stacktrace:\n{inner}       {f.file}:{f.line}: (test)\n\n"

    def text(fails):
        details = "".join(block(n, f) for n, f in enumerate(fails, 1))
        return f"Compiling 31 files (.ex)\nGenerated widget app\nRunning ExUnit with seed: {dice.randrange(10**6)}, max_cases: 8\n\n" \
               f"{'.' * 17}{details}{'.' * (76 - len(fails))}\nFinished in {took(1)} seconds (1.2s async, 0.8s sync)\n" \
               f"93 tests, {some(len(fails), 'failure')}"
    return Step("Mix test", "mix test", text(fails), code=2, green=text(()))


def vitest(*fails, unhandled=""):
    def bar(title):
        return f"{'⎯' * 7} {title} {'⎯' * 7}\n\n"

    def block(n, f):
        inner = f" ❯ run {f.raised}:11\n" * bool(f.raised)
        return f" FAIL  {f.file} > {f.name}\n{f.error}\n{inner} ❯ {f.file}:{f.line}:24\n     {f.line}|     {f.source}\n       |{' ' * 24}^\n\n" \
               f"{'⎯' * 24}[{n}/{len(fails)}]⎯\n\n"

    def text(fails, unhandled=""):
        def count(bad, total):
            return f"{f'{bad} failed | ' * bool(bad)}{total - bad} passed ({total})"
        details = bar(f"Failed Tests {len(fails)}") + "".join(block(n, f) for n, f in enumerate(fails, 1)) if fails else ""
        stray = f"{bar('Unhandled Errors')}Vitest caught 1 unhandled error during the test run.\n\n{bar('Unhandled Rejection')}{unhandled}\n\n"
        return f" RUN  v3.2.4 {ROOT}\n\n ✓ src/dates.test.ts (14 tests) {dice.randrange(9, 90)}ms\n\n{details}{stray * bool(unhandled)}" \
               f" Test Files  {count(len({f.file for f in fails}), 12)}\n      Tests  {count(len(fails), 118)}\n" \
               + "     Errors  1 error\n" * bool(unhandled) + f"   Duration  {took()}s"
    return Step("Unit tests", "npx vitest run", text(fails, unhandled), green=text(()))


def mocha(*fails, flags="", passing=None):
    def block(n, f):
        suite, _, title = f.name.partition(" ")
        inner = f"      at run ({f.raised}:11)\n" * bool(f.raised)
        return f"  {n}) {suite}\n       {title}:\n     {f.error}\n{inner}      at Context.<anonymous> ({f.file}:{f.line}:12)\n" \
               "      at process.processImmediate (node:internal/timers:491:21)\n\n"
    details = "".join(block(n, f) for n, f in enumerate(fails, 1))
    passing = 140 - len(fails) if passing is None else passing
    text = f"  {'.' * passing}{'!' * len(fails)}\n\n  {passing} passing ({took(0)}s)\n  {len(fails)} failing\n\n{details}"
    return Step("Mocha", f"npx mocha -R dot {flags}".strip(), text, code=len(fails), green=f"  {'.' * 140}\n\n  140 passing ({took(0)}s)")


def ctest(*fails, crashed=""):
    def start(n, name, result):
        return f"      Start {n}: {name}\n{n}/24 Test #{n}: {name} {'.' * (34 - len(name))}{result}    {took()} sec\n"

    def block(n, f):
        return start(n, f.name, "***Failed") + f"[ RUN      ] {f.name}\n{ROOT}/{f.file}:{f.line}: Failure\n{f.error}\n\n" \
               f"[  FAILED  ] {f.name} ({dice.randrange(9)} ms)\n[  PASSED  ] 0 tests.\n[  FAILED  ] 1 test, listed below:\n" \
               f"[  FAILED  ] {f.name}\n\n 1 FAILED TEST\n\n"
    head = f"Test project {ROOT}/build\n" + start(10, "Arena.Grows", "   Passed")
    crash = (start(19, crashed, "***Exception: SegFault") + f"[ RUN      ] {crashed}\n\n") * bool(crashed)
    listed = [f"\t {n} - {f.name} (Failed)\n" for n, f in enumerate(fails, 11)] + [f"\t 19 - {crashed} (SEGFAULT)\n"] * bool(crashed)
    text = head + "".join(block(n, f) for n, f in enumerate(fails, 11)) + crash + \
        f"\n{round(100 - len(listed) / 0.24)}% tests passed, {len(listed)} tests failed out of 24\n\nTotal Test time (real) =  2{took()} sec\n\n" \
        f"The following tests FAILED:\n{''.join(listed)}Errors while running CTest"
    green = f"{head}\n100% tests passed, 0 tests failed out of 24\n\nTotal Test time (real) =  2{took()} sec"
    return Step("CTest", "ctest --test-dir build --output-on-failure", text, code=8, green=green)


def phpunit(*fails, tail=0):
    head = f"PHPUnit 11.5.3 by Sebastian Bergmann and contributors.\n\nRuntime:       PHP 8.3.14\n\nTime: 00:0{took(3)}, Memory: 24.00 MB\n\n"
    details = "".join(f"{n}) {f.name}\n{f.error}\n\n{ROOT}/{f.file}:{f.line}\n\n" for n, f in enumerate(fails, 1))
    text = f"{head}There {'was' if len(fails) == 1 else 'were'} {some(len(fails), 'failure')}:\n\n{details}" \
           f"FAILURES!\nTests: 88, Assertions: 240, Failures: {len(fails)}."
    command = "set -o pipefail; " * bool(tail) + "vendor/bin/phpunit --no-progress" + f" | tail -n {tail}" * bool(tail)
    return Step("PHPUnit", command, "\n".join(text.splitlines()[-tail:]), green=head + "OK (88 tests, 240 assertions)")


def swift_test(*fails):
    def text(fails):
        def block(f):
            return f"Test Case '{f.name}' started at 2026-03-04 10:10:0{took(3)}\n{ROOT}/{f.file}:{f.line}: error: {f.name} : {f.error}\n" \
                   f"Test Case '{f.name}' failed ({took(3)} seconds)\n"
        return f"Building for debugging...\nBuild complete! ({took()}s)\n{''.join(map(block, fails))}" \
               f"Test Suite 'All tests' {'failed' if fails else 'passed'} at 2026-03-04 10:10:1{took(3)}\n" \
               f"\t Executed 57 tests, with {some(len(fails), 'failure')} (0 unexpected) in {took(3)} ({took(3)}) seconds"
    return Step("Swift test", "swift test", text(fails), green=text(()))


def sbt(*fails):
    def suite(f):
        return f.file.rpartition("/")[2].removesuffix(".scala")

    def totals(n):
        return f"[info] Run completed in {took(0)} seconds.\n[info] Tests: succeeded {71 - n}, failed {n}, canceled 0, ignored 0, pending 0\n"
    head = "[info] welcome to sbt 1.10.7 (Eclipse Adoptium Java 21.0.5)\n[info] compiling 18 Scala sources\n"
    details = "".join(f"[info] {suite(f)}:\n[info] - {f.name} *** FAILED ***\n[info]   {f.error} ({suite(f)}.scala:{f.line})\n" for f in fails)
    suites = "".join(f"[error] \tacme.{name}\n" for name in dict.fromkeys(map(suite, fails)))
    text = f"{head}{details}{totals(len(fails))}[info] *** {some(len(fails), 'test').upper()} FAILED ***\n[error] Failed tests:\n{suites}" \
           f"[error] (Test / test) sbt.TestsFailedException: Tests unsuccessful\n[error] Total time: 4{took(0)} s"
    return Step("sbt", "sbt test", text, green=f"{head}{totals(0)}[info] All tests passed.\n[success] Total time: 4{took(0)} s")


def bazel(target, printed, unbuilt=None):
    """One failed test target. unbuilt is another target and its compiler's error."""
    log = f"/home/runner/.cache/bazel/{dice.getrandbits(128):032x}/testlogs/{target[2:].replace(':', '/')}/test.log"
    head = f"INFO: Analyzed 46 targets (112 packages loaded, 2904 targets configured).\nINFO: Elapsed time: 8{took(3)}s\n"
    build = row = ""
    if unbuilt:
        package = unbuilt[0][2:].partition(":")[0]
        build = f"ERROR: {ROOT}/{package}/BUILD:3:11: Compiling {unbuilt[1].partition(':')[0]} failed: (Exit 1)\n{unbuilt[1]}\n"
        row = f"{unbuilt[0]:50}FAILED TO BUILD\n"
    counts = "Executed 11 out of 12 tests: 10 tests pass, 1 fails to build and 1 fails locally." if unbuilt else \
        "Executed 12 out of 12 tests: 11 tests pass and 1 fails locally."
    text = f"{head}{build}FAIL: {target} (see {log})\n{'=' * 20} Test output for {target}:\n{printed}\n{'=' * 80}\n" \
           f"{row}{target:50}FAILED in {took(1)}s\n  {log}\n\n{counts}"
    green = head + "Executed 12 out of 12 tests: 12 tests pass."
    return Step("Bazel", "bazel test -k --test_output=errors //...", text, code=1 if unbuilt else 3, green=green)


def dune(*diffs):
    """Each is an expect test's file, the line that it should print, and the line that it did."""
    text = "".join(f'File "{file}", line 1, characters 0-0:\ndiff --git a/_build/default/{file} b/_build/default/{file}.corrected\n'
                   f"--- a/_build/default/{file}\n+++ b/_build/default/{file}.corrected\n@@ -7,1 +7,1 @@\n-  {want}\n+  {got}\n"
                   for file, want, got in diffs)
    return Step("Dune", "opam exec -- dune runtest", text)


# Compilers and linters. Each problem is (file, line, message).

def mypy(*problems):
    files = some(len({file for file, _, _ in problems}), "file")
    text = "".join(f"{file}:{line}: error: {message}\n" for file, line, message in problems)
    return Step("Types", "mypy .", f"{text}Found {some(len(problems), 'error')} in {files} (checked 73 source files)",
                green="Success: no issues found in 73 source files")


def ruff(*problems):
    text = "".join(f"{file}:{line}:8: {message}\n" for file, line, message in problems)
    return Step("Ruff", "ruff check --output-format concise", f"{text}Found {some(len(problems), 'error')}.", green="All checks passed!")


def clang(file, line, message, before=""):
    head = f"[1/3] Building CXX object CMakeFiles/widget.dir/src/arena.cc.o\n{before}[2/3] Building CXX object CMakeFiles/widget.dir/{file}.o\n"
    text = f"{head}FAILED: CMakeFiles/widget.dir/{file}.o\n/usr/bin/clang++ -std=c++20 -Wall -c {ROOT}/{file}\n" \
           f"{ROOT}/{file}:{line}:10: error: {message}\n1 error generated.\nninja: build stopped: subcommand failed."
    return Step("Compile", "cmake --build build", text, green=head + "[3/3] Linking CXX executable widget")


def terraform(*problems):
    """A message is a summary and its detail, on two lines."""
    def box(file, line, message):
        summary, detail = message.split("\n")
        return f"╷\n│ Error: {summary}\n│ \n│   on {file} line {line}:\n│ \n│ {detail}\n╵\n"
    return Step("Validate", "terraform validate", "".join(box(*p) for p in problems), green="Success! The configuration is valid.")


def helm_lint(**errors):
    """The error of each chart that has one."""
    def text(errors):
        return "".join(f"==> Linting charts/{chart}\n" + (f"[ERROR] {errors[chart]}\n\n" if chart in errors else "\n")
                       for chart in ("api", "cron", "web")) + f"{'Error: ' * bool(errors)}3 chart(s) linted, {len(errors)} chart(s) failed"
    return Step("Charts", "helm lint charts/*", text(errors), green=text({}))


def script(name, *lines, green="ok", code=1):
    """A checker that only this repository has."""
    return Step(name.capitalize(), f"./ci/{name}.sh", "\n".join(lines), code=code, green=green)


def together(*steps):
    """Several tools in one step, which goes on when one fails."""
    return Step("Check", "make -k check", "\n".join(s.output for s in steps) + "\nmake: Target 'check' not remade because of errors.", code=2,
                green="\n".join(s.green for s in steps))


def behind(text, step):
    """The step prints something else first."""
    return replace(step, output=f"{text}\n{step.output}")


# Downloads and machines

def pip(*lines):
    head = "Collecting attrs==24.2.0 (from -r requirements.txt (line 1))\n  Downloading attrs-24.2.0-py3-none-any.whl (63 kB)\n"
    return Step("Install", "pip install -r requirements.txt", head + "\n".join(lines), green=head + "Successfully installed attrs-24.2.0")


def cargo_fetch(error, *causes):
    head = "    Updating crates.io index\n"
    text = f"{head}error: {error}\n" + "".join(f"\nCaused by:\n  {cause}\n" for cause in causes)
    return Step("Fetch", "cargo fetch", text, code=101, green=head + "  Downloaded 84 crates (7.1 MB) in 1.20s")


def gradle_download(*reasons):
    nested = "".join(f"{'   ' * n}> {reason}\n" for n, reason in enumerate(reasons, 1))
    text = "> Task :compileJava FAILED\n\nFAILURE: Build failed with an exception.\n\n* What went wrong:\n" \
           "Execution failed for task ':compileJava'.\n> Could not resolve all files for configuration ':compileClasspath'.\n" \
           f"{nested}\nBUILD FAILED in {took(0)}s"
    return Step("Assemble", "./gradlew assemble", text, green=f"> Task :compileJava\n\nBUILD SUCCESSFUL in 3{took(0)}s")


def docker_up(error):
    head = " db Pulling\n cache Pulling\n"
    return Step("Services", "docker compose up -d", f"{head}Error response from daemon: {error}", green=head + " db Pulled\n cache Pulled")


def helm_fetch(error):
    head = "Getting updates for unmanaged Helm repositories...\nSaving 1 charts\n"
    return Step("Chart dependencies", "helm dependency update charts/api", f"{head}Error: {error}", green=head + "Deleting outdated charts")


def lost(step):
    return replace(step, output="", code=None, annotation="The hosted runner lost communication with the server.")


def shut_down(step, output):
    return replace(step, output=f"{output}\n##[error]The runner has received a shutdown signal.\n##[error]The operation was canceled.", code=None)


# Failures and edits that a story and its twin share

def invoice(got):
    return Fail("spec/invoice_spec.rb", "Invoice adds the late fee", f"expected: 1200\n     got: {got}\n\n(compared using ==)",
                "expect(invoice.cents).to eq(1200)")


def session(line):
    return Fail("Tests/WidgetTests/SessionTests.swift", "SessionTests.testRefresh", "XCTAssertTrue failed - ", line=line)


def price(data_set):
    return Fail("tests/PriceTest.php", f'Tests\\PriceTest::testRounds with data set "{data_set}"', "Failed asserting that 0 is identical to 1.")


def profile(role):
    return Fail("src/profile.test.ts", "profile > loads the owner", "AssertionError: expected { id: 7, …(3) } to deeply equal { id: 7, …(3) }\n\n"
                f'- Expected\n+ Received\n\n  {{\n    "id": 7,\n    "name": "Ada",\n    "plan": "team",\n-   "role": "owner",\n'
                f'+   "role": "{role}",\n  }}\n', "expect(await load(7)).toEqual(owner)")


def drained(queue, left):
    return Fail("src/test/scala/acme/WorkerSpec.scala", "drains every queue", f"queue {queue} still held {left} jobs")


def locales(*missing):
    lines = [f"✗ {file}: no translation for {key}" for file, key in missing]
    return script("locales", "Comparing 9 locales with en", *lines, "Some locales are incomplete.", green="Comparing 9 locales with en")


def migrations(*lines):
    return script("migrations", "Reading db/migrate", *lines, "Not ready to deploy.", green="Reading db/migrate\nReady to deploy.")


FEE = invoice(0)
MAIL = Fail("spec/mailer_spec.rb", "Mailer signs the footer", 'expected "Regards" to include "Acme"', 'expect(footer).to include("Acme")', 23)
LEDGER = Fail("test/widget/ledger_test.exs", "test balances a refund (Widget.LedgerTest)", "Assertion with == failed\nleft:  -5\nright: 0",
              "assert Ledger.balance(book) == 0")
PRESENCE = Fail("test/widget/presence_test.exs", "test announces a join (Widget.PresenceTest)",
                "Assertion failed, no matching message after 100ms\nThe process mailbox is empty.", "assert_receive {:joined, _}", 28)
SEARCH = Fail("src/search.test.ts", "search > debounces typing", 'AssertionError: expected "spy" to be called 1 times, but got 2 times',
              "expect(spy).toHaveBeenCalledTimes(1)")
POOL = Fail("test/pool.test.js", "Pool frees idle sockets", "AssertionError: expected 1 to equal 0")
RING = Fail("tests/ring_test.cc", "Ring.Wraps", "Value of: ring.empty()\n  Actual: false\nExpected: true")
SLUG = Fail("tests/SlugTest.php", "Tests\\SlugTest::testAccents", "Failed asserting that false is true.", line=19)
RETURNS = 'Incompatible return value type (got "str | None", expected "str")  [return-value]'
UNUSED = ("app/legacy.py", 3, "F401 [*] `os` imported but unused")
BUCKET = ("storage.tf", 31, 'Unsupported argument\nAn argument named "acl_mode" is not expected here.')
GERMAN = ("locales/de.yml", "cart.empty")
NO_DOWN = "db/migrate/0007_tags.sql has no way back"
CRON = "templates/job.yaml: unable to parse YAML: mapping values are not allowed in this context"
LEXER = ("test/lexer.t", "INT 42", "FLOAT 42.")
RETRYING = "WARNING: Retrying (Retry(total=4)) after connection broken by 'ConnectionResetError(104, 'Connection reset by peer')': /simple/lxml/"
DROPS_FEE = {"lib/invoice.rb": edit("    subtotal + late_fee", "    subtotal * late_fee")}
REFUNDS = {"lib/widget/ledger.ex": edit("  defp sign(:refund), do: -1", "  defp sign(:refund), do: -2")}
WRAPS = {"src/ring.cc": edit("  head_ = (head_ + 1) % size_;", "  head_ = head_ + 1;")}
DEBOUNCE = {"src/search.ts": edit("  clearTimeout(timer)", "  timer = undefined")}
IDLE = {"lib/pool.js": edit("  while (idle.length > 0) {", "  while (idle.length > 1) {")}
HELPER = {session(0).file: insert(14, "    private func clock() -> Clock {", "        let clock = Clock()", "        clock.freeze()",
                                  "        return clock", "    }", "")}
