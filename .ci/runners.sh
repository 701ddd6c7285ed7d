# Sourced by .ci/run: provides the test runners on which internal/rerun tries its commands.

provide_runners() {
	install_if_missing cargo cargo || return
	npm ci --prefix internal/rerun/testdata/js --ignore-scripts --no-audit --no-fund --prefer-offline || return

	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hlx-ci/runners installer
	if [ ! -x "$prefix/bin/pytest" ] || [ ! -x "$prefix/bin/ctest" ]; then
		if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
			command -v pytest >/dev/null && command -v ctest >/dev/null && return
			echo "The tests need pytest and ctest: install them, or micromamba to fetch them from conda-forge." >&2
			return 1
		fi
		"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge pytest cmake || return
	fi
	export PATH=$PATH:$prefix/bin
}
provide_runners
