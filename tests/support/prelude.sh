# What the scripts of script.h start with.
exec 2>&1
unset NOTIFY_SOCKET SC_LOG_LEVEL SC_LOG_FORMAT
folder=$PWD
PATH=$folder/bin:$PICKET_BUILD:$PATH
trap 'for file in "$folder"/*.pid; do [ ! -s "$file" ] || kill "$(cat "$file")" 2>/dev/null; done; rm -rf "$folder"' EXIT

echo 'alert http any any -> any any (http.uri; content:"/x"; sid:1;)' >good.rules
echo 'alert tcp any any -> any any (contnet:"x"; sid:2;)' >invalid.rules
echo 'alert tcp any any -> any any (lua:x.lua; sid:3;)' >unsupported.rules
mkdir bin
ln -s "$PICKET_BUILD/picket" bin/suricata
ln -s "$PICKET_SOURCE/tests/support/ask" bin/ask

# Repeats a command line until it succeeds. Only a fault takes a minute.
await() {
  for _ in $(seq 1200); do
    eval "$1" >/dev/null 2>&1 && return
    sleep 0.05
  done
  echo "never happened: $1"
  exit 99
}

# Skips the test unless a command succeeds.
needs() {
  "$@" >/dev/null 2>&1 || exit 77
}
