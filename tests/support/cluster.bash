# shellcheck shell=bash disable=SC2154 # `work` is from checks.bash
# Nodes on loopback, for tests that source checks.bash first. Each has its state in $work/NAME.

declare -A build_of pid_of port_of

ctl() {
  "${build_of[$1]}/picketctl" --state "$work/$1" "${@:2}"
}

# start_node NAME BUILD FLAG...: a node that starts again listens where it did before.
start_node() {
  local name=$1
  build_of[$name]=$2
  "$2/picket" --state "$work/$name" --name "$name" --listen "127.0.0.1:${port_of[$name]-0}" --threads 2 "${@:3}" \
    &>>"$work/$name.log" &
  pid_of[$name]=$!
  started+=($!)
  wait_until ctl "$name" status
  port_of[$name]=$(ctl "$name" --json status | jq -r '.address | split(":")[1]')
}

# Waits for a node that was sent SIGTERM, which must exit 0.
await_exit() {
  local pid others=()
  wait "${pid_of[$1]}"
  for pid in "${started[@]}"; do
    [[ $pid == "${pid_of[$1]}" ]] || others+=("$pid")
  done
  started=("${others[@]}")
}

# join ADMIN NAME ROLE
join() {
  ctl "$1" invite --role "$3" 2>/dev/null | ctl "$2" join - 2>/dev/null
}

# exits STATUS COMMAND...: its messages go to $work/said.
exits() {
  local status=0
  "${@:2}" &>"$work/said" || status=$?
  ((status == $1)) || ! echo "${*:2}: exit status $status, not $1: $(<"$work/said")" >&2
}

# all_use HASH NAME...: each of these sees just these members, alive and with that set.
all_use() {
  local name
  for name in "${@:2}"; do
    ctl "$name" --json members 2>/dev/null | jq -e --arg set "$1" --argjson count $(($# - 1)) \
      'length == $count and all(.state == "alive" and .rules == $set)' >/dev/null || return
  done
}

active_set() {
  ctl "$1" --json rules status | jq -r .hash
}
