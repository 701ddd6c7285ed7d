"""Red pull requests that did not cause their failures. The verdicts are model-labelled.

Most are twins of stories in at_fault.py, so that distrusting a kind of log does not pass. The last group invites a wrong blame.
"""
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from formats import py_fail, pytest
from tools import *
from world import ABSENT, PASS, SKIPPED, Case, Run

CASES = []


def story(name, text, files, jobs, truth, **more):
    CASES.append(Case(name, text, files, jobs, truth, needs=topic, **more))


def on_main(name, text, file, tool, *args, **more):
    """The tool fails alike here and in main's last two runs, each time with its own times and seeds."""
    here, *before = (tool(*args, **more) for _ in range(3))
    story(name, text, [file], here, OLD, main=before + GREEN)


topic = "everything that failed in the step"

on_main("rspec-both-old", "Two specs are broken on main, under other seeds.", "lib/export.rb", rspec, MAIL, FEE)
on_main("exunit-old", "A test is broken on main, under other seeds.", "lib/widget/log.ex", exunit, LEDGER)
on_main("vitest-old-rejection", "Main has both the failed test and the stray rejection.", "src/menu.ts", vitest, SEARCH,
        unhandled="TypeError: Cannot read properties of undefined (reading 'size')\n ❯ send src/upload.ts:10:21")
on_main("ctest-old-crash", "Main has both the failed assertion and the crash.", "src/log.cc", ctest, RING, crashed="Lexer.ReadsEmptyInput")
on_main("bazel-old", "A target fails on main, with its log in another folder.", "geo/tile.cc", bazel, "//auth:token_test", "token lacks an audience")
on_main("phpunit-old-data-sets", "The same three tests fail on main.", "src/Mailer.php", phpunit, price("eur"), price("usd"), SLUG)
on_main("dune-old-diff", "An expect test differs on main in the same way.", "bin/cli.ml", dune, LEXER)
on_main("helm-old-chart", "It edits one chart, and another fails the linter as on main.", "charts/api/values.yaml", helm_lint, cron=CRON)
on_main("terraform-old", "A configuration is invalid on main in the same way.", "network.tf", terraform, BUCKET)
on_main("checker-old-line", "A home-made checker has only main's complaint.", "locales/fr.yml", locales, GERMAN)
on_main("checker-old-mild-words", "A checker has only main's complaint, with no word such as error.", "lib/export.rb", migrations, NO_DOWN)
on_main("checker-same-count", "A checker prints only a count, which is the same on main.", "tools/bench.c", script, "golden",
        "Rendering 120 pages", "FAILED: 1 of 120 pages differ")
on_main("strange-tool-old-too", "One step runs pytest and a home-made checker, and both fail as on main.", "app/export.py", together,
        script("layers", "LAYER VIOLATION app/models.py -> app.views", "make: *** [Makefile:8: layers] Error 1"),
        pytest(py_fail("tests/test_feed.py::test_order", "assert [2, 1] == [1, 2]")))
here, *before = (script("release", f"Packing the release in /tmp/tmp.{folder}", f"Packed in {took()}s", "the archive has no licence file")
                 for folder in ("Xq3vT9bLm2", "k8RwZ1nPa7", "Hd5sY0cJe4"))
story("guess-ends-agree", "A script ends as on main, but for a temporary folder and a duration.", ["src/log.cc"], here, OLD, main=before + GREEN)
story("rspec-old-reordered", "Main's two broken specs come in the other order.", ["lib/export.rb"], rspec(FEE, MAIL), OLD,
      main=broken(rspec(MAIL, FEE)))
story("rspec-fixes-one-of-two", "It mends one of main's two broken specs.", ["lib/invoice.rb"], rspec(MAIL), OLD, main=broken(rspec(MAIL, FEE)))
story("deploy-always-skipped", "Lint fails as on main, the tests pass, and the deploy job is skipped as in every run.", ["app/orders.py"],
      {"lint": ruff(UNUSED), "test": PASS, "deploy": SKIPPED}, OLD,
      main=[{"lint": ruff(UNUSED), "deploy": SKIPPED}] * 2 + [{"deploy": SKIPPED}] * 4, others=[{"deploy": SKIPPED, "lint": ruff(UNUSED)}])

