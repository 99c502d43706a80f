# Sends a bundle's events, and the files of each member as soon as it has ended, and fetches the requests to stop
# members. storage/parcels.ts is the other end.

scratch=_dcapi_upload
log=dc_clientlog.txt outbox=_dcapi_client_messages subresults=_dcapi_client_subresults
mapfile -t dirs < <(cut -d ' ' -f 3 _dcapi_members)

# Fails with -3 in $reply if there is no such file.
get() {
  chirp getfile "$1" || return
  head -c "$reply" <&3 >"$own/letter" && (($(stat -c %s "$own/letter") == reply)) || hang_up || return
  mv -f "$own/letter" "$1"
}

next_stop=1
fetch_stops() {
  while get "_dcapi_stop.$next_stop"; do next_stop=$((next_stop + 1)); done
  ((reply == -3))
}

# Lists what a member hands back, with its record last. tar would read a backslash as an escape, so such an output is
# named by its folder.
list_files() {
  local line
  for line in "$1"/{dc_stdout.txt,dc_stderr.txt,"$log","$outbox","$subresults"}; do
    [[ ! -e $line ]] || printf '%s\n' "$line"
  done
  [[ -f $1.run ]] || return 0
  while IFS= read -r line; do
    [[ $line == 'output '* ]] || continue
    line=$1/${line#output }
    while [[ $line == *\\* ]]; do line=${line%/*}; done
    [[ ! -e $line ]] || printf '%s\n' "$line"
  done <"$1.run"
  printf '%s\n' "$1.run"
}

# It takes no room on the disk, which the next member may have filled.
pack() {
  local dir
  for dir; do list_files "$dir"; done | tar -cf - -T -
}

# A member whose files cannot be read loses its record, and is not ok.
send_parcel() {
  local dir size
  if ! size=$(set -o pipefail && pack "${ended[@]}" | wc -c); then
    chmod -R u+rwX -- "${ended[@]}"
    for dir in "${ended[@]}"; do pack "$dir" | cat >/dev/null && ((PIPESTATUS[0] == 0)) || rm -f -- "$dir.run"; done
    size=$(pack "${ended[@]}" | wc -c)
  fi
  # This shell ignores SIGPIPE, but tar and cat end when they cannot write. The zeros make up for a file that has shrunk.
  put_bytes "$size" "$scratch" 420 < <(pack "${ended[@]}"; exec cat /dev/zero) && chirp rename "$scratch" "_dcapi_parcel.$1"
}

# The events name a parcel before the ends that it covers, and they are uploaded after it.
news='' ended=() uploads=0 prefix=$$-$RANDOM-$(date +%s)
send() {
  local word number more parcel=
  IFS= read -r -d '' -u 5 more
  news+=$more ended=()
  [[ $news == *$'\n' ]] || return 0
  while read -r word number _; do [[ $word != end ]] || ended+=("${dirs[number]}"); done < <(printf %s "$news")
  connect || return
  if ((${#ended[@]})); then
    send_parcel "$prefix-$uploads" || return
    parcel="parcel $prefix-$uploads ."$'\n'
  fi
  more=$sent$parcel$news
  put_bytes "${#more}" "$scratch" 420 < <(printf %s "$more") && chirp rename "$scratch" _dcapi_events || return
  sent=$more news='' uploads=$((uploads + 1))
  ((${#ended[@]} == 0)) || rm -rf -- "${ended[@]}" "${ended[@]/%/.run}" ||
    { chmod -R u+rwX -- "${ended[@]}"; rm -rf -- "${ended[@]}"; } || :
}

# After an eviction, the events say which members have ended.
if ! { connect && { get _dcapi_events || ((reply == -3)); } && fetch_stops; }; then
  touch "$own/refused"
  exit
fi
touch _dcapi_events
exec 5<_dcapi_events
IFS= read -r -d '' -u 5 sent
touch "$own/ready"

# The worker writes an empty line when a member has ended. Members that are quicker than an upload share one.
SECONDS=0 next_poll=1 signalled=
until [[ $signalled ]]; do
  read -r -t 0.25 -u 4 signalled
  while [[ ! $signalled ]] && read -r -t 0 -u 4; do read -r -u 4 signalled; done
  send || sleep 1
  ((${#ended[@]} < 3)) || [[ $signalled ]] || sleep 0.3
  if ((SECONDS >= next_poll)); then
    connect && fetch_stops
    next_poll=$((SECONDS + (SECONDS < 60 ? 1 : 3)))
  fi
done
# The schedd may be restarting. If it stays away, HTCondor ends the job.
until send; do sleep 1; done
