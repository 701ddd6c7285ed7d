# Sourced by .ci/run: puts act, gh, actionlint and shellcheck on the PATH, for the tests of action.yml.

provide_action_tools() {
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hlx-ci/action installer
	if [ ! -x "$prefix/bin/act" ]; then
		if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
			echo "The tests need act, gh, actionlint and shellcheck: install micromamba to fetch them from conda-forge." >&2
			return 1
		fi
		# act is pinned, because the tests read its log.
		"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
			'act=0.2.87' 'actionlint=1.7' gh shellcheck || return
	fi
	export PATH=$PATH:$prefix/bin
}
provide_action_tools
