# Carries a unit's boxes to and from its directory. docs/file-transfer.md says what is promised, and
# storage/returned-files.ts is the other end.

attempt=$1 returned=$2 inbox=$3 system=$6 checkpoint=$7
declare -A box=([message]=$4 [logical_name]=$5)
carry=_dcapi_carry
scratch=.dcapi/upload.$attempt
mapfile -t outputs <"$own/outputs"
mapfile -t arrived <"$own/arrived"

make_dir() { chirp mkdir "$1" 448 || ((reply == -4)); }

make_dirs() { [[ $1 == "$carry/." ]] || make_dir "$1" || { [[ $1 == */* ]] && make_dirs "${1%/*}" && make_dir "$1"; }; }

# Leaves the numbers of a remote box's letters of one kind in $numbers, in order.
list_remote() {
  local listing entry
  numbers=()
  chirp getdir "$1" || return
  IFS= read -r -t 60 -N "$reply" -u 3 listing || hang_up || return
  while IFS= read -r entry; do
    [[ $entry == follow && $1 == "$system" ]] && followed=yes
    [[ $entry =~ ^$2\.([1-9][0-9]{0,9})$ ]] && numbers[BASH_REMATCH[1]]=${BASH_REMATCH[1]}
  done <<<"$listing"
  return 0
}

list_local() {
  local entry
  numbers=()
  for entry in "$1/$2".*; do
    [[ $entry =~ \.([1-9][0-9]{0,9})$ ]] && numbers[BASH_REMATCH[1]]=${BASH_REMATCH[1]}
  done
  return 0
}

# --- from the client to the master -----------------------------------------------------------------------------------

# Letters first move to a queue of our own, where the client cannot overwrite them. $head is the next to be sent.
queued=0 head=1
take() {
  local kind number last label from to
  for kind in message logical_name; do
    from=${box[$kind]} to=$own/queue/${box[$kind]}
    [[ -L $from ]] && continue
    # A listing may miss a file that appears during it and yet show a later one, so a second one goes only as far.
    list_local "$from" "$kind"
    ((${#numbers[@]})) || continue
    last=${numbers[*]: -1}
    list_local "$from" "$kind"
    for number in "${numbers[@]}"; do
      ((number <= last)) || break
      queued=$((queued + 1))
      if [[ $kind == logical_name && -f $from/$kind.$number ]]; then
        IFS= read -r -N 255 label <"$from/$kind.$number"
        if [[ -e $from/data.$number ]]; then
          keep_regular "$from/data.$number" "$to/data.$queued"
        elif [[ $label != */* && -f $from/real_files/$label && ! -L $from/real_files && ! -L $from/real_files/$label ]]; then
          cp -- "$from/real_files/$label" "$to/data.$queued"
        fi
      fi
      keep_regular "$from/$kind.$number" "$to/$kind.$queued"
    done
  done
}

keep_regular() {
  if [[ -f $1 && ! -L $1 ]]; then mv -f -- "$1" "$2"; else rm -rf -- "$1"; fi
}

# A letter is uploaded under a name that the master ignores, and then renamed. If the answer to the rename is lost,
# only the rename is repeated, by us or by the master, and finds nothing to rename if the first one worked.
posted=0 in_doubt=
send_letters() {
  local kind from
  while :; do
    if [[ $in_doubt ]]; then
      kind=${in_doubt%.*}
      chirp rename "${box[$kind]}/${kind}_creating.${in_doubt#*.}" "${box[$kind]}/$in_doubt" || ((reply == -3)) || return
      in_doubt=
    fi
    ((head <= queued)) || return 0
    for kind in message logical_name; do
      from=$own/queue/${box[$kind]}
      [[ -f $from/$kind.$head ]] || continue
      posted=$((posted + 1))
      [[ ! -f $from/data.$head ]] || put "$from/data.$head" "${box[$kind]}/data.$posted" || return
      put "$from/$kind.$head" "${box[$kind]}/${kind}_creating.$posted" || return
      in_doubt=$kind.$posted
      rm -f -- "$from/$kind.$head" "$from/data.$head"
    done
    head=$((head + 1)) active=$SECONDS
  done
}

# After an eviction, the boxes may hold letters of the last execution that nobody has claimed yet.
greeted=
greet() {
  local kind number
  [[ $greeted ]] && return
  for kind in message logical_name; do
    make_dir "${box[$kind]}" && list_remote "${box[$kind]}" "$kind" || return
    for number in "${numbers[@]}"; do posted=$((number > posted ? number : posted)); done
  done
  put /dev/null ".dcapi/relay.$attempt" && greeted=yes
}

# A checkpoint stands for the messages sent and the outputs written before it, so those go first.
send_checkpoint() {
  local output file files began=$SECONDS
  local -A sent
  touch "$own/saving"
  for output in "${outputs[@]}"; do
    mapfile -t files < <(compgen -G "./$output"; compgen -G "./$output/**/*")
    for file in "./$output" "./$output"/**/* "${files[@]}"; do
      [[ ! ${sent[$file]} && -e $file && $file != ./_dcapi_* && $file != ./dc_std???.txt ]] || continue
      sent[$file]=yes
      if [[ -d $file ]]; then
        make_dirs "$carry/$file" || return
      elif [[ -f $file && ! $file -ot $own/saved ]]; then
        make_dirs "$carry/${file%/*}" && replace "$file" "$carry/$file" || return
      fi
    done
  done
  put "$own/checkpoint" "$scratch" && { chirp link "$scratch" "$scratch.2" || put "$own/checkpoint" "$scratch.2"; } || return
  chirp rename "$scratch" "$carry/$checkpoint" && chirp rename "$scratch.2" "$checkpoint" || return
  mv -f "$own/saving" "$own/saved"
  mv -f "$own/checkpoint" "$own/checkpoint.sent"
  # At most once a second, and a fifth of the time.
  next_checkpoint=$((SECONDS + 1 + 4 * (SECONDS - began)))
}

next_checkpoint=0 progress_sent='' next_progress=0
send() {
  local progress=
  if [[ -f $checkpoint && ! $checkpoint -ef $own/checkpoint.sent ]] && ((SECONDS >= next_checkpoint)); then
    ln -f -- "$checkpoint" "$own/checkpoint"
  fi
  take
  [[ -f $system/progress ]] && ((SECONDS >= next_progress)) && IFS= read -r -N 64 progress <"$system/progress"
  [[ $progress == "$progress_sent" ]] && progress=
  [[ ! $greeted || $in_doubt || $progress || -f $own/checkpoint ]] || ((head <= queued)) || return 0
  ((SECONDS >= next_try)) && connect && greet && send_letters || return
  if [[ -f $own/checkpoint ]]; then
    chirp unlink "$scratch.2"
    send_checkpoint || return
  fi
  [[ $progress ]] || return 0
  next_progress=$((SECONDS + 2))
  replace "$system/progress" "$system/progress" && progress_sent=$progress
}

# The launcher's archive of a program's own checkpoint files.
next_archive=0
send_archive() {
  local archive began=$SECONDS
  for archive in "$own"/_dcapi_saved.*.tar; do
    [[ ! $archive -ef $own/archive.sent ]] && ((SECONDS >= next_archive)) || continue
    ln -f -- "$archive" "$own/archive" && connect && put "$own/archive" "$scratch" || return
    chirp rename "$scratch" "$carry/${archive##*/}" || return
    mv -f "$own/archive" "$own/archive.sent"
    next_archive=$((SECONDS + 1 + 4 * (SECONDS - began)))
  done
}

# Only while somebody follows the logs, because chirp can safely send only whole files.
followed='' next_logs=0
declare -A log_sizes
send_logs() {
  local stream size began=$SECONDS
  [[ $followed ]] && ((SECONDS >= next_logs)) || return 0
  for stream in stdout stderr; do
    size=$(stat -Lc %s "$own/dc_$stream.txt")
    [[ $size == "${log_sizes[$stream]:-0}" ]] && continue
    replace "$own/dc_$stream.txt" ".dcapi/live.$attempt.$stream" && log_sizes[$stream]=$size || return
  done
  next_logs=$((SECONDS + 1 + 9 * (SECONDS - began)))
}

# --- from the master to the client -----------------------------------------------------------------------------------

# A letter stays in the unit's directory until the client has read its copy, and so survives an eviction.
declare -A fetched
fetch() {
  local dir=$1 kind=$2 number letter
  for letter in "${!fetched[@]}"; do
    [[ $letter == "$dir/$kind".* && ! -e $letter ]] || continue
    chirp unlink "$letter" || ((reply == -3)) || return
    unset 'fetched[$letter]'
  done
  list_remote "$dir" "$kind" || return
  for number in "${numbers[@]}"; do
    letter=$dir/$kind.$number
    [[ ${fetched[$letter]} ]] && continue
    chirp getfile "$letter" || return
    head -c "$reply" <&3 >"$own/letter" && (($(stat -c %s "$own/letter") == reply)) || hang_up || return
    mkdir -p -- "$dir" && mv -f -- "$own/letter" "$letter" && fetched[$letter]=yes active=$SECONDS
  done
}

receive() { connect && fetch "$inbox" message && fetch "$system" command; }

# --- beside the job --------------------------------------------------------------------------------------------------

mkdir -p -- "$own/queue/${box[message]}" "$own/queue/${box[logical_name]}"
for letter in "${arrived[@]}"; do fetched[$letter]=yes; done

# Our own boxes cost nothing to look at. The unit's are polled every second after traffic, and ever less often, down
# to every ten seconds.
SECONDS=0 active=0 next_try=0 next_poll=0 signalled=
until [[ $signalled ]]; do
  send || next_try=$((SECONDS >= next_try ? SECONDS + 2 : next_try))
  ((SECONDS < next_try)) || { send_archive && send_logs; } || next_try=$((SECONDS + 2))
  if ((SECONDS >= next_poll)); then
    receive
    pause=$((1 + (SECONDS - active) / 10))
    next_poll=$((SECONDS + (pause < 10 ? pause : 10)))
  fi
  read -r -t 0.2 -u 4 signalled
done
# On a busy host, read can time out in the middle of the launcher's "yes" or "no".
[[ $signalled == [no]* ]] || signalled=yes

# After a signal HTCondor may transfer nothing. Otherwise its transfer takes the checkpoint, and this only messages.
next_try=0 next_progress=0 next_checkpoint=0
[[ $signalled == yes ]] || next_checkpoint=$((SECONDS + 1000))
send
receive
if [[ $signalled == yes ]]; then
  next_archive=0
  send_archive
  replace "$own/dc_stdout.txt" dc_stdout.txt
  replace "$own/dc_stderr.txt" dc_stderr.txt
fi

# What could not be handed over goes with the last file transfer, and the master takes it over exactly once.
mv -- "$own"/queue/* "$returned/"
{
  [[ $in_doubt ]] && echo "rename $in_doubt"
  for letter in "${!fetched[@]}"; do [[ $letter == "$inbox"/* && ! -e $letter ]] && echo "consumed ${letter##*/}"; done
} >"$returned/unfinished"
