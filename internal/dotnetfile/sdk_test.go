package dotnetfile

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hlx-ci/hlx/internal/binlog"
	"github.com/hlx-ci/hlx/internal/needs"
)

// An sdk runs dotnet in a folder of its own, offline, and leaves nothing running.
type sdk struct {
	t            *testing.T
	program, dir string
}

func newSDK(t *testing.T, files map[string]string) *sdk {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("it builds and crashes .NET programs, on Linux")
	}
	t.Parallel()
	s := &sdk{t, needs.Program(t, "dotnet"), t.TempDir()}
	version := s.run(nil, "--version")
	if major, _ := strconv.Atoi(strings.Split(version, ".")[0]); major < 10 {
		needs.Missing(t, "the .NET SDK 10 is not installed: "+version)
	}
	files["nuget.config"] = `<configuration><packageSources><clear/></packageSources></configuration>`
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

// run returns the output, whatever the exit code.
func (s *sdk) run(env []string, args ...string) string {
	cmd := exec.CommandContext(s.t.Context(), "sh", slices.Concat([]string{"-c", `ulimit -c 0; exec "$@"`, "sh", s.program}, args)...)
	cmd.Dir, cmd.Env = s.dir, append(env,
		"PATH="+os.Getenv("PATH"), "HOME="+s.dir, "TMPDIR="+s.dir, "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1",
		"DOTNET_SKIP_FIRST_TIME_EXPERIENCE=1", "DOTNET_GENERATE_ASPNET_CERTIFICATE=false", "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH=false",
		"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "MSBUILDDISABLENODEREUSE=1")
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func (s *sdk) build(env ...string) (console, log string) {
	console = s.run(env, "build", "--disable-build-servers", "-bl:build.binlog", "-o", "out")
	return console, s.file("build.binlog", console)
}

func (s *sdk) file(name, console string) string {
	content, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		s.t.Fatalf("%v\n%s", err, console)
	}
	return string(content)
}

func project(more string) string {
	return `<Project Sdk="Microsoft.NET.Sdk"><PropertyGroup>
<OutputType>Exe</OutputType><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
<UseAppHost>false</UseAppHost><NuGetAudit>false</NuGetAudit><AllowUnsafeBlocks>true</AllowUnsafeBlocks>
</PropertyGroup>` + more + `</Project>`
}

func TestARealBinlog(t *testing.T) {
	s := newSDK(t, map[string]string{
		"Dial.cs": `class Dial { static void Main() { System.Console.WriteLine(port); int tries = "3"; } }`,
		"Widget.csproj": project(`<PropertyGroup><Key>$(DEPLOY_KEY)</Key></PropertyGroup><Target Name="Licence" BeforeTargets="CoreCompile">
<Error Code="WID1" Text="Cannot push with $(PUSH_TOKEN)" ContinueOnError="ErrorAndContinue"/>
<Copy SourceFiles="LICENCE" DestinationFolder="out" ContinueOnError="ErrorAndContinue"/></Target>`),
	})
	console, log := s.build("DEPLOY_KEY=only-in-the-environment", "PUSH_TOKEN=ghp_"+strings.Repeat("a", 30))
	file := mustRead(t, log)
	if got, want := identities(file.Failures), identities(inConsole(t, console)); len(got) != 4 || !slices.Equal(got, want) {
		t.Errorf("the binlog has %q, and the console %q", got, want)
	}
	all := fmt.Sprint(file)
	for _, want := range []string{"project Widget.csproj, target CoreCompile, task Csc", "target Licence, task Copy", `file "LICENCE"`, "push with ***"} {
		if !strings.Contains(all, want) || strings.Contains(all, "only-in-the") || file.Succeeded {
			t.Errorf("want %q, and no secret, in %s", want, all)
		}
	}
	// The project's files are zipped at the end.
	cut, err := Read(t.Context(), Binlog, strings.NewReader(log[:len(log)-1000]))
	if !errors.Is(err, binlog.ErrCutShort) || len(cut.Failures) != 4 {
		t.Errorf("cut short: %d failures, %v", len(cut.Failures), err)
	}
}

func TestRealCrashReports(t *testing.T) {
	s := newSDK(t, map[string]string{"Widget.csproj": project(""), "Pool.cs": `
static class Pool {
	[System.Runtime.InteropServices.DllImport("libc")] static extern int strlen(nint text);
	static void Rent() => throw new System.InvalidOperationException("closed");
	static int Walk(int depth) => Walk(depth + 1) + 1;
	static unsafe void Poke() => *(int*)0x7fff12345678 = 1;
	static void Measure() => strlen(0);
	static void Main(string[] args) {
		if (args[0] == "Rent") Rent(); else if (args[0] == "Walk") Walk(0); else if (args[0] == "Poke") Poke(); else Measure();
	}
}`})
	if console, log := s.build(); !mustRead(t, log).Succeeded || len(mustRead(t, log).Failures) > 0 {
		t.Fatalf("the binlog does not show a pass:\n%s", console)
	}
	signatures := map[string]bool{}
	for i, title := range []string{
		"System.InvalidOperationException in Pool.Rent", "System.InvalidOperationException in Pool.Rent",
		"System.StackOverflowException in Pool.Walk", "System.AccessViolationException in Pool.Poke", "SIGSEGV in Pool.Measure",
	} {
		_, method, _ := strings.Cut(title, " in Pool.")
		dump := fmt.Sprint("core.", i)
		env := []string{"DOTNET_DbgEnableMiniDump=1", "DOTNET_EnableCrashReportOnly=1", "DOTNET_DbgMiniDumpName=" + filepath.Join(s.dir, dump)}
		console := s.run(env, "out/Widget.dll", method)
		report := mustRead(t, s.file(dump+".crashreport.json", console))
		f := report.Failures[0]
		if signatures[f.Signature] = true; f.Title != title {
			t.Errorf("got %q, want %q", f.Title, title)
		}
		// Only a crash in native code prints no stack.
		logged, isNative := inConsole(t, console)[0], method == "Measure"
		if CrashReport.MayExplain(logged) != isNative || report.Throw.IsToldBy(logged) == isNative {
			t.Errorf("%s: the console has %+v", title, logged)
		}
	}
	if len(signatures) != 4 {
		t.Errorf("four different crashes have %d signatures", len(signatures))
	}
}
