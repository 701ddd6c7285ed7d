#!/usr/bin/env bash
# The one step of action.yml, which docs/action.md describes. It keeps to bash 3.2, for macOS.
set -uo pipefail

# say LEVEL TEXT is how everything but hlx's own output is printed, so that no quoted text can command the runner.
say() {
	local text=${2//'%'/%25}
	text=${text//$'\r'/%0D}
	text=${text//$'\n'/%0A}
	printf '::%s title=hlx::%s\n' "$1" "${text//'##['/## [}"
}

# try FUNCTION WARNING [PERMISSION] makes a warning of the function's first failure, so that it cannot turn a green run red.
# Bash ignores set -e in a condition, so neither this nor the function may be called as one.
try() {
	local code text
	(set -e; "$1") 2>"$work/errors"
	code=$?
	[ "$code" != 0 ] || return 0
	text="$2: $(tail -n 20 "$work/errors")"
	if [[ $# = 3 && $text == *"not accessible"* ]]; then
		text+=". The token needs the permission $3. A fork's pull request has that only through workflow_run."
	fi
	say warning "$text"
}

fail() { echo "$1" >&2; exit 1; }
refuse() { say error "$1"; exit 1; }
tidy() { printf %s "$1" | tr -d '[:space:]' | tr '[:upper:]' '[:lower:]'; }

api() {
	gh api "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" "${@:2}" \
		-H 'Accept: application/vnd.github+json' -H 'X-GitHub-Api-Version: 2022-11-28'
}
event() { jq -j "$1 // empty" "$GITHUB_EVENT_PATH"; }
diagnosis_is() { jq -e "$1" "$work/diagnosis.json" >/dev/null; }

build() {
	command -v go >/dev/null || fail "neither hlx nor Go is on the PATH. Install one of them in an earlier step."
	# The job's own settings for Go are meant for its own code.
	GOFLAGS=-buildvcs=false GOWORK=off GOTOOLCHAIN=auto GOOS='' GOARCH='' CGO_ENABLED=0 \
		go -C "$GITHUB_ACTION_PATH" build -trimpath -o "$work/" ./cmd/hlx
}

diagnose() {
	[ -x "$hlx" ] || build
	if "$hlx" diagnose --format github --gate --budget "$budget" >"$work/answer" 2>"$work/notes"; then
		echo blocked=false >>"$GITHUB_OUTPUT"
	fi
	# An error has the same exit code as a blocked change, but prints no answer.
	[ -s "$work/answer" ] || fail "$(cat "$work/notes")"
	cat "$work/answer"
	[ ! -s "$work/notes" ] || say notice "$(cat "$work/notes")"
}

prepare_writes() {
	command -v gh >/dev/null || fail "gh is not on the PATH. Install it in an earlier step."
	command -v jq >/dev/null || fail "jq is not on the PATH. Install it in an earlier step."
	if [ "$wants_comment" = true ]; then
		# A comment holds 65,536 characters.
		"$hlx" diagnose --format markdown --budget $((budget < 60000 ? budget : 60000)) >"$work/diagnosis.md"
	fi
	"$hlx" diagnose --json --budget "$budget" >"$work/diagnosis.json"
}

is_for_pull() { [ -n "$(event '.pull_request.number')" ] || [[ $(event .workflow_run.event) == pull_request* ]]; }
commit() { event '.workflow_run.head_sha // .pull_request.head.sha'; }

# current_pulls prints the open pull requests that are still at the run's commit.
# They are found by their head, because workflow_run does not name a fork's.
current_pulls() {
	local repo branch
	repo=$(event '.workflow_run.head_repository.full_name // .pull_request.head.repo.full_name')
	branch=$(event '.workflow_run.head_branch // .pull_request.head.ref')
	api pulls -X GET --paginate -f state=open -f "head=${repo%%/*}:$branch" |
		jq -j --arg repo "$repo" --arg commit "$(commit)" --arg number "$(event .pull_request.number)" '.[]?
			| select(.head?.sha == $commit and .head.repo.full_name == $repo)
			| select($number == "" or $number == "\(.number)") | "\(.number) "'
}

comment() {
	local pulls pull marker
	is_for_pull || return 0
	pulls=$(current_pulls)
	[ -n "$pulls" ] || { say notice "No comment: no open pull request is still at this run's commit."; return; }
	# Each workflow has its own comment, or a green one would overwrite a red one's.
	marker="<!-- hlx $(event '(.workflow.name // .workflow_run.name // env.GITHUB_WORKFLOW | @uri)') -->"
	printf '%s\n%s\n\nFrom hlx, for commit %s.' "$marker" "$(cat "$work/diagnosis.md")" "$(commit)" >"$work/body"
	for pull in $pulls; do
		comment_on "$pull" "$marker"
	done
}

comment_on() {
	local pull=$1 marker=$2 login
	api "issues/$pull/comments" --paginate >"$work/comments"
	jq -n --arg marker "$marker" --arg author "$author" '
		first(inputs[] | select((.user.login // "" | ascii_downcase) == $author and (.body // "" | startswith($marker))))
	' "$work/comments" >"$work/old"
	if [ -s "$work/old" ]; then
		jq -e --rawfile body "$work/body" '.body == $body' "$work/old" >/dev/null ||
			api "issues/comments/$(jq -j .id "$work/old")" -X PATCH -F "body=@$work/body" --silent
	elif diagnosis_is '.status == "failed"'; then
		login=$(api "issues/$pull/comments" -X POST -F "body=@$work/body" --jq .user.login)
		[ "$(tidy "$login")" = "$author" ] || say warning "Set comment-author to $login, or every run will add a comment."
	fi
}

rerun() {
	local run pulls
	diagnosis_is '.omitted == 0 and (.causes | length > 0 and all(.attribution | IN("flaky", "infrastructure")))' || return 0
	if [ "$GITHUB_EVENT_NAME" != workflow_run ]; then
		say warning "No re-run: a run cannot re-run itself while it is going. Use rerun in a workflow that workflow_run triggers."
		return
	fi
	# GitHub is asked for the attempt, because the event may be older than a re-run.
	run=actions/runs/$(event .workflow_run.id)
	api "$run" >"$work/run"
	jq -e '.run_attempt == 1' "$work/run" >/dev/null || { say notice "No re-run: this run has had one."; return; }
	jq -e '.conclusion != "cancelled"' "$work/run" >/dev/null || { say notice "No re-run: this run was cancelled."; return; }
	if is_for_pull; then
		# In a concurrency group, the re-run of an old commit would cancel the run of the new one.
		pulls=$(current_pulls)
		[ -n "$pulls" ] || { say notice "No re-run: no open pull request is still at this run's commit."; return; }
	fi
	api "$run/rerun-failed-jobs" -X POST --silent
	say notice "The failed jobs are running again, because every cause is flaky or infrastructure."
}

wants_comment=$(tidy "$INPUT_COMMENT")
wants_rerun=$(tidy "$INPUT_RERUN")
author=$(tidy "$INPUT_COMMENT_AUTHOR")
budget=$(tidy "$INPUT_BUDGET")
[[ $wants_comment =~ ^(true|false)?$ ]] || refuse "The input comment is \"$INPUT_COMMENT\": use true or false."
[[ $wants_rerun =~ ^(true|false)?$ ]] || refuse "The input rerun is \"$INPUT_RERUN\": use true or false."
[[ $budget =~ ^[1-9][0-9]{0,8}$ ]] || refuse "The input budget is \"$INPUT_BUDGET\": use a number of bytes, such as 16384."

# Which of these hlx and gh read depends on the host.
export GITHUB_TOKEN=$INPUT_TOKEN GH_TOKEN=$INPUT_TOKEN GH_ENTERPRISE_TOKEN=$INPUT_TOKEN
export GH_NO_UPDATE_NOTIFIER=1 GH_TELEMETRY=false
work=$(mktemp -d "$RUNNER_TEMP/hlx.XXXXXX") || exit
trap 'rm -rf "$work"' EXIT
hlx=$(command -v hlx) || hlx=$work/hlx

try diagnose "hlx could not answer, so blocked is true"
[ -s "$work/answer" ] || exit 0
[ "$wants_comment" = true ] || [ "$wants_rerun" = true ] || exit 0
try prepare_writes "No comment or re-run"
[ -s "$work/diagnosis.json" ] || exit 0
[ "$wants_comment" != true ] || try comment "No comment" "pull-requests: write"
[ "$wants_rerun" != true ] || try rerun "No re-run" "actions: write"
