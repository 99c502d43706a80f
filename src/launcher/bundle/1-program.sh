# Runs a member's program. A short one costs little more than its start, so two shortcuts are taken where /proc allows.

dc_find_shortcuts() {
  dc_writes_file=''
  [ -n "$dc_has_proc" ] || return 0
  [ -n "$BASH_VERSION" ] || ! read -r _ <"/proc/$$/task/$$/io" || dc_writes_file=/proc/$$/task/$$/io
  # Whatever a program leaves running is adopted by one process, which this orphan shows.
  dc_process=$(sleep 5 >/dev/null & echo $!)
  read -r _ _ _ dc_entry _ <"/proc/$dc_process/stat"
  read -r dc_orphans <"/proc/$dc_entry/task/$dc_entry/children"
  case " $dc_orphans " in *" $dc_process "*) dc_orphans_file=/proc/$dc_entry/task/$dc_entry/children ;; esac
  kill -9 "$dc_process"
} 2>/dev/null

# Whether some process has been orphaned, or an orphan has ended, since the last look.
dc_may_have_leftovers() {
  [ -n "$dc_orphans_file" ] || return 0
  dc_entry=$dc_orphans dc_orphans=unknown
  read -r dc_orphans <"$dc_orphans_file"
  # A shell reads a byte at a time, so a long list would spare nothing.
  case $dc_orphans in unknown) ;; "$dc_entry") return 1 ;; *) [ ${#dc_orphans} -le 1000 ] || dc_orphans_file='' ;; esac
} 2>&-

# The member's own variables, which may include those for threads.
dc_export() {
  unset OMP_THREAD_LIMIT
  # shellcheck disable=SC2163
  export "$@"
  [ -z "$dc_cpus" ] || dc_limit_threads
}

# In the foreground, the program keeps SIGINT and SIGQUIT. The shell prints a line if a signal has killed it, and only
# that tells signal 9 from exit 137.
dc_start_in_subshell() {
  (
    exec 2>&8 3<&- 5>&- 6>&- 7>&- 8>&-
    [ -z "$dc_stdin" ] || exec <"./$dc_stdin"
    PATH=$dc_path _DCAPI_RUN=$dc_mark
    dc_exec_member "$dc_program" "$@"
  )
  dc_status=$?
}

# dash starts a plain command without copying itself, but then prints its line to the program's stderr. The count of the
# bytes that the shell itself has written shows the line's length, which is put into dc_printed.
dc_start_directly() {
  { read -r _ && read -r _ dc_entry; } <"$dc_writes_file"
  PATH=$dc_path _DCAPI_RUN=$dc_mark "$dc_program" "$@" 3<&- 5>&- 6>&- 7>&- 8>&-
  dc_status=$?
  [ "$dc_status" -gt 128 ] || return 0
  { read -r _ && read -r _ dc_printed; } <"$dc_writes_file"
  [ $((dc_printed -= dc_entry)) = 0 ] || dc_killed=yes
}

# The line stays if a process that the program left behind has written after it.
dc_unprint() {
  dc_entry=$(tail -c "$dc_printed" "/proc/$$/fd/8")
  case ${dc_entry% (core dumped)} in *[!A-Za-z0-9\ /-]* | [!A-Z]*) return ;; esac
  [ ${#dc_entry} != $((dc_printed - 1)) ] || truncate -s "-$dc_printed" "/proc/$$/fd/8"
} 2>/dev/null

# HTCondor kills a job's processes one by one, and may get to a member first. That is no end of the member's own, so a
# SIGKILL is recorded only by a shell that outlives it.
dc_outlive_kill() { [ "$dc_status" != 137 ] || sleep 0.5; }

# A member that has nothing to hand back ends within microseconds of its program. It needs no event in between, and the
# time of its end serves as that of the next one's start. dc_quick is set for as long as that holds.
dc_slow_down() { dc_quick='' && echo "ran $dc_index ." >&5; }

# The carrier takes the member for running meanwhile, so that its time limit and a request to stop it still apply.
dc_await_own_filters() {
  echo "filtering $dc_index $dc_began $dc_limit ." >&5
  dc_await_filters
  dc_slow_down
}

dc_run_member() {
  dc_printed=0
  if [ -n "$dc_writes_file" ] && [ -z "$dc_stdin$dc_exports" ]; then
    dc_start_directly "$@"
  else
    dc_start_in_subshell "$@" 2>>"$dc_probe"
    [ "$dc_status" -le 128 ] || [ ! -s "$dc_probe" ] || dc_killed=yes
  fi
  read -r dc_now _ </proc/uptime
  if dc_may_have_leftovers; then
    dc_slow_down
    dc_end_processes dc_await_own_filters
  else
    case $dc_bare:$dc_remote:$dc_status in 1::0) dc_quick=yes ;; *) dc_slow_down ;; esac
    # The next search starts at a process id that is at most a tenth of a second older than its member.
    [ "$dc_counted_at" = "${dc_now%?}" ] || { dc_counted_at=${dc_now%?} && read -r _ _ _ _ dc_newest </proc/loadavg; }
  fi
  dc_oldest=${dc_newest:-0}
  [ "$dc_status" -gt 128 ] || return 0
  [ "$dc_printed" = 0 ] || dc_unprint
  dc_outlive_kill
}
