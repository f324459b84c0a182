#!/usr/bin/env bash
# Runs the shop under jvmtap, loads it on loopback, and shows what jvmtap found.
# Arguments: the directory with jvmtap and jvmtapd, the shop's jar, and --dashboard to keep the shop
# busy behind the dashboard until Ctrl-C.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
jar=$(realpath "$2")

JVMTAP_DIR=$(mktemp -d /tmp/jvmtap-demo-XXXXXX)
export JVMTAP_DIR
started=()
trap 'kill "${started[@]}" 2>/dev/null; wait; rm -rf "$JVMTAP_DIR"' EXIT

await() { # FILE TEXT
  for _ in {1..300}; do
    grep -qs "$2" "$1" && return
    sleep 0.1
  done
  cat "$1" >&2
  return 1
}

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

jvmtapd --discover none 2>"$JVMTAP_DIR/daemon.log" &
started+=($!)
await "$JVMTAP_DIR/daemon.log" 'serving agents'

echo 'Starting a shop on Tomcat and H2, whose audit log is on a slow disk.'
# The shop ends when its input does, so it cannot outlive this script.
mkfifo "$JVMTAP_DIR/input"
jvmtap run --name shop -- java -Xmx256m -cp "$jar" Shop "$JVMTAP_DIR" 300 \
  <"$JVMTAP_DIR/input" >"$JVMTAP_DIR/shop.log" 2>&1 &
started+=($!)
exec 3>"$JVMTAP_DIR/input"
await "$JVMTAP_DIR/shop.log" '^port'

port=$(sed -n 's/^port //p' "$JVMTAP_DIR/shop.log")

if [[ ${3:-} == --dashboard ]]; then
  java -cp "$jar" Customers "$port" 16 86400 >/dev/null &
  started+=($!)
  jvmtap dashboard --port 0 &
  started+=($!)
  wait $!
  exit
fi

show jvmtap ps
show jvmtap memory baseline shop idle
printf '\nSending requests for 10 s: '
java -cp "$jar" Customers "$port" 16 10
show jvmtap locks shop
show jvmtap locks shop --by lock-class --limit 4
show jvmtap counters shop --match 'sun.rt.safepoint*' --match 'sun.gc.collector.0.[int]*'
show jvmtap safepoints shop
show jvmtap gc shop --limit 3
show jvmtap memory diff shop idle
