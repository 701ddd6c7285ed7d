package dotnetfile

import (
	"cmp"
	"context"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/hlx-ci/hlx/classify"
	"github.com/hlx-ci/hlx/internal/crashreport"
	"github.com/hlx-ci/hlx/internal/lists"
	"github.com/hlx-ci/hlx/internal/logtext"
	"github.com/hlx-ci/hlx/internal/names"
)

type frame = crashreport.Frame

var (
	// The machinery of throwing and dying is on top of many stacks.
	dyingMethod = regexp.MustCompile(`^System\.(?:Diagnostics\.(?:Debug|Trace)|Environment\.FailFast|ThrowHelper|Runtime\.(?:EH\.|ExceptionServices\.|CompilerServices\.(?:Configured)?(?:Value)?TaskAwait))`)
	// The system's libraries name their functions differently on each machine.
	systemModule  = regexp.MustCompile(`^(?:lib(?:c|pthread|gcc_s|stdc\+\+|c\+\+(?:abi)?|dyld|system_\w+)[.-]|ld-|dyld$|linux-vdso)`)
	runtimeModule = regexp.MustCompile(`^(?:lib)?coreclr\.`)
	crashHandler  = regexp.MustCompile(`^_*(?:PROC|sig\w+_handler|invoke_previous_action|common_signal_handler|wait4|waitpid)`)
	// A method's type arguments hold versions of assemblies, and any edit renumbers closures and state machines.
	typeArguments = regexp.MustCompile(`\[\[.*?\]\]+`)
	compilerMade  = regexp.MustCompile(`(>[a-z]__(?:DisplayClass)?|\|)[\d_]+`)
)

func readCrashReport(ctx context.Context, r io.Reader) (*File, error) {
	report, err := crashreport.Read(ctx, r)
	if report == nil {
		return &File{}, err
	}
	native, methods := culprits(report)
	what := shown(cmp.Or(report.Exception, report.Signal, "A crash"))
	f := classify.Finding{Category: classify.Crash, Count: 1}
	identity, where := slices.Concat(lists.Map(native, nativeIdentity), methods), cmp.Or(shown(report.Process), "a .NET process")
	if len(methods) > 0 {
		where, _, _ = strings.Cut(methods[0], "(")
	} else {
		// So little is known that the program's name must help to tell crashes apart.
		identity = append(identity, report.Process)
		if at := slices.IndexFunc(native, isNamed); at >= 0 {
			where = shown(native[at].Function)
		}
	}
	if slices.ContainsFunc(report.Frames, func(f frame) bool { return strings.HasPrefix(f.Method, "System.Diagnostics.Debug.Fail") }) {
		f.Category, what = classify.AssertionFailure, "Assertion failed"
	}
	f.Signature = signature(append([]string{"crash report", what}, identity...)...)
	f.Title = logtext.Cut(what+" in "+where, maxTitleBytes)
	f.Message = cmp.Or(shown(report.Process), "The process") + " died of " + shown(cmp.Or(report.Exception, report.Signal, "a signal"))
	lines := []string{f.Message}
	for _, fr := range slices.Concat(native, fromFirstMethod(report.Frames)) {
		if isNamed(fr) || len(methods) == 0 {
			lines = append(lines, describe(fr))
		}
	}
	lines = slices.Compact(lines)
	f.Evidence = evidence(lines)
	return &File{Failures: []classify.Finding{f}, Lines: lines, Throw: throwOf(report)}, err
}

func throwOf(report *crashreport.Report) *Throw {
	own := fromFirstMethod(report.Frames)
	if report.Exception == "" || len(own) == 0 {
		return nil
	}
	isRethrown := slices.ContainsFunc(report.Frames[:len(report.Frames)-len(own)], func(f frame) bool {
		return strings.HasPrefix(f.Method, "System.Runtime.ExceptionServices.ExceptionDispatchInfo.")
	})
	return &Throw{Exception: shown(report.Exception), Method: shown(own[0].Method), IsRethrown: isRethrown}
}

// culprits returns what tells a crash from others: the native frames in which it struck, and the methods that led there.
func culprits(report *crashreport.Report) (native []frame, methods []string) {
	const mostNative, mostOwn, mostMethods = 3, 3, 8
	managed := lists.Keep(fromFirstMethod(report.Frames), func(f frame) bool { return f.Method != "" })
	if strings.HasSuffix(report.Exception, "StackOverflowException") {
		if cycle := recursionIn(managed); len(cycle) > 0 {
			return nil, cycle
		}
	}
	// The library's frames alone are those of many crashes, so go on to some of the program's own.
	own := 0
	for _, f := range managed {
		if name := stableMethod(f); own < mostOwn && len(methods) < mostMethods && !slices.Contains(methods, name) {
			if methods = append(methods, name); !strings.HasPrefix(name, "System.") {
				own++
			}
		}
	}
	if len(methods) > 0 && report.Exception != "" {
		return nil, methods
	}
	for _, f := range report.Frames {
		// Only some platforms name the runtime's frames, so those count only for want of a method.
		isTelling := f.Module != "" && !systemModule.MatchString(f.Module) && !crashHandler.MatchString(f.Function) &&
			(len(methods) == 0 || !runtimeModule.MatchString(f.Module))
		if f.Method != "" {
			break
		} else if isTelling {
			native = append(native, f)
		}
	}
	if named := lists.Keep(native, isNamed); len(named) > 0 {
		return lists.First(named, mostNative), methods
	}
	if len(methods) > 0 {
		return lists.Map(lists.First(native, 1), func(f frame) frame { return frame{Module: f.Module} }), methods
	}
	// Offsets are all that is left, and the first ten or so are the crash handler's.
	const mostUnnamed = 20
	return lists.First(native, mostUnnamed), nil
}

// fromFirstMethod drops the crash handler, and then the methods that only throw, unless there are no others.
func fromFirstMethod(frames []frame) []frame {
	at := slices.IndexFunc(frames, func(f frame) bool { return f.Method != "" && !dyingMethod.MatchString(f.Method) })
	if at < 0 {
		at = slices.IndexFunc(frames, func(f frame) bool { return f.Method != "" })
	}
	if at < 0 {
		return nil
	}
	return frames[at:]
}

// recursionIn sorts the methods that recur, since the stack may run out in any of them, or in one that they call.
func recursionIn(frames []frame) (cycle []string) {
	const often = 10 // for a runtime that lists every frame
	times := map[string]int{}
	for i, f := range frames {
		if times[f.Method]++; f.Recursive || times[f.Method] == often {
			cycle = append(cycle, stableMethod(f))
		} else if i > 0 && frames[i-1].Recursive {
			break
		}
	}
	slices.Sort(cycle)
	return slices.Compact(cycle)
}

func isNamed(f frame) bool { return f.Method != "" || f.Function != "" }

func stableMethod(f frame) string {
	return compilerMade.ReplaceAllString(shown(typeArguments.ReplaceAllString(f.Method, "")), "$1")
}

func nativeIdentity(f frame) string {
	module, _, _ := strings.Cut(names.Base(f.Module), ".")
	return module + "!" + cmp.Or(f.Function, f.Offset)
}

func describe(f frame) string {
	switch {
	case f.Method != "":
		return "   at " + shown(f.Method)
	case f.Function != "":
		return "   at " + shown(f.Module+"!"+f.Function)
	}
	return "   in " + shown(strings.TrimSuffix(f.Module+"+"+f.Offset, "+"))
}
