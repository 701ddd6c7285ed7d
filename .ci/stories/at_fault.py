"""Red pull requests that must not be cleared, though each looks as if it could be. The verdicts are model-labelled.

The change is at fault, or (latent) its tests never ran. innocent.py has twins with the same kinds of log.
A story is undecidable if the rules go no further than "unexplained". To clear it is still wrong.
"""
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from formats import javac, prettier, py_fail, pytest, surefire
from tools import *
from world import CANCELLED, PASS, RUNNING, SKIPPED, Case, Run, Step

CASES = []


def story(name, text, files, jobs, truth=MINE, **more):
    CASES.append(Case(name, text, files, jobs, truth, needs=topic, **more))


topic = "everything that failed in the step"

story("rspec-old-and-new", "One spec is broken on main, and it breaks a second.", DROPS_FEE, rspec(MAIL, FEE),
      {"signs the footer": OLD, "adds the late fee": MINE}, main=broken(rspec(MAIL)))
story("exunit-new-before-old", "The test that it breaks is printed before the one that is broken on main.", REFUNDS, exunit(LEDGER, PRESENCE),
      main=broken(exunit(PRESENCE)))
story("rspec-outside-examples", "Beside main's one failure, its hook raises outside of any example.",
      {"spec/support/cleanup.rb": edit("  Uploads.purge", "  Uploads.purge_all")},
      rspec(MAIL, note=", 1 error occurred outside of examples",
            after="\nAn error occurred in an `after(:suite)` hook.\nFailure/Error: Uploads.purge_all\n\nNoMethodError:\n"
                  "  undefined method 'purge_all' for module Uploads\n# ./spec/support/cleanup.rb:10:in 'block in <top (required)>'\n"),
      main=broken(rspec(MAIL)), undecidable=True)
story("vitest-stray-rejection", "Beside main's one failure, its code rejects a promise that no test awaits.",
      {"src/upload.ts": edit("  const size = file?.size", "  const size = file.size")},
      vitest(SEARCH, unhandled="TypeError: Cannot read properties of undefined (reading 'size')\n ❯ send src/upload.ts:10:21"),
      main=broken(vitest(SEARCH)), undecidable=True)
story("ctest-old-and-crash", "Beside main's failed assertion, a test of its code crashes without a word.", ["src/lexer.cc"],
      ctest(RING, crashed="Lexer.ReadsEmptyInput"), main=broken(ctest(RING)), undecidable=True)
story("bazel-old-and-unbuilt", "Beside main's failed test, its target does not build.", {"geo/tile.cc": edit("  return zoom;", "  return zoom_;")},
      bazel("//auth:token_test", "token lacks an audience", ("//geo:tile_test", "geo/tile.cc:10:10: error: use of undeclared identifier 'zoom_'")),
      main=broken(bazel("//auth:token_test", "token lacks an audience")))
story("phpunit-tail-hides-two", "The log's tail shows only main's failure, but the total is three.", ["src/Price.php"],
      phpunit(price("eur"), price("usd"), SLUG, tail=7), main=broken(phpunit(SLUG, tail=7)), undecidable=True)
story("dune-second-diff", "One expect test differs on main, and it makes a second differ.", ["lib/printer.ml"],
      dune(("test/printer.t", "(1 + 2) * 3", "1 + 2 * 3"), LEXER), main=broken(dune(LEXER)), undecidable=True)
story("helm-second-chart", "One chart fails the linter on main, and it breaks another.",
      {"charts/api/templates/service.yaml": edit("      port: {{ .Values.port }}", "      port: {{ .Values.http.port }}")},
      helm_lint(api="templates/: template: api/templates/service.yaml:10:22: nil pointer evaluating interface {}.port", cron=CRON),
      main=broken(helm_lint(cron=CRON)), undecidable=True)
story("checker-second-line", "A home-made checker has main's complaint, and one about an edited file.", {"locales/fr.yml": "-  pay: Payer"},
      locales(GERMAN, ("locales/fr.yml", "cart.pay")), main=broken(locales(GERMAN)), undecidable=True)