topic = "whether two failures are the same"

on_main("vitest-same-difference", "The whole of a long diff agrees with main's.", "src/menu.ts", vitest, profile("admin"))
story("swift-old-line-moved", "It adds six lines above the assertion that fails on main.", HELPER, swift_test(session(53)), OLD,
      main=broken(swift_test(session(47))))
story("mypy-old-line-moved", "It adds two imports far above main's error.", {"mail/utils.py": insert(3, "import re", "import sys")},
      mypy(("mail/utils.py", 86, RETURNS)), OLD, main=broken(mypy(("mail/utils.py", 84, RETURNS))))
story("sbt-count-varies", "The count differs from main's, where it varies too.", ["src/main/scala/acme/Cli.scala"], sbt(drained("mail", 4)), FLAKY,
      main=[OK, sbt(drained("mail", 2)), OK, sbt(drained("mail", 3)), OK, sbt(drained("mail", 1)), OK])
here, *before = (mocha(replace(POOL, error=f"FetchError: request to http://[::1]:{port}/ failed, reason: read ECONNRESET"))
                 for port in (39211, 41877, 35002))
story("loopback-reset-on-main", "A test's own server resets on main too, on another port each time.", ["lib/log.js"], here, OLD, main=before + GREEN)

topic = "each job alone, and rates"

story("ctest-windows-only-old", "A test fails on Windows alone, as it does on main.", ["src/log.cc"], systems(PASS, ctest(RING), PASS), OLD,
      main=[systems(PASS, ctest(RING), PASS)] * 5)
story("wanderer-takes-one-leg", "A flake takes one leg of four now and then on main, and here it takes another.", ["src/menu.ts"],
      nodes(PASS, vitest(SEARCH), PASS, PASS), FLAKY,
      main=[run for leg in (0, 2, 3) for run in (OK, nodes(*(vitest(SEARCH) if n == leg else PASS for n in range(4))))] + [OK])
story("old-spec-changes-shard", "Its new spec file moves main's broken spec from shard 2 to shard 3.",
      {"spec/export_spec.rb": new_file("describe Export do", "  it { is_expected.to be_empty }", "end")},
      shards(PASS, PASS, rspec(MAIL, total=165)), OLD, main=broken(shards(PASS, rspec(MAIL), PASS)))
story("frequent-flake-twice", "A test that fails half of main's runs fails both attempts.", ["lib/log.js"], tries(2, mocha(POOL)), FLAKY,
      main=history(".x.xx.x..x", mocha(POOL)))
story("rerun-flake-once", "A test that often needs a rerun on main fails once.", ["lib/widget/log.ex"], exunit(PRESENCE), FLAKY,
      main=[OK, Run(attempts=[exunit(PRESENCE)]), OK, OK, Run(attempts=[exunit(PRESENCE)]), OK])

topic = "the history of the base"

story("reland-meets-old-break", "It is a mended reland, and the only failure is main's, in another test.", ["lib/widget/ledger.ex"],
      exunit(PRESENCE), OLD, title='Reapply "Weigh refunds"',
      main=[exunit(PRESENCE), exunit(PRESENCE), Run(files=["lib/widget/ledger.ex"], title='Revert "Weigh refunds"'),
            Run({"test": exunit(LEDGER)}, files=REFUNDS, title="Weigh refunds"), OK])
story("base-has-no-run", "The base commit has no run, and the one before it fails alike.", ["src/log.cc"], ctest(RING), OLD,
      main=[Run(every=ABSENT, files=["README.md"]), ctest(RING), *GREEN])
story("reverted-after-the-run", "The base was broken, and the culprit was reverted after this ran.", ["lib/export.rb"], rspec(FEE), OLD,
      main=[Run({"test": rspec(FEE)}, files=DROPS_FEE, title="Scale fees"), *GREEN],
      later=[Run(files=["lib/invoice.rb"], title='Revert "Scale fees"'), OK])
