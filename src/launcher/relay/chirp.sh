#!/bin/bash -p
# A relay runs beside a job in an HTCondor sandbox, and talks to the submit host over chirp. launcher.sh starts it in the
# job's directory, and writes a line to descriptor 4 when the job has ended. It needs bash 4.2 and coreutils.
# The build joins this file with unit.sh into relay.sh, and with bundle.sh into bundle-relay.sh.
# shellcheck disable=SC2015,SC2317 # What follows || is meant to run if any step before it fails.

trap '' HUP INT QUIT TERM USR1 USR2 PIPE
((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 402)) || exit
export LC_ALL=C
shopt -s nullglob dotglob globstar

own=../_dcapi_relay

connected=
hang_up() {
  exec 3>&-
  connected=
  return 1
}

# Leaves the answer in $reply. Fails if there is none, or a negative one: -3 is "no such file", -4 is "exists".
answer() {
  read -r -t 60 -u 3 reply && [[ $reply =~ ^-?[0-9]+$ ]] || { reply=-1 && hang_up; } || return
  ((reply >= 0))
}

chirp() {
  local word request=
  reply=-1
  [[ $connected ]] || return
  for word; do
    word=${word//\\/\\\\}
    request+="${request:+ }${word// /\\ }"
  done
  printf '%s\n' "$request" >&3 || hang_up || return
  answer
}

connect() {
  local host port cookie
  [[ $connected ]] && return
  read -r host port cookie <"${_CONDOR_CHIRP_CONFIG:-../.chirp.config}"
  [[ $cookie ]] && exec 3<>"/dev/tcp/$host/$port" || return
  connected=yes
  chirp cookie "$cookie" || hang_up
}

# Sends the next $1 bytes of standard input, after a request that announced them.
# They go in one write, because TCP would hold a second one back for 40 ms. Zeros make up for a file that has shrunk.
send_bytes() { dd "bs=$1" count=1 iflag=fullblock conv=sync >&3 && answer && ((reply == $1)) || hang_up; }

# SIZE NAME MODE. Uploads standard input.
# `open` kills the starter, and so the job, if the shadow is away. `putfile` does not, but it breaks the connection to
# the shadow if it is empty, and both daemons hold all its bytes in memory. So `open` is only for a large file, right
# after a `putfile` has shown that the shadow is there.
put_bytes() {
  local left=$1 mode=$3 piece fd most=16777216
  if ((left > 0 && left <= most)); then
    chirp putfile "$2" "$mode" "$left" && send_bytes "$left"
    return
  fi
  chirp putfile "$2" "$mode" 1 && send_bytes 1 </dev/zero && chirp truncate "$2" 0 || return
  ((left > 0)) || return 0
  chirp open "$2" wct "$mode" && fd=$reply && read -r -t 60 -u 3 _ || return
  while ((left > 0)); do
    piece=$((left < most ? left : most))
    printf 'write %d %d\n' "$fd" "$piece" >&3 && send_bytes "$piece" || return
    left=$((left - piece))
  done
  chirp close "$fd"
}

put() {
  local size mode=420
  size=$(stat -Lc %s -- "$1") || return
  [[ -x $1 ]] && mode=493
  put_bytes "$size" "$2" "$mode" <"$1"
}

# Uploads a snapshot, so that the job may go on writing, and lets it appear whole.
replace() {
  cp -L -- "$1" "$own/snapshot" && put "$own/snapshot" "$scratch" && chirp rename "$scratch" "$2"
}