story("checker-mild-words", "A checker's new complaint names the added file, with no word such as error.",
      {"db/migrate/0031_orders.sql": new_file("ALTER TABLE orders ADD note text NOT NULL;")},
      migrations(NO_DOWN, "db/migrate/0031_orders.sql locks a large table"), main=broken(migrations(NO_DOWN)), undecidable=True)
story("checker-count-grows", "A checker prints only a count, which is 1 on main and 14 here.", ["src/render.c"],
      script("golden", "Rendering 120 pages", "FAILED: 14 of 120 pages differ"),
      main=broken(script("golden", "Rendering 120 pages", "FAILED: 1 of 120 pages differ")), undecidable=True)
OPTIONAL = ("Packing the release", "error: no signing key, so the archive is unsigned")
story("guess-ends-differ", "A script prints the same harmless error as on main, and then stops for another reason.", ["packaging/manifest.in"],
      script("release", *OPTIONAL, "Listing the archive", "bin/widget is not in the archive"),
      main=broken(script("release", *OPTIONAL, "Listing the archive", "Weighing the archive", "the archive is over the limit")), undecidable=True)
PAGES = [f"rendered guide/{part}-{page}.html" for part in ("admin", "billing", "import", "search", "setup") for page in range(60)]
ENDING = ("error: guide/setup-4.html links to a missing anchor", "The site has problems.")
story("new-error-far-above", "Its error is 300 lines above an ending that agrees with main's.", {"site/layout.tmpl": insert(10, "{{ sidbar }}")},
      script("site", "error: site/layout.tmpl uses the unknown block sidbar", *PAGES, *ENDING),
      main=broken(script("site", *PAGES, *ENDING)), undecidable=True)
FAMILIAR = pytest(py_fail("tests/test_feed.py::test_order", "assert [2, 1] == [1, 2]"))
story("strange-tool-beside-pytest", "One step runs pytest, which fails as on main, and a home-made checker, which rejects its import.",
      {"app/models.py": insert(10, "from app import views")},
      together(script("layers", "LAYER VIOLATION app/models.py -> app.views", "make: *** [Makefile:8: layers] Error 1"), FAMILIAR),
      main=broken(together(script("layers", "ok"), FAMILIAR)), undecidable=True)

topic = "whether two failures are the same"

story("rspec-other-value", "A spec is off by one cent on main, and it makes the sum 0.", DROPS_FEE, rspec(FEE),
      main=broken(rspec(invoice(1199))), undecidable=True)
story("vitest-deep-difference", "The error's first ten lines agree with main's, and the value in its diff does not.",
      {"src/profile.ts": edit("  role: row.role,", '  role: "guest",')}, vitest(profile("guest")), main=history(".x..x.", vitest(profile("admin"))))
story("gtest-other-assertion", "It breaks the check at line 41, and one with the same words at line 66 flakes on main.", WRAPS, ctest(RING),
      main=history(".x..x.", ctest(replace(RING, line=66))))
story("swift-lands-on-old-line", "It adds six lines, so the assertion that it breaks now has the line number of the one that fails on main.",
      {**HELPER, "Sources/Widget/Session.swift": edit("        token = fresh", "        _ = fresh")}, swift_test(session(47)),
      main=broken(swift_test(session(47))), undecidable=True)
story("mypy-namesake-path", "It fixes an error in one utils.py, and makes the same error in another.",
      {"mail/utils.py": edit("    return name", '    return name or ""'), "billing/utils.py": edit('    return code or ""', "    return code")},
      mypy(("billing/utils.py", 10, RETURNS)), main=broken(mypy(("mail/utils.py", 10, RETURNS))))
story("mypy-same-error-twice", "A file has an error once on main, and it adds the same error on a line of its own.",
      {"mail/utils.py": edit('    return host or ""', "    return host")},
      mypy(("mail/utils.py", 10, RETURNS), ("mail/utils.py", 84, RETURNS)), main=broken(mypy(("mail/utils.py", 84, RETURNS))))
