# What the scripts of script.h start with.
# shellcheck shell=sh disable=SC1091
. "$PICKET_SOURCE/tests/support/await.sh"
exec 2>&1
unset NOTIFY_SOCKET SC_LOG_LEVEL SC_LOG_FORMAT
folder=$PWD
PATH=$folder/bin:$PICKET_BUILD:$PATH

# A script's background processes each keep a pid file, by which they are ended if it fails.
clean_up() {
  for file in "$folder"/*.pid; do
    [ ! -s "$file" ] || kill "$(cat "$file")" 2>/dev/null
  done
  rm -rf "$folder"
}
trap clean_up EXIT

echo 'alert http any any -> any any (http.uri; content:"/x"; sid:1;)' >good.rules
echo 'alert tcp any any -> any any (contnet:"x"; sid:2;)' >invalid.rules
echo 'alert tcp any any -> any any (lua:x.lua; sid:3;)' >unsupported.rules
mkdir bin
ln -s "$PICKET_BUILD/picket" bin/suricata
ln -s "$PICKET_SOURCE/tests/support/ask" bin/ask

# Skips the test unless a command succeeds.
needs() {
  "$@" >/dev/null 2>&1 || exit 77
}
