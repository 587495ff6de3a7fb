# shellcheck shell=sh
# Repeats a command line until it succeeds. Only a fault takes a minute.
await() {
  for _ in $(seq 1200); do
    eval "$1" >/dev/null 2>&1 && return
    sleep 0.05
  done
  echo "never happened: $1"
  exit 99
}