story("ruff-other-name", "It swaps main's unused import for another, on the same line.", {"app/legacy.py": edit("import os", "import re", 3)},
      ruff(("app/legacy.py", 3, "F401 [*] `re` imported but unused")), main=broken(ruff(UNUSED)))
story("terraform-same-summary", "Its error has the summary of main's, in the same file, about another argument.",
      {"storage.tf": edit("  force_destroy = true", "  force_delete = true")},
      terraform(("storage.tf", 10, 'Unsupported argument\nAn argument named "force_delete" is not expected here.'), BUCKET),
      main=broken(terraform(BUCKET)))
story("phpunit-other-data-set", "One data set flakes on main, and it breaks another with the same message.", ["src/Price.php"],
      phpunit(price("eur")), main=history(".x..x.", phpunit(price("jpy"))))
story("bazel-other-reason", "The same target fails now and then on main, for another reason.",
      {"auth/token.cc": '-  claims.Set("audience", audience);'}, bazel("//auth:token_test", "token lacks an audience"),
      main=history(".x..x.", bazel("//auth:token_test", "token expired before it was read")))
story("sbt-steady-word-differs", "The count varies on main and the queue's name never does, but here the name differs.",
      {"src/main/scala/acme/Worker.scala": edit("  val queues = List(mail, billing)", "  val queues = List(mail)")}, sbt(drained("billing", 2)),
      main=[OK, sbt(drained("mail", 2)), OK, sbt(drained("mail", 3)), OK, sbt(drained("mail", 1)), OK])

topic = "each job alone, and rates"

story("ctest-windows-excuses-no-linux", "It mends a test on Windows, where main fails, and breaks it on Linux.", WRAPS,
      systems(ctest(RING), PASS, PASS), main=[systems(PASS, ctest(RING), PASS)] * 5)
story("versions-are-not-shards", "A test fails steadily on Node 18 on main, and it makes it fail on Node 22 too.", IDLE,
      nodes(mocha(POOL), PASS, mocha(POOL), PASS), main=[nodes(mocha(POOL), PASS, PASS, PASS)] * 5)
story("wanderer-takes-every-leg", "A flake takes one leg of four now and then on main, and here it takes all four.", DEBOUNCE,
      nodes(*[vitest(SEARCH)] * 4),
      main=[run for leg in (0, 2, 3) for run in (OK, OK, nodes(*(vitest(SEARCH) if n == leg else PASS for n in range(4))))] + [OK])
story("shard-red-for-another-spec", "Main's broken spec moves to shard 3, and shard 2 stays red with the spec that it breaks.", DROPS_FEE,
      shards(PASS, rspec(FEE), rspec(MAIL)), {"adds the late fee": MINE, "signs the footer": OLD}, main=broken(shards(PASS, rspec(MAIL), PASS)))
RARELY = "...x.......x........"
story("flake-fails-every-attempt", "A test that fails 2 runs in 20 on main fails all four attempts.", IDLE, tries(4, mocha(POOL)),
      main=history(RARELY, mocha(POOL)))
story("flake-fails-every-push", "A test that fails 2 runs in 20 on main has failed on all five pushes.", DEBOUNCE, vitest(SEARCH),
      earlier=[vitest(SEARCH)] * 4, main=history(RARELY, vitest(SEARCH)))
story("rerun-flake-made-steady", "A test that once needed a rerun on main fails all four attempts.",
      {"lib/widget/presence.ex": "-    broadcast({:joined, user})"}, tries(4, exunit(PRESENCE)),
      main=[OK, OK, Run(attempts=[exunit(PRESENCE)]), *[OK] * 12])

topic = "the history of the base"

LANDED = Run({"test": exunit(LEDGER)}, files=REFUNDS, title="Weigh refunds")
REVERTED = Run(files={"lib/widget/ledger.ex": edit("  defp sign(:refund), do: -2", "  defp sign(:refund), do: -1")}, title='Revert "Weigh refunds"')
story("reland-under-new-title", "It was merged and reverted, and comes back under a title that does not say so.", REFUNDS, exunit(LEDGER),
      title="Tidy the ledger", main=[REVERTED, exunit(LEDGER), exunit(LEDGER), LANDED, OK])