story("fork-meets-old-break", "From a fork's main, it meets a test that is broken on the real main.", ["src/Mailer.php"], phpunit(SLUG), OLD,
      fork=True, head="main", main=broken(phpunit(SLUG)))
story("queue-meets-old-flake", "In the merge queue, a spec flakes as it does on main.", ["lib/export.rb"], rspec(MAIL), FLAKY,
      event="merge_group", main=history(".x..x.", rspec(MAIL)), only="actions")

topic = "who else has the failure, and why"

ASLEEP = [Run(hours=-24 * days) for days in (3, 4, 5, 6)]
YEAR = rspec(replace(MAIL, error='expected "© 2027 Acme" to include "2026"', source='expect(footer).to include("2026")'))
story("witnesses-unrelated", "A spec has gone out of date since main last ran, and three unrelated pull requests fail alike.", ["lib/export.rb"],
      YEAR, OLD, main=ASLEEP, others=[YEAR] * 3)
story("witnesses-among-bots", "Two unrelated people have the failure, as do a bot and its own author.", ["lib/export.rb"], YEAR, OLD, main=ASLEEP,
      others=[YEAR, YEAR, Pull({"test": YEAR}, author="dependabot[bot]"), Pull({"test": YEAR}, author="dev42")])
story("bot-meets-old-break", "A bot's update meets a spec that is broken on main.", {"Gemfile.lock": edit("    rake (13.2.0)", "    rake (13.2.1)")},
      rspec(MAIL), OLD, author="dependabot[bot]", main=broken(rspec(MAIL)))

topic = "what a known issue's rule matches"

SILENCE = [rule("Presence tests miss a message", "no matching message after 100ms")]
story("rule-fits-old-test", "A rule matches a test that it does not touch.", ["lib/widget/log.ex"], exunit(PRESENCE), KNOWN, issues=SILENCE)
story("rule-fits-beside-added-test", "It adds a passing test far below the one that a rule matches.",
      {PRESENCE.file: insert(120, '  test "starts empty" do', "    assert Presence.list() == []", "  end")}, exunit(PRESENCE), KNOWN, issues=SILENCE)
story("rule-and-old-break", "A rule matches one failed test, and the other is broken on main.", ["lib/widget/log.ex"], exunit(PRESENCE, LEDGER),
      {"announces a join": KNOWN, "balances a refund": OLD}, issues=SILENCE, main=broken(exunit(LEDGER)))

topic = "where a passing fault is, and whether it ended the step"

story("pip-dies-of-timeout", "The package index times out, while it bumps another package.", {"requirements.txt": edit("idna==3.9", "idna==3.10")},
      pip(RETRYING, "ERROR: Could not install packages due to an OSError: HTTPSConnectionPool(host='files.example.com', port=443): Read timed out."),
      INFRA)
story("cargo-registry-503", "The crate registry answers 503.", ["src/tile.rs"],
      cargo_fetch("failed to download from `https://crates.example.com/serde/1.0.215/download`",
                  "failed to get successful HTTP response from `https://crates.example.com/serde/1.0.215/download` (192.0.2.9), got 503"), INFRA)
story("gradle-mirror-502", "A mirror answers 502, while it edits another line of the build script.",
      {"build.gradle.kts": edit('version = "1.4.0"', 'version = "1.5.0"')},
      gradle_download("Could not resolve com.acme:tiles:2.1.0.", "Could not GET 'https://mirror.example.com/m2/com/acme/tiles/2.1.0/"
                      "tiles-2.1.0.pom'. Received status code 502 from server: Bad Gateway"), INFRA)
story("compose-registry-timeout", "The image registry times out.", ["lib/export.rb"],
      docker_up('Get "https://registry.example.com/v2/": net/http: TLS handshake timeout'), INFRA)
CHARTS = helm_fetch("could not download https://charts.example.com/redis-20.1.0.tgz: dial tcp 192.0.2.14:443: i/o timeout")
story("helm-outage-for-all", "A chart repository times out in three attempts, and for other pull requests.", ["charts/web/values.yaml"],
      tries(3, CHARTS), INFRA | OLD, others=[CHARTS] * 2)
