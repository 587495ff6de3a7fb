# shellcheck shell=bash
# For tests that drive other programs from the shell. They report in TAP, and what they start ends with them.

work=$(mktemp -d)
started=()
checked=0
PATH=$PATH:$PICKET_SOURCE/build/tools

clean_up() {
  kill -KILL "${started[@]}" 2>/dev/null || true
  rm -rf "$work"
}
trap clean_up EXIT

# check NAME [PROGRAM...]: runs the function check_NAME, which fails at its first failing command. It is
# skipped if one of the programs is missing.
check() {
  local name=$1 program status
  checked=$((checked + 1))
  for program in "${@:2}"; do
    if ! command -v "$program" >/dev/null; then
      echo "ok $checked $name # SKIP $program is not installed"
      return
    fi
  done
  set +e
  (
    set -eE
    trap '((BASH_SUBSHELL > 1)) || echo "failed: $BASH_COMMAND"' ERR
    "check_$name"
  ) >&2
  status=$?
  set -e
  ((status == 0)) || printf 'not '
  echo "ok $checked $name"
}

# start NAME COMMAND...: its messages go to $work/NAME.log.
start() {
  "${@:2}" &>"$work/$1.log" &
  started+=($!)
}

# Gives up after a minute, which only a fault takes.
wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@" &>/dev/null; do
    if ((SECONDS > deadline)); then
      echo "timed out: $*"
      tail -n 20 "$work"/*.log
      return 1
    fi >&2
    sleep 0.2
  done
}

# Stops what was started, which must exit 0.
finish() {
  for pid in "${started[@]}"; do
    kill "$pid"
    wait "$pid" || { tail -n 40 "$work"/*.log >&2 && exit 1; }
  done
  started=()
  echo "1..$checked"
}
