# The carrier, which is the program of a bundle's job. It starts the worker, and watches the running member for its time
# limit, its memory and requests to stop it. If a member kills the worker, a new one goes on with the next member.

# shellcheck disable=SC2016
dc_read_step() {
  read -r dc_step dc_index dc_since dc_limit _ <<END
$(sed -n 's/^filtering /start /;/^\(begin\|start\|skip\|ran\|end\) /h;${x;p;}' _dcapi_events)
END
}

# Adds the descendants of a process to dc_found.
dc_descendants() {
  dc_entry=''
  read -r dc_entry <"/proc/$1/task/$1/children"
  for dc_process in $dc_entry; do dc_found="$dc_found /proc/$dc_process/status" && dc_descendants "$dc_process"; done
} 2>/dev/null

# Sets dc_memory to that of the member's live processes, in KB.
# shellcheck disable=SC2086
dc_measure() {
  dc_found='' dc_memory=0
  dc_descendants "$dc_worker"
  [ -z "$dc_found" ] || dc_memory=$(($(sed -n 's/^VmHWM:[^0-9]*\([0-9]*\).*/\1+/p' $dc_found 2>/dev/null)0))
}

# NUMBER REASON. The worker stands still meanwhile, so that the signal cannot hit the next member.
dc_stop_member() {
  kill -s STOP "$dc_worker"
  dc_read_step
  if [ "$dc_step" = start ] && [ "$dc_index" = "$1" ]; then
    if [ "$dc_stopping" != "$1" ]; then
      dc_stopping=$1 dc_kill_at=$((dc_now + 500))
      echo "stopping $1 $2 ." >&5
      kill -s TERM -- "-$dc_worker" || kill -s TERM "$dc_worker"
    elif [ "$dc_now" -ge "$dc_kill_at" ]; then
      kill -s KILL -- "-$dc_worker" || kill -s KILL "$dc_worker"
    fi
  fi
  kill -s CONT "$dc_worker"
} 2>/dev/null