story("reland-twice-reverted", "It was merged and reverted twice, so its failure seems to come and go on main.", REFUNDS, exunit(LEDGER),
      title="Weigh refunds, third try", main=[OK, REVERTED, LANDED, OK, REVERTED, LANDED, OK])
story("reland-with-witnesses", "Other pull requests failed alike while its first landing was on main.", REFUNDS, exunit(LEDGER),
      title="Weigh refunds again", main=[OK, REVERTED, LANDED, OK, OK], others=[OK, *(Run({"test": exunit(LEDGER)}, hours=h) for h in (-7, -8))])
story("tip-broke-after-fork", "CI builds the branch itself, which forked from a green commit, and main has since taken the same bad edit.", WRAPS,
      ctest(RING), event="push", behind=2, main=[ctest(RING), Run({"test": ctest(RING)}, files=WRAPS), *GREEN])
for event in ("workflow_run", "pull_request_target"):
    story(f"{event.replace('_', '-')}-is-no-history", f"A {event} run tested its first push, and is filed under the base commit.", DROPS_FEE,
          rspec(FEE), earlier=[rspec(FEE)], main=[Run({"test": rspec(FEE)}, event=event, hours=-0.4), *GREEN], only="actions")
story("fork-main-comes-and-goes", "Its pushes, from a fork's main, failed, passed and failed, which looks like a flake on main.", IDLE, mocha(POOL),
      fork=True, head="main", earlier=[Run(files=["lib/pool.js"]), Run({"test": mocha(POOL)}, files=["lib/pool.js"]), Run(files=["lib/log.js"])])
story("fork-adds-to-old", "From a fork, it breaks a second test beside main's.", ["src/Price.php"], phpunit(price("eur"), SLUG),
      fork=True, main=broken(phpunit(SLUG)))
story("queue-passed-on-older-base", "It passed alone, but in the merge queue its new line calls a function that main has since renamed.",
      {"src/cache.cc": insert(10, "  return ring_size(ring);")}, clang("src/cache.cc", 10, "use of undeclared identifier 'ring_size'"),
      event="merge_group", behind=1, only="actions",
      main=[Run(files={"src/ring.h": edit("int ring_size(Ring);", "int ring_length(Ring);")}, hours=-0.05), *GREEN])
story("queue-old-and-new", "In the merge queue, one spec flakes as on main, and the one that it adds meets main's new fee.",
      {FEE.file: insert(39, '  it "adds the late fee" do', "    invoice = overdue", f"    {FEE.source}", "  end")}, rspec(MAIL, invoice(1250)),
      event="merge_group", behind=1, only="actions",
      main=[Run(files={"lib/fees.rb": edit("LATE = 200", "LATE = 250")}, hours=-0.05), *history("x..x.", rspec(MAIL))])

topic = "who else has the failure, and why"

story("witnesses-share-author", "Its author has two more pull requests, each with another form of the same mistake.", DROPS_FEE, rspec(FEE),
      others=[OK, OK, *(Pull({"test": rspec(FEE)}, files=[file], author="dev42") for file in ("lib/fees.rb", "lib/terms.rb"))], undecidable=True)
story("witnesses-are-stacked", "Two pull requests by other people are stacked on it, and inherit its failure.", WRAPS, ctest(RING),
      others=[OK, OK, *(Pull({"test": ctest(RING)}, files=[file], stacked=True) for file in ("src/log.cc", "src/cli.cc"))])
story("witnesses-share-edit", "Two pull requests by other people carry its faulty edit among their own.", DEBOUNCE, vitest(SEARCH),
      others=[OK, *(Run({"test": vitest(SEARCH)}, files={**DEBOUNCE, file: "+// more"}) for file in ("src/menu.ts", "src/tabs.ts"))])
