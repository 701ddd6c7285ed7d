# Sourced by .ci/run: puts tmux and the Helix editor on the PATH, installing what is missing.

provide_editor() {
	command -v tmux >/dev/null || { apt-get update -qq && apt-get install -y -qq tmux; } || return
	command -v hx >/dev/null && return

	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hlx-ci/helix installer
	if [ ! -x "$prefix/bin/hx" ]; then
		if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
			echo "The tests need hx: install the Helix editor, or micromamba to fetch it from conda-forge." >&2
			return 1
		fi
		# Pinned, because the tests read its screen.
		"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge 'helix=25.07' || return
	fi
	export PATH=$PATH:$prefix/bin
}
provide_editor
