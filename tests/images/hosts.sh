#!/usr/bin/env bash
# hosts.sh COMMAND... runs a command on 10.0.0.1, with a second host 10.0.0.2 at the other end of a virtual cable.
# Both are namespaces that end with the command. The last line on standard error is how many bytes the cable carried.
# hosts.sh --login HOST WORDS... is their `ssh`.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

case $1 in
--login)
  while [[ $1 == -* ]]; do shift; done
  exec ip netns exec "$1" unshare --uts --ipc --mount \
    sh -c "hostname host-${1##*.} && mount -t tmpfs none /dev/shm && ${*:2}"
  ;;
--inside)
  mount -t tmpfs none /run
  ip link add one type veth peer name two
  for end in one:10.0.0.1 two:10.0.0.2; do
    cable=${end%:*} host=${end#*:}
    ip netns add "$host"
    ip link set "$cable" netns "$host" name cable
    ip -n "$host" address add "$host/24" dev cable
    ip -n "$host" link set cable up
    ip -n "$host" link set lo up
  done
  printf '#!/bin/sh\nexec bash %q --login "$@"\n' "$0" >/run/login
  chmod +x /run/login
  status=0
  /run/login 10.0.0.1 "${*:2}" || status=$?
  ip netns exec 10.0.0.2 cat /sys/class/net/cable/statistics/rx_bytes >&2
  exit $status
  ;;
*)
  exec unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc bash "$0" --inside "${@@Q}"
  ;;
esac
