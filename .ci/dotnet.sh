# Sourced by .ci/run: puts the .NET SDK on the PATH, with which tests make real binlogs and crash reports.

provide_dotnet() {
	local prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hlx-ci/dotnet installer
	if [ ! -x "$prefix/lib/dotnet/dotnet" ]; then
		if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
			command -v dotnet >/dev/null && return
			echo "The tests need the .NET SDK: install it, or micromamba to fetch it from conda-forge." >&2
			return 1
		fi
		"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge 'dotnet-sdk=10.0' || return
	fi
	export PATH=$prefix/lib/dotnet:$PATH
}
provide_dotnet
