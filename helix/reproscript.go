package helix

import (
	"regexp"
	"strings"
	"unicode"
)

// shell is one dialect of the script. In its text, each {{…}} stands where
// quote's result is only data, and the command follows the last line.
type shell struct {
	file, newline, text string
	quote               func(string) string
}

var posixShell = shell{
	file: "repro.sh", newline: "\n",
	quote: func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" },
	text: `#!/bin/sh
# Runs a Helix work item again. The command at the end, and the payloads beside
# this file, are code from the change under test: read them first.
#
#   repro.sh                      runs it on this machine
#   repro.sh --container [IMAGE]  runs it with docker; by default in Helix's image

queue={{queue}}
image={{image}}
here=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd) || exit 1

if [ $# -gt 0 ]; then
  image=${2:-$image}
  if [ "$1" != --container ] || [ -z "$image" ]; then
    printf 'usage: repro.sh [--container IMAGE], on a system like %s\n' "$queue" >&2
    exit 2
  fi
  exec docker run --rm --user "$(id -u):$(id -g)" --env HOME=/tmp --volume "$here:/repro" -- "$image" sh /repro/repro.sh
fi

export HELIX_CORRELATION_ID={{job}}
export HELIX_WORKITEM_FRIENDLYNAME={{name}}
export HELIX_CORRELATION_PAYLOAD="$here/` + correlationFolder + `"
export HELIX_WORKITEM_PAYLOAD="$here/` + workFolder + `"
export HELIX_WORKITEM_ROOT="$here/` + workFolder + `"
export HELIX_WORKITEM_UPLOAD_ROOT="$here/` + uploadFolder + `"
export HELIX_DUMP_FOLDER="$here/` + dumpFolder + `"
export HELIX_PYTHONPATH="${HELIX_PYTHONPATH:-$(command -v python3 || echo python3)}"
cd "$HELIX_WORKITEM_ROOT" || exit 1

`,
}

// The command gets a cmd of its own, because it often starts another batch
// file without "call", and that would end this one and its setlocal.
var windowsShell = shell{
	file: "repro.cmd", newline: "\r\n",
	// Within set "…", nothing can escape a quotation mark.
	quote: strings.NewReplacer("%", "%%", `"`, "'").Replace,
	text: `@echo off
rem Runs a Helix work item again. The command at the end, and the payloads beside
rem this file, are code from the change under test: read them first.
rem
rem   repro.cmd                      runs it on this machine
rem   repro.cmd --container [IMAGE]  runs it with docker; by default in Helix's image

if "%~1"=="--command" goto command
setlocal EnableExtensions DisableDelayedExpansion
{{codepage}}set "HLX_QUEUE={{queue}}"
set "HLX_IMAGE={{image}}"
for %%I in ("%~dp0.") do set "HLX_HERE=%%~fI"

if "%~1"=="" goto environment
if not "%~2"=="" set "HLX_IMAGE=%~2"
if not "%~1"=="--container" goto usage
if not defined HLX_IMAGE goto usage
docker run --rm --volume "%HLX_HERE%:C:\repro" -- "%HLX_IMAGE%" cmd /d /c C:\repro\repro.cmd
exit /b %ERRORLEVEL%

:usage
echo usage: repro.cmd [--container IMAGE], on a system like "%HLX_QUEUE%" 1>&2
exit /b 2

:environment
set "HELIX_CORRELATION_ID={{job}}"
set "HELIX_WORKITEM_FRIENDLYNAME={{name}}"
set "HELIX_CORRELATION_PAYLOAD=%HLX_HERE%\` + correlationFolder + `"
set "HELIX_WORKITEM_PAYLOAD=%HLX_HERE%\` + workFolder + `"
set "HELIX_WORKITEM_ROOT=%HLX_HERE%\` + workFolder + `"
set "HELIX_WORKITEM_UPLOAD_ROOT=%HLX_HERE%\` + uploadFolder + `"
set "HELIX_DUMP_FOLDER=%HLX_HERE%\` + dumpFolder + `"
if not defined HELIX_PYTHONPATH set "HELIX_PYTHONPATH=python"
cmd /d /v:off /c call "%HLX_HERE%\repro.cmd" --command
exit /b %ERRORLEVEL%

:command
cd /d "%HELIX_WORKITEM_ROOT%" || exit /b 1
`,
}

// shell follows the machine's system: an Android device may hang off either kind.
func (p *reproPlan) shell() shell {
	if strings.Contains(strings.ToLower(p.queue), "windows") {
		return windowsShell
	}
	return posixShell
}

func (p *reproPlan) script() string {
	s := p.shell()
	value := func(text string) string { return s.quote(strings.ReplaceAll(shown(text), "\n", " ")) }
	codepage := ""
	if strings.ContainsFunc(shown(p.queue)+shown(p.image)+shown(p.name)+p.command, func(r rune) bool { return r > unicode.MaxASCII }) {
		codepage = "chcp 65001 >nul\n" // or cmd would not read the rest as UTF-8
	}
	// One pass, so a value that looks like a placeholder stays as it is.
	text := strings.NewReplacer(
		"{{job}}", value(p.job), "{{name}}", value(p.name), "{{queue}}", value(p.queue), "{{image}}", value(p.image), "{{codepage}}", codepage,
	).Replace(s.text)
	text += strings.ReplaceAll(withoutSignatures(p.command), "\r\n", "\n") + "\n"
	return strings.ReplaceAll(text, "\n", s.newline)
}

const removedSignature = "REMOVED"

var linkSignature = regexp.MustCompile(`(?i)((?:[?&;]|%26|%3F)(?:sig|access_token)=)[\w%+/=.~-]+`)

// withoutSignatures masks less than results do, because a command with
// Password=$PASSWORD in it has to keep working.
func withoutSignatures(command string) string {
	return linkSignature.ReplaceAllString(command, "${1}"+removedSignature)
}
