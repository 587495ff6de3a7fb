# What the scripts of stories.c share, on top of tests/support/prelude.sh. $pid is the picket that was started last.
# shellcheck shell=sh

# start NAME FLAG...: its messages go to NAME.log.
start() {
  name=$1
  shift
  picket --engine cpu --pidfile "$name.pid" "$@" >"$name.log" 2>&1 &
  pid=$!
  await "grep started $name.log"
}

start_node() {
  start node --state state --listen 127.0.0.1:0 "$@"
}

ctl() {
  picketctl --state state "$@"
}

# A live sensor in a network of its own, which may fail to start. Its messages go to `log`, and $fault is for `env`.
# shellcheck disable=SC2120 # stories.c passes flags
start_sensor() {
  PATH=$PATH:/usr/sbin:/sbin
  needs unshare -rn ip link set lo up
  needs command -v nsenter
  echo 'alert udp any any -> any 9 (content:"ping"; sid:1;)' >ping.rules
  : >log
  unshare -rn sh -c "ip link set lo up; exec env ${fault-} picket --engine cpu --threads 2 -i lo -k none \
    -S ping.rules -l . --pidfile sensor.pid $*" 2>>log &
  pid=$!
  await "grep 'started\|error: ' log"
}

ping_sensor() {
  nsenter -t "$pid" -U -n --preserve-credentials bash -c 'echo ping >/dev/udp/127.0.0.1/9'
}

stop() {
  kill "$pid"
  wait "$pid"
  echo "exit $?"
}

# Makes descriptor 4 a pipe whose reader has left.
desert() {
  mkfifo pipe
  # shellcheck disable=SC2094
  exec 3<>pipe 4>pipe 3<&-
}

# Lets $pid open only so many more descriptors.
leave() {
  free=0
  while [ -e "/proc/$pid/fd/$free" ]; do free=$((free + 1)); done
  prlimit --pid "$pid" --nofile=$((free + $1)):
}

relieve() {
  prlimit --pid "$pid" --nofile=1000:
}

ticks() {
  awk '{ print $14 + $15 }' "/proc/$pid/stat"
}

# Spinning for a second would take up to a hundred ticks.
check_rest() {
  before=$(ticks)
  sleep 1
  [ $(($(ticks) - before)) -lt 10 ] || echo it spins
}

unsanitized() {
  ! grep -q '__[at]san_init' "$PICKET_BUILD/picket"
}

# sabotage PLAN: sets $fault. A sanitizer would not let the library in.
sabotage() {
  needs unsanitized
  fault="LD_PRELOAD=$PICKET_BUILD/tests/faults/libsaboteur.so SABOTAGE='$1'"
}

# sweep_sensor KIND CAUSE: at each such call in turn, the sensor either alerts, or names the cause and exits 1.
sweep_sensor() {
  for calls in $(seq 0 99); do
    rm -f eve.json
    sabotage "$1 $calls 0"
    start_sensor
    ping_sensor 2>/dev/null
    await "test -s eve.json || grep 'error: ' log"
    grep -q 'error: ' log || kill "$pid"
    wait "$pid"
    case $? in
    0) [ -s eve.json ] ;;
    1) grep -q "$2" log ;;
    *) false ;;
    esac || cat log
    grep -q sabotaged log || break
  done
  [ "$calls" -gt 0 ] && [ "$calls" -lt 99 ]
}