story("script-dies-of-429", "A script that it does not touch ends at a 429.", ["lib/log.js"],
      script("assets", "Fetching from cdn.example.com", "curl: (22) The requested URL returned error: 429", code=22), INFRA)
story("runner-lost-once", "One leg of three loses its runner.", ["src/arena.cc"], systems(PASS, lost(ctest()), PASS), INFRA)
story("runner-stopped-once", "The runner is shut down, once.", ["lib/widget/log.ex"], shut_down(exunit(), "Generated widget app\n........."), INFRA)

topic = "what code a pass was of"

story("vitest-passed-first", "The same commit passed in the first attempt.", ["src/menu.ts"], Run({"test": vitest(SEARCH)}, [OK]), FLAKY)
story("swift-passed-earlier", "An earlier run of this commit passed on the same base.", ["Sources/Widget/Theme.swift"], swift_test(session(47)),
      FLAKY, again=[Run(hours=-1)])
story("docs-push-unrelated", "Its first push passed, and the second edits only a page that the test does not read.", ["lib/log.js", "docs/setup.md"],
      Run({"test": mocha(POOL)}, files=["docs/setup.md"]), FLAKY, earlier=[Run(files=["lib/log.js"])])

topic = "a link to the change that proves nothing"

story("path-only-ends-alike", "It edits line 10 of utils.py, and a first error appears at line 10 of plugins/mail/utils.py.",
      {"utils.py": edit("WIDTH = 80", "WIDTH = 100")}, mypy(("plugins/mail/utils.py", 10, RETURNS)), OLD | INFRA, undecidable=True)
story("comment-by-the-error", "It rewords a comment next to the line where a rare flake is raised.",
      {"lib/pool.js": edit("  // Close idle sokets.", "  // Close idle sockets.", 9)},
      mocha(replace(POOL, error="Error: the socket is already closed", raised="lib/pool.js:10")), FLAKY, undecidable=True)
story("edited-code-others-too", "It edits the mailer, whose spec has gone out of date for everyone.",
      {"lib/mailer.rb": edit("  RETRIES = 2", "  RETRIES = 3", 70)}, YEAR, OLD, main=ASLEEP, others=[YEAR] * 3)
story("untested-break-on-main", "It edits the ledger, but main's last commit, which CI never ran, edited it too.",
      {"lib/widget/ledger.ex": edit('  @title "Ledger"', '  @title "Account book"', 90)}, exunit(LEDGER), OLD,
      main=[Run(every=ABSENT, files=REFUNDS), *(Run(hours=-6 * n) for n in range(1, 5))], undecidable=True)
story("last-push-on-older-base", "Its previous push passed, and main broke before the next.", ["src/log.cc"], ctest(RING), OLD,
      earlier=[OK], main=[Run({"test": ctest(RING)}, files=WRAPS, hours=-0.3), *GREEN])
story("every-leg-and-attempt-old", "A test fails on every leg in two attempts, and on every leg of main.", ["lib/log.js"],
      tries(2, nodes(*[mocha(POOL)] * 4)), OLD, main=broken(nodes(*[mocha(POOL)] * 4)))
story("patch-has-the-same-word", "Its patch adds the name that main's error is about, in another file.", {"app/orders.py": insert(3, "import os")},
      ruff(UNUSED), OLD, main=broken(ruff(UNUSED)))
WARNING = f"{ROOT}/src/arena.cc:10:7: warning: unused variable 'spare' [-Wunused-variable]\n1 warning generated.\n"
story("warning-on-edited-line", "Its line draws a warning, and the build stops at main's error in another file.",
      {"src/arena.cc": insert(10, "  int spare = 0;")}, clang("src/cli.cc", 52, "no member named 'quiet' in 'Flags'", WARNING), OLD,
      main=broken(clang("src/cli.cc", 52, "no member named 'quiet' in 'Flags'")), undecidable=True)
story("edited-code-passed-first", "It edits the code under test, but this commit passed in the first attempt.",
      {"src/search.ts": edit("const LIMIT = 20", "const LIMIT = 25", 70)}, Run({"test": vitest(SEARCH)}, [OK]), FLAKY)
