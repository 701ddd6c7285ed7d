# Sourced by .ci/run: provides valkey-server, which the tests of replicas start on loopback.

provide_valkey() {
	command -v valkey-server >/dev/null && return
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hlx-ci/valkey installer
	if [ ! -x "$prefix/bin/valkey-server" ]; then
		if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
			echo "The tests need valkey-server: install it, or micromamba to fetch it from conda-forge." >&2
			return 1
		fi
		"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge valkey-server || return
	fi
	export PATH=$PATH:$prefix/bin
}
provide_valkey
