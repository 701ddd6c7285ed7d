# Runs the editor in a terminal that hlx opened. The arguments are hlx's
# temporary folder, the working folder and the command.
scratch=$1
cd "$2" 2>/dev/null
shift 2

# The pipe closes when this shell ends, which tells hlx of a killed terminal too.
exec 3>"$scratch/status"
if [ ! -t 0 ] || [ ! -t 1 ]; then
	echo no-terminal >&3
	exit 1
fi
echo started >&3

# There is no prompt to come back from, so an editor that suspends itself is resumed.
# This is no loop, because bash leaves a loop when a job stops.
resume() {
	code=$?
	[ "$code" -gt 128 ] || return
	case $(kill -l "$code" 2>/dev/null) in
	*STOP | *TSTP)
		fg >/dev/null 3>&-
		resume
		;;
	esac
}
set -m
"$@" 3>&-
resume
set +m

trap '' PIPE
if ! echo "$code" 2>/dev/null >&3 && [ -f "$scratch/run.sh" ]; then
	# hlx is gone, so clear up for it. A copy that is newer than this script was edited.
	find "$scratch"/*/ -type f ! -newer "$scratch/run.sh" -exec rm -f {} +
	rm -f "$scratch/run.sh" "$scratch/status" "$scratch/launcher.log"
	rmdir "$scratch"/*/ "$scratch"
fi 2>/dev/null