# Reading the events costs as much as several short members do, so it waits until a process has lasted for 50 ms.
dc_is_too_young() {
  [ -e "/proc/$$/task/$$/children" ] && [ "$dc_next_stop" = 1 ] || return
  dc_entry=''
  read -r dc_entry _ <"/proc/$dc_worker/task/$dc_worker/children"
  [ -n "$dc_entry" ] && read -r dc_entry <"/proc/$dc_entry/stat" || return 0
  # shellcheck disable=SC2086 # The twentieth field after the name is the time of its start.
  set -- ${dc_entry##*) }
  [ $((dc_now - ${20:-0})) -lt 5 ]
} 2>/dev/null

dc_watch_member() {
  # Listing the directory makes an NFS client forget which names it lacked.
  : ./*
  dc_read_stops
  read -r dc_now _ </proc/uptime
  dc_now=$((${dc_now%.*} * 100 + 1${dc_now#*.} - 100))
  ! dc_is_too_young || return 0
  dc_read_step
  [ "$dc_step" = start ] || return 0
  if [ "$dc_watched" != "$dc_index" ]; then dc_watched=$dc_index dc_looks=0 dc_peak=0; fi
  if [ $((dc_looks += 1)) -le 10 ] || [ $((dc_looks % 10)) = 0 ]; then
    dc_measure
    [ "$dc_memory" -le "$dc_peak" ] || { dc_peak=$dc_memory && echo "memory $dc_index $dc_peak ." >&5; }
  fi
  if eval "[ -n \"\$dc_stop_all_$dc_index\" ]"; then
    dc_stop_member "$dc_index" asked
  elif [ "$dc_limit" -gt 0 ] && [ $((dc_now - ${dc_since%.*} * 100 - 1${dc_since#*.} + 100)) -gt $((dc_limit * 100)) ]; then
    dc_stop_member "$dc_index" time
  fi
}

# A member whose program has ended is handed back first.
dc_pass_on_eviction() {
  dc_leaving=told
  kill -s STOP "$dc_worker"
  kill -s VTALRM "$dc_worker"
  dc_read_step
  dc_measure
  if [ "$dc_step" = start ] && { [ "$dc_memory" -gt 0 ] || [ ! -e "/proc/$$/task/$$/children" ]; }; then
    kill -s TERM -- "-$dc_worker"
  fi
  kill -s CONT "$dc_worker"
} 2>/dev/null

# Left alone, a shell starts a background job in the shell's process group, and with SIGINT and SIGQUIT ignored.
dc_start_worker() {
  set -- "$(readlink "/proc/$$/exe")" "$0" "$dc_job" "$dc_remote" "$dc_until" "$dc_temporary"
  if [ -n "$BASH_VERSION" ]; then
    set -m
  else
    case $1 in *busybox) set -- "$1" sh "$2" "$3" "$4" "$5" "$6" ;; esac
    ! env --default-signal=INT,QUIT true 2>/dev/null || set -- "$(command -v env)" --default-signal=INT,QUIT "$@"
    ! command -v setsid >/dev/null || set -- "$(command -v setsid)" "$@"
  fi
  _DCAPI_WORKER=yes PATH=$dc_path "$@" &
  dc_worker=$!
  [ -z "$BASH_VERSION" ] || set +m
}

# Returns when the worker has ended, with its status in dc_status.
dc_watch_worker() {
  dc_stopping='' dc_watched=''
  while kill -0 "$dc_worker" 2>/dev/null; do
    [ "$dc_leaving" != yes ] || dc_pass_on_eviction
    sleep "$dc_pause" &
    if wait $!; then dc_watch_member; else kill $! 2>/dev/null; fi
  done
  wait "$dc_worker"
  dc_status=$?
}

# Without chirp, the results of a sandbox would be lost with it. So no member runs, and each gets a job of its own.
dc_await_relay() {
  dc_rounds=0
  until [ -e ../_dcapi_relay/ready ]; do
    [ -p ../_dcapi_relay/end ] && [ ! -e ../_dcapi_relay/refused ] && [ $((dc_rounds += 1)) -lt 3000 ] || exit 69
    sleep 0.02
  done
  exec 6<>../_dcapi_relay/end 3<../_dcapi_relay/sent
  cut -d ' ' -f 3 _dcapi_members | (umask 077 && xargs mkdir -p) || exit 125
}

# SECONDS after which no further member starts, or 0.
dc_carry() {
  dc_leaving='' dc_carrier=yes dc_pause=0.5
  trap 'dc_leaving=${dc_leaving:-yes}' HUP INT QUIT TERM
  trap 'dc_pause=0.002' USR1
  [ -z "$dc_remote" ] || dc_await_relay
  ! grep -qsx 'done \.' _dcapi_events || exit 0
  exec 5>>_dcapi_events
  read -r dc_began _ </proc/uptime
  dc_until=$((${dc_began%.*} + ($1 > 0 ? $1 : 999999999)))
  printf '\nbegin %s %s .\n' "$(date +%s.%N)" "$dc_began" >&5 || exit 125
  : ./*
  dc_read_stops
  # HTCondor gives each job a temporary directory, and so each member gets an empty one.
  if [ -n "$_CONDOR_SCRATCH_DIR" ] && [ -d "$TMPDIR" ] && mkdir -p "$TMPDIR/_dcapi_tmp"; then
    dc_temporary=$TMPDIR/_dcapi_tmp
    export TMPDIR="$dc_temporary" TMP="$dc_temporary" TEMP="$dc_temporary"
    { touch -t 220001010000 "$dc_temporary.mark" && touch -t 220001020000 "$dc_temporary"; } 2>/dev/null
  fi
  while [ -z "$dc_leaving" ]; do
    dc_pause=0.5
    dc_start_worker
    dc_watch_worker
    [ "$dc_status" != 0 ] || break
    dc_read_step
    dc_group=$dc_worker dc_oldest=$$ dc_mark=$dc_bundle_mark. dc_probe=_dcapi_probe dc_now=$dc_began
    dc_end_processes
    [ "$dc_status" -gt 128 ] && [ -z "$dc_leaving" ] && { [ "$dc_step" = start ] || [ "$dc_step" = ran ]; } || exit 125
    read -r dc_now _ </proc/uptime
    dc_outlive_kill
    echo "end $dc_index $dc_status yes $dc_now recorded ." >&5 || exit 125
    [ -z "$dc_temporary" ] || dc_empty_temporary
    [ -z "$dc_remote" ] || dc_await_upload "$dc_index"
  done
  [ -z "$dc_leaving" ] || exit 143
  echo 'done .' >&5
}

# NAME SANDBOX SECONDS. In place of the seconds, the worker gets the time at which they end, and the temporary directory.
dc_job=$1 dc_remote=$2 dc_until=$3 dc_temporary=$4 dc_bundle=. dc_bundle_mark=$_DCAPI_RUN dc_next_stop=1
if [ -n "$_DCAPI_WORKER" ]; then unset _DCAPI_WORKER && dc_work; else dc_carry "$3"; fi