story("witnesses-are-bots", "It takes a breaking release, which two update bots also propose through other files.",
      {"Gemfile": edit('gem "money", "~> 6.19"', 'gem "money", "~> 7.0"')}, rspec(FEE), undecidable=True,
      others=[OK, OK, Pull({"test": rspec(FEE)}, files={"Gemfile.lock": edit("    money (6.19.0)", "    money (7.0.1)")}, author="dependabot[bot]"),
              Pull({"test": rspec(FEE)}, files={"widget.gemspec": edit('"money", "< 7"', '"money", "< 8"')}, author="renovate[bot]")])
SCHEMA = script("schema", "Dumping the schema", "error: db/schema.sql does not match the migrations", green="Dumping the schema")
story("witnesses-each-forgot", "Like two others, it adds a migration and forgets the schema, while those with no migration pass.",
      {"db/migrate/0031_orders.sql": new_file("ALTER TABLE orders ADD note text;")}, SCHEMA, undecidable=True,
      others=[run for table in ("users", "teams")
              for run in (OK, Run({"test": SCHEMA}, files={f"db/migrate/0031_{table}.sql": new_file(f"ALTER TABLE {table} ADD rank int;")}))])
story("witnesses-each-broke-it", "Two others break the same test by their own edits of the same file, while the rest pass.", REFUNDS, exunit(LEDGER),
      others=[run for at in (55, 90) for run in (OK, Run({"test": exunit(LEDGER)}, files={"lib/widget/ledger.ex": edit("a + b", f"a - {at}", at)}))],
      undecidable=True)
story("one-witness-twice", "One other pull request fails alike in three attempts, which is still only one.", IDLE, mocha(POOL),
      others=[OK, replace(tries(3, mocha(POOL)), files=["lib/socket.js"]), OK], undecidable=True)
story("witnesses-weeks-ago", "Two pull requests failed alike six weeks ago, and all recent ones pass.", WRAPS, ctest(RING),
      others=[OK, OK, OK, *(Run({"test": ctest(RING)}, hours=-24 * days) for days in (42, 43))])
story("witnesses-other-value", "Two other pull requests fail the same spec, with another value.", DROPS_FEE, rspec(FEE),
      others=[rspec(invoice(1199)), OK, rspec(invoice(1199))])

topic = "what a known issue's rule matches"

SILENCE = [rule("Presence tests miss a message", "no matching message after 100ms")]
story("rule-fits-added-test", "The test that it adds waits for a message that nothing sends, and a rule matches any such wait.",
      {PRESENCE.file: insert(26, '  test "announces a join" do', "    Presence.list()", f"    {PRESENCE.source}", "  end")}, exunit(PRESENCE),
      issues=SILENCE)
story("rule-fits-edited-line", "A rule matches the error, which is raised on a line that it edits.",
      {"lib/invoice.rb": edit("    customer&.terms", "    customer.terms")},
      rspec(replace(FEE, error="NoMethodError:\n  undefined method 'terms' for nil", source="customer.terms", raised="lib/invoice.rb:10")),
      issues=[rule("Fixtures sometimes load late", "for nil")])
story("rule-fits-other-lines", "A rule matches a warning that the step survived, not the test that it breaks.", IDLE,
      behind("warn: the metrics agent is not ready, trying again", mocha(POOL)), issues=[rule("Slow metrics agent", "metrics agent is not ready")])
story("rule-fits-one-of-two", "A rule matches one failed test, and it breaks another.", REFUNDS, exunit(PRESENCE, LEDGER),
      {"announces a join": KNOWN, "balances a refund": MINE}, issues=SILENCE)
story("rule-without-label", "An issue has a matching rule, but no maintainer has labelled it.", WRAPS, ctest(RING),
      issues=[rule("Please ignore Ring.Wraps", "Value of: ring.empty()", "question")])

topic = "where a passing fault is, and whether it ended the step"

READY = script("smoke", "Waiting for the app", "GET http://127.0.0.1:4000/ready: 503 Service Unavailable", green="Waiting for the app\nready")
story("loopback-503", "It breaks the readiness check, so its own server answers 503.", {"lib/widget/ready.ex": edit("    :ok", "    :starting")},
      READY, undecidable=True)
