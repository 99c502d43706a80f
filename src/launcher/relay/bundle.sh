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

# It takes no room on the disk, which the member may have filled.
pack() {
  local dir
  tar -cf - -T - < <(for dir; do list_files "$dir"; done)
}

# A member whose files cannot be read loses its record, and is not ok.
send_parcel() {
  local dir size
  if ! size=$(set -o pipefail && pack "${ended[@]}" | wc -c); then
    chmod -R u+rwX -- "${ended[@]}"
    for dir in "${ended[@]}"; do pack "$dir" | cat >/dev/null && ((PIPESTATUS[0] == 0)) || rm -f -- "$dir.run"; done
    size=$(pack "${ended[@]}" | wc -c)
  fi
  put_bytes "$size" "_dcapi_parcel.$1" 420 < <(pack "${ended[@]}")
}

# DIRECTORY. Whether the member has left only a short stdout and stderr, which need no tar. Puts them into $texts.
has_only_texts() {
  local entries=("$1"/*) name text
  [[ ${entries[*]} == "$1/_dcapi_configfile.txt $1/dc_stderr.txt $1/dc_stdout.txt" ]] || return
  for name in dc_stdout.txt dc_stderr.txt; do
    # read succeeds only at a NUL or at the limit. echo would take a text such as -n for an option.
    [[ -f $1/$name && -r $1/$name ]] && ! IFS= read -r -d '' -n 3000 text <"$1/$name" && [[ ! $text =~ ^-[neE]+$ ]] || return
    texts[$name]=$text
  done
}

# NAME. Adds the files that are not empty to the event in $parcel.
send_texts() {
  local name
  parcel="texts $1"
  for name in "${!texts[@]}"; do
    [[ ${texts[$name]} ]] || continue
    put_text "${texts[$name]}" "_dcapi_parcel.$1.$name" && parcel+=" $name" || return
  done
}

# The events name a parcel before the ends that it covers, and they are uploaded after it. chirp can safely replace only
# a whole file, so they are kept in short pieces, of which the last grows.
declare -A texts
spent=() news='' sent='' piece=1 uploads=0 prefix=$$-$RANDOM-$(date +%s)
send() {
  local more numbers=() parcel=
  IFS= read -r -d '' -u 5 more
  news+=$more ended=()
  [[ $news == *$'\n' ]] || return 0
  more=$'\n'$news
  while [[ $more == *$'\nend '* ]]; do
    more=${more#*$'\nend '}
    numbers+=("${more%% *}") ended+=("${dirs[${more%% *}]}")
  done
  connect || return
  if ((${#ended[@]})); then
    uploads=$((uploads + 1))
    if ((${#ended[@]} == 1)) && [[ ${more%%$'\n'*} == *' routine .' ]] && has_only_texts "${ended[0]}"; then
      send_texts "$prefix-$uploads"
    else
      send_parcel "$prefix-$uploads" && parcel="parcel $prefix-$uploads"
    fi || return
    parcel+=$' .\n'
  fi
  # What has once been sent may have arrived, so it is never sent differently.
  sent+=$parcel$news news=''
  until connect && put_text "$sent" "$scratch" && chirp rename "$scratch" "_dcapi_events.$piece"; do sleep 1; done
  ((${#sent} < 3000)) || sent='' piece=$((piece + 1))
  ((${#ended[@]})) || return 0
  spent+=("${ended[@]}")
  if [[ $parcel == parcel* ]] || ((${#spent[@]} >= 100)); then
    rm -rf -- "${spent[@]}" "${spent[@]/%/.run}" || { chmod -R u+rwX -- "${spent[@]}"; rm -rf -- "${spent[@]}"; }
    spent=()
  fi
  printf '%s\n' "${numbers[@]}" >&6
}

# Unlike printf, echo writes a short text at once.
put_text() { chirp putfile "$2" 420 "${#1}" && { echo -n "$1" >&3 && answer && ((reply == ${#1})) || hang_up; }; }

# After an eviction, the events say which members have ended.
fetch_events() {
  while get "_dcapi_events.$piece"; do
    cat "_dcapi_events.$piece" >>_dcapi_events && piece=$((piece + 1)) || return
  done
  ((reply == -3))
}

touch _dcapi_events
# Some builds of busybox have a tar that cannot read a list of files.
if ! { tar -cf - -T - <<<_dcapi_members >/dev/null && connect && fetch_events && fetch_stops && mkfifo "$own/sent"; }; then
  touch "$own/refused"
  exit
fi
exec 5<_dcapi_events 6<>"$own/sent"
IFS= read -r -d '' -u 5 _
touch "$own/ready"

# The worker writes an empty line when a member has ended, and waits for that member's number in return.
SECONDS=0 next_poll=1 signalled=
until [[ $signalled ]]; do
  read -r -t 0.25 -u 4 signalled
  send || sleep 1
  if ((SECONDS >= next_poll)); then
    connect && fetch_stops
    next_poll=$((SECONDS + (SECONDS < 60 ? 1 : 3)))
  fi
done
# The schedd may be restarting. If it stays away, HTCondor ends the job.
until send; do sleep 1; done
