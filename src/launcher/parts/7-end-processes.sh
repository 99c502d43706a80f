# Ends the processes that the program has left running.

# A process can leave its session, close the files that it inherited, or clear its environment, but seldom does all.
dc_is_the_jobs() {
  [ "$1" != $$ ] || return
  [ "/proc/$1/fd/9" -ef "$dc_probe" ] && return
  # It is at work in the directory of another unit or bundle.
  [ -n "$dc_carrier" ] || [ ! -e "/proc/$1/cwd/../../store" ] || [ ! -e "/proc/$1/fd/9" ] || [ "/proc/$1/cwd" -ef . ] ||
    [ "/proc/$1/cwd/../.." -ef . ] || return
  [ ! "/proc/$1/fd/4" -ef ../_dcapi_relay/end ] && read -r dc_entry <"/proc/$1/comm" || return
  # A shell reads a byte at a time, so it spares itself the daemons that are starting other jobs.
  case $dc_entry in condor_s*) return 1 ;; esac
  # apptainer's own processes have the job's stdout, and serve the image's files.
  [ -z "$dc_in_image" ] || case $1:$dc_entry in 1:* | *:starter | *:starter-suid | *:squashfuse* | *:fuse-overlayfs | *:fuse2fs) return 1 ;; esac
  read -r dc_entry <"/proc/$1/stat" || return
  # shellcheck disable=SC2086 # The fields are state, parent, group and session.
  set -- "$1" ${dc_entry##*) }
  [ "$2" != Z ] || return
  [ "$5" = $$ ] || [ "$4" = "$dc_group" ] && return
  if [ -f "/proc/$$/fd/7" ] && [ "/proc/$1/fd/1" -ef "/proc/$$/fd/7" ]; then return 0; fi
  # Another launcher has this descriptor, and so have the processes of its job.
  [ ! -e "/proc/$1/fd/9" ] || [ "$3" = 1 ] || [ -n "$dc_thorough" ] || return
  grep -qsaF "_DCAPI_RUN=$dc_mark" "/proc/$1/environ"
}

# Sets dc_found to the job's processes. After a short job, only the ids that were handed out meanwhile need a look.
dc_find_processes() {
  read -r _ _ _ _ dc_newest </proc/loadavg
  dc_found='' dc_process=$dc_oldest
  [ "$dc_newest" -ge "$dc_oldest" ] || dc_thorough=yes
  if [ -z "$dc_thorough" ] && [ $((dc_newest - dc_oldest)) -le 400 ]; then
    while [ $((dc_process += 1)) -le "$dc_newest" ]; do
      [ ! -e "/proc/$dc_process/cwd" ] || ! dc_is_the_jobs "$dc_process" || dc_found="$dc_found $dc_process"
    done
  else
    for dc_process in /proc/[0-9]*; do
      dc_process=${dc_process#/proc/}
      [ -n "$dc_thorough" ] || [ "$dc_process" -gt "$dc_oldest" ] || continue
      [ ! -e "/proc/$dc_process/cwd" ] || ! dc_is_the_jobs "$dc_process" || dc_found="$dc_found $dc_process"
    done
  fi
  [ -n "$dc_found" ]
}

# PROCESS. Whether it is a filter, which reads a pipe as tee or gzip does, or was started by one.
dc_is_filter() {
  until [ -p "/proc/$1/fd/0" ]; do
    read -r dc_entry <"/proc/$1/stat" || return
    # shellcheck disable=SC2086 # The second field is the parent.
    set -- ${dc_entry##*) }
    case "$dc_found " in *" $2 "*) set -- "$2" ;; *) return 1 ;; esac
  done
}

# filters | others. As dc_find_processes, for that kind alone.
dc_find_only() {
  dc_find_processes || return
  dc_filters='' dc_others=''
  for dc_process in $dc_found; do
    if dc_is_filter "$dc_process"; then dc_filters="$dc_filters $dc_process"; else dc_others="$dc_others $dc_process"; fi
  done
  if [ "$1" = filters ]; then dc_found=$dc_filters; else dc_found=$dc_others; fi
  [ -n "$dc_found" ]
}

# A process that waits for one short child after another is never seen running, but its counters change.
dc_any_is_busy() {
  dc_were=$dc_are dc_are='' dc_busy=''
  for dc_process in $dc_found; do
    read -r dc_entry <"/proc/$dc_process/stat" || dc_busy=yes
    case ${dc_entry##*) } in [RD]*) dc_busy=yes ;; esac
    [ ! -p "/proc/$dc_process/fd/0" ] || dc_busy=yes
    dc_are=$dc_are$dc_entry
  done
  [ -n "$dc_busy" ] || [ "$dc_are" != "$dc_were" ]
}

# COMMAND, which sets dc_found. All are stopped before any is killed. Otherwise a shell would go on to its next command
# when its child dies.
# shellcheck disable=SC2086 # dc_found is a list.
dc_kill_all() {
  dc_stopped='' dc_rounds=0
  while [ $((dc_rounds += 1)) -le 100 ] && "$@"; do
    if [ "$dc_found" = "$dc_stopped" ] || [ "$dc_rounds" -gt 20 ]; then
      kill -9 $dc_found
      sleep 0.02
    else
      kill -s STOP $dc_found
      dc_stopped=$dc_found
    fi
  done
}

# A filter ends by itself once it has passed everything on, and no other process holds its pipe open. One that has to be
# killed may leave an output cut short.
dc_await_filters() {
  dc_kill_all dc_find_only others
  while [ -z "$dc_signalled" ] && dc_find_only filters; do
    read -r dc_entry _ </proc/uptime
    [ $((${dc_entry%.*} - ${dc_now%.*})) -le 60 ] || { dc_fail filter && return; }
    sleep 0.2
  done
}

# [COMMAND], which stands in for dc_await_filters. Moves dc_now on if it has had to wait.
# shellcheck disable=SC2120
dc_end_processes() {
  dc_thorough='' dc_rounds=0
  [ $((${dc_now%.*} - ${dc_began%.*})) -le 2 ] && [ -z "$dc_carrier" ] || dc_thorough=yes
  [ -n "$dc_has_proc" ] && dc_find_processes || return 0
  dc_are=''
  dc_any_is_busy
  while sleep 0.05 && [ -z "$dc_signalled" ] && [ $((dc_rounds += 1)) -lt 40 ] && dc_find_processes && dc_any_is_busy; do :; done
  if [ -n "$dc_found" ] && [ -z "$dc_signalled$dc_carrier" ] && dc_find_only filters; then "${1:-dc_await_filters}"; fi
  dc_kill_all dc_find_processes
  read -r dc_now _ </proc/uptime
} 2>/dev/null