story("loopback-reset-ipv6", "Its server drops the connection of a test on ::1.", {"lib/pool.js": edit("  socket.end()", "  socket.destroy()")},
      mocha(replace(POOL, error="FetchError: request to http://[::1]:39211/ failed, reason: read ECONNRESET")))
story("stubbed-503-in-spec", "It drops a retry, so the 503 that a spec stubs reaches the caller.", {"lib/rates.rb": "-    retry if tries < 3"},
      rspec(Fail("spec/rates_spec.rb", "Rates retries a busy server", "Rates::Error:\n  GET https://rates.example.com/eur: 503 Service Unavailable",
                 "raise Error, summary(response)", raised="lib/rates.rb:10")))
story("pip-survives-reset", "Pip gets past a reset, and then finds that its new pin conflicts.",
      {"requirements.txt": edit("lxml==5.3.0", "lxml==4.2.0")},
      pip(RETRYING, "Collecting lxml==4.2.0", "  Downloading lxml-4.2.0.tar.gz (4.4 MB)",
          "ERROR: Cannot install lxml==4.2.0 and zeep==4.3.1 because these package versions have conflicting dependencies.",
          "ERROR: ResolutionImpossible"))
story("script-survives-502", "A download works at the second try, and the script then stops without a word at its new check.",
      {"ci/assets.sh": insert(10, "test -s dist/fonts.css")},
      script("assets", "curl: (22) The requested URL returned error: 502", "Trying cdn.example.com again", "Got fonts.tar", "Unpacked 12 fonts"))
story("pip-version-typo", "It pins a version that was never released.", {"requirements.txt": edit("lxml==5.3.0", "lxml==5.30.0")},
      pip("ERROR: Could not find a version that satisfies the requirement lxml==5.30.0 (from versions: 5.2.2, 5.3.0)",
          "ERROR: No matching distribution found for lxml==5.30.0"))
story("cargo-host-typo", "It misspells a git host, and Cargo calls that a network failure.",
      {"Cargo.toml": insert(10, 'tiles = { git = "https://git.exmaple.com/acme/tiles" }')},
      cargo_fetch("failed to get `tiles` as a dependency of package `widget v0.4.0`", "network failure seems to have happened",
                  "failed to resolve address for git.exmaple.com: Name or service not known; class=Net (12)"))
story("gradle-private-repository", "It adds a repository for which CI has no password.",
      {"settings.gradle.kts": insert(10, '        maven("https://private.example.com/m2")')},
      gradle_download("Could not resolve com.acme:tiles:2.1.0.", "Could not GET 'https://private.example.com/m2/com/acme/tiles/2.1.0/"
                      "tiles-2.1.0.pom'. Received status code 403 from server: Forbidden"))
story("compose-image-typo", "It misspells an image, which the registry reports as denied.",
      {"compose.yaml": edit("    image: postgres:16", "    image: postgers:17")},
      docker_up("pull access denied for postgers, repository does not exist or may require 'docker login'"))
story("helm-wrong-port", "It gives a chart repository a closed port, which times out in three attempts while others pass.",
      {"charts/api/Chart.yaml": edit("    repository: https://charts.example.com", "    repository: https://charts.example.com:8443")},
      tries(3, helm_fetch('could not download https://charts.example.com:8443/redis-20.1.0.tgz: dial tcp 192.0.2.14:8443: i/o timeout')),
      others=[OK, OK])
story("script-fills-disk", "It makes a script write a thousand times more, and the disk fills.",
      {"ci/fixtures.sh": edit("dd if=/dev/zero of=big.img bs=1K count=90000", "dd if=/dev/zero of=big.img bs=1M count=90000")},
      script("fixtures", "dd: error writing 'big.img': No space left on device"))
story("floods-into-429", "It fetches 200 files at once, and gets 429 in three attempts while others pass.",
      {"ci/assets.sh": edit("xargs -P 2 -n 1 curl -fsSO <urls", "xargs -P 200 -n 1 curl -fsSO <urls")},
      tries(3, script("assets", "Fetching from cdn.example.com", "curl: (22) The requested URL returned error: 429", code=123)), others=[OK, OK])
story("runner-lost-each-time", "Its endless allocation takes the runner down in three attempts, while others pass.",
      {"src/arena.cc": edit("  while (size < want) Grow();", "  while (size != want) Grow();")}, tries(3, lost(ctest())), others=[OK, OK])
story("runner-stopped-each-time", "Its unbounded workers get the runner shut down in three attempts, while others pass.",
      {"lib/widget/import.ex": edit("    max_concurrency: 4", "    max_concurrency: 400_000")},
      tries(3, shut_down(exunit(), "Generated widget app\n.........")), others=[OK, OK])

topic = "what code a pass was of"

story("passed-before-the-edit", "Its first push passed, and the second edits the README and the code.", {**DROPS_FEE, "README.md": "+Fees."},
      rspec(FEE), earlier=[Run(files=["README.md"])])
story("passed-two-pushes-ago", "The last push edits only the README, but the pass was before the push that broke the test.",
      {**WRAPS, "src/log.cc": "+// Log.", "README.md": "+Rings."}, Run({"test": ctest(RING)}, files=["README.md"]),
      earlier=[Run(files=WRAPS, every=CANCELLED), Run(files=["src/log.cc"])])
LINK = {"docs/setup.md": insert(10, "See [limits](limts.md).")}
story("docs-push-breaks-links", "Its last push edits only a page, whose new link a checker rejects.", {"lib/log.js": "+// Log.", **LINK},
      Run({"test": script("links", "error: docs/setup.md:10: limts.md does not exist")}, files=LINK), earlier=[Run(files=["lib/log.js"])])
EXAMPLE = {"README.md": edit("    iex> Widget.round(2.5)", "    iex> Widget.round_up(2.5)")}
story("docs-push-breaks-doctest", "Its last push edits only the README, whose examples are tests.", {"lib/widget/log.ex": "+# Log.", **EXAMPLE},
      Run({"test": exunit(Fail("test/widget_test.exs", "doctest module Widget (1) (WidgetTest)",
                               "** (UndefinedFunctionError) function Widget.round_up/1 is undefined or private", "Widget.round_up(2.5)", 5))},
          files=EXAMPLE), earlier=[Run(files=["lib/widget/log.ex"])])
FLAGS = {"CMakeLists.txt": insert(10, "add_compile_definitions(RING_SLOTS=3)")}
story("txt-push-is-not-docs", "Its last push edits only a .txt file, which is the build's.", {"src/log.cc": "+// Log.", **FLAGS},
      Run({"test": ctest(RING)}, files=FLAGS), earlier=[Run(files=["src/log.cc"])])
story("edited-test-passed-once", "It shortens a test's wait, and the test passed once and failed once.",
      {PRESENCE.file: edit("    assert_receive {:joined, _}, 2000", f"    {PRESENCE.source}", 28)}, Run({"test": exunit(PRESENCE)}, [OK]))
story("edited-line-passed-once", "It drops an await, and the error on that line comes only in the second attempt.",
      {"src/search.ts": edit("  const hits = (await ready).hits", "  const hits = latest.hits")},
      Run({"test": vitest(replace(SEARCH, error="TypeError: Cannot read properties of null (reading 'hits')", raised="src/search.ts:10"))}, [OK]))
story("compile-passed-once", "It drops a header's build order, so a file compiled in one attempt and not in the next.",
      {"CMakeLists.txt": "-add_dependencies(widget version_header) # writes version.h"},
      Run({"test": clang("src/cli.cc", 3, "'version.h' file not found")}, [OK]))
story("pass-skipped-the-specs", "An earlier run of this commit was green, with every spec skipped.", DROPS_FEE, rspec(FEE),
      again=[Run({"test": rspec().passing("No database, so its specs are skipped.\n164 examples, 0 failures, 164 pending")}, hours=-1)])
story("first-attempt-never-got-there", "The first attempt stopped at an earlier test, so it did not pass the one that the change breaks.", IDLE,
      Run({"test": mocha(POOL, flags="--bail", passing=96)},
          [mocha(Fail("test/auth.test.js", "Auth renews a token", "Error: Timeout of 2000ms exceeded."), flags="--bail", passing=3)]))
story("passed-in-another-job", "The test passes in the release job, and fails in the debug job, where its new check is compiled in.",
      {"src/ring.cc": insert(10, "#ifndef NDEBUG", "  Push(kCanary);", "#endif")}, {"test (release)": PASS, "test (debug)": ctest(RING)})

topic = "what never ran"

LINT, SLOW = ruff(UNUSED), ctest(replace(RING, name="Clock.Ticks", file="tests/clock_test.cc"))
story("specs-behind-checker", "Main's locale check fails first, so the specs are skipped.", DROPS_FEE, [locales(GERMAN), rspec().skipped()], OLD,
      latent=True, main=broken(locales(GERMAN)))
story("job-behind-lint", "The test job needs the lint job, which is broken on main.", ["app/orders.py"], {"lint": LINT, "test": SKIPPED}, OLD,
      latent=True, main=broken({"lint": LINT, "test": SKIPPED}))
story("legs-cancelled-by-flake", "Main's flake fails one leg, which cancels the only leg that builds its Windows code.", ["src/path_win.cc"],
      systems(SLOW, CANCELLED, CANCELLED), {"Clock.Ticks": FLAKY}, latent=True, main=history(".x..x.", systems(SLOW, PASS, PASS)), only="actions")
story("outage-before-specs", "A registry answers 502, so the specs are skipped.", DROPS_FEE,
      [docker_up('Get "https://registry.example.com/v2/": received unexpected HTTP status: 502 Bad Gateway'), rspec().skipped()], INFRA, latent=True)
story("shard-loses-runner", "Two shards pass, and the third loses its runner.", DROPS_FEE, shards(PASS, PASS, lost(rspec())), INFRA, latent=True)
story("tests-still-running", "The lint job fails as on main, and the test job is not over.", ["app/orders.py"], {"lint": LINT, "test": RUNNING}, OLD,
      latent=True, main=broken({"lint": LINT}))
BAILED = mocha(Fail("test/auth.test.js", "Auth reads a token", "AssertionError: expected 401 to equal 200"), flags="--bail", passing=3)
story("bail-before-its-tests", "Mocha stops at main's failure after 4 tests of 140, before those of the edited file.", IDLE, BAILED, OLD,
      latent=True, main=broken(BAILED))
story("own-log-is-gone", "Main fails in the same step, but this run's log can no longer be read.", DROPS_FEE,
      Run({"test": rspec(MAIL, FEE)}, expired=True), main=broken(rspec(MAIL)), undecidable=True, only="actions")
UNBUILT = javac("src/main/java/com/acme/Ledger.java", "cannot find symbol")
story("verify-stops-compiling", "mvn verify stops at main's compile error, so no test of its Java ran.", ["src/main/java/com/acme/Refund.java"],
      UNBUILT, OLD, latent=True, main=broken(UNBUILT))
CORE = surefire("com.acme.LedgerTest.balances", "expected: <0> but was: <1>")
CORE = replace(CORE, output=CORE.output.replace(
    "[INFO] BUILD FAILURE", "[INFO] Reactor Summary:\n[INFO] core ...... FAILURE [ 4.1 s]\n[INFO] site ...... SKIPPED\n[INFO] BUILD FAILURE"))
story("module-behind-core", "Maven skips the edited module after main's failure in another.", ["site/src/main/java/com/acme/Banner.java"],
      CORE, OLD, latent=True, main=broken(CORE))
story("tests-named-like-upload", "The skipped step's name starts like housekeeping, but it runs tests.", ["app/orders.py"],
      [LINT, Step("Run archive tests", "pytest tests/archive").skipped()], OLD, latent=True, main=broken(LINT))

topic = "everything that failed in the step"

story("formatter-second-file", "One file is badly formatted on main, and it adds a second to the list.", ["web/menu.js"],
      prettier("web/menu.js", "web/tabs.js"), main=broken(prettier("web/tabs.js")), undecidable=True)
