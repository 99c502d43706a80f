# Checkpoints of programs that know nothing of dcapi.
#
# A checkpoint is one archive, of the checkpoint files with the outputs and stdout as they were then. It gets its name by
# a rename, and the relay uploads it in the same way, so one that is half written never replaces a whole one.

dc_stamp_checkpoint() {
  dc_each_checkpoint dc_print_matches | while IFS= read -r dc_name; do
    find "./$dc_name" ! -type d -exec stat -c '%s %y %i %n' {} +
  done 2>/dev/null
}

dc_is_being_written() {
  dc_entry=$(dc_each_checkpoint dc_print_matches | while IFS= read -r dc_name; do printf '%s/%s\n' "$(pwd -P)" "$dc_name"; done)
  find /proc/[0-9]*/fd -type l -perm -u+w -exec readlink {} + 2>/dev/null | grep -qF -e "$dc_entry"
}

# Fails if there is nothing new to save, or the files are changing. $1 names the temporary files.
dc_save() {
  dc_state=$(dc_stamp_checkpoint)
  [ -n "$dc_state" ] && [ "$dc_state" != "$dc_saved_state" ] || return
  [ "$1" = ended ] || { sleep 0.02 && ! dc_is_being_written; } || return
  mkdir -p "${dc_saved_file%/*}"
  { [ ! -f "/proc/$$/fd/7" ] || cat "/proc/$$/fd/7"; } >"_dcapi_stdout.$1"
  { dc_each_checkpoint dc_print_matches && dc_each_output dc_print_matches && echo "_dcapi_stdout.$1"; } | sort -u | sed 's|^|./|' |
    tar -cf "$dc_saved_file.$1" -T - 2>/dev/null
  # tar exits with 1 if an output has grown while it was read.
  dc_code=$?
  rm -f "_dcapi_stdout.$1"
  if [ "$dc_code" -le 1 ] && [ "$(dc_stamp_checkpoint)" = "$dc_state" ] && mv -f "$dc_saved_file.$1" "$dc_saved_file"; then
    dc_saved_state=$dc_state
  else
    rm -f "$dc_saved_file.$1" && return 1
  fi
}

dc_restore_checkpoint() {
  dc_entry=$dc_saved_file
  [ -z "$dc_sandbox" ] || dc_entry=../_dcapi_carry/${dc_saved_file##*/}
  [ -z "$dc_continues" ] && [ -e "$dc_entry" ] || return 0
  { tar -xpof "$dc_entry" && cat _dcapi_stdout.* >&7 && rm -f _dcapi_stdout.*; } || dc_fail layout
}

# An execute host can die without a warning. Saving takes at most about a tenth of the time.
dc_start_saving() {
  [ -z "$dc_save_code" ] || return 0
  (
    trap - TERM
    dc_pause=2
    while sleep "$dc_pause"; do
      read -r dc_from _ </proc/uptime
      if dc_save periodic; then dc_pause=5; else dc_pause=2; fi
      read -r dc_now _ </proc/uptime
      dc_pause=$((dc_pause + 10 * (${dc_now%.*} - ${dc_from%.*})))
    done
  ) >/dev/null 2>&1 &
  dc_saver=$!
}

dc_is_running() {
  read -r dc_entry <"/proc/$dc_pid/stat" && case ${dc_entry##*) } in Z*) false ;; esac
} 2>/dev/null

# Fails if the program is to end by itself, and so needs no SIGTERM.
dc_save_before_eviction() {
  [ -z "$dc_evicted" ] || return 0
  dc_evicted=yes
  [ -z "$dc_saver" ] || { kill -9 "$dc_saver" && wait "$dc_saver"; }
  if [ -z "$dc_save_signal" ]; then
    [ -n "$dc_save_code" ] || dc_save evicted || dc_save evicted || dc_save evicted || :
    return 0
  fi
  [ -n "$dc_save_code" ] || dc_save evicted
  dc_saved_state=$(dc_stamp_checkpoint)
  kill -s "$dc_save_signal" "$dc_pid"
  [ -z "$dc_save_code" ] || return
  while dc_is_running; do
    sleep 0.2
    dc_is_running && dc_save evicted && return 0
  done
  return 1
} 2>/dev/null

# Returns whether the program is to be started again.
dc_save_after_exit() {
  [ -n "$dc_saved_file" ] && [ -z "$dc_killed" ] || return
  if [ -z "$dc_save_code" ]; then
    # A program that has handled the signal has saved, or has left its last checkpoint alone.
    [ -z "$dc_evicted" ] || [ "$dc_status" -gt 128 ] || dc_save ended
    return 1
  fi
  [ "$dc_status" = "$dc_save_code" ] || return
  dc_save ended || [ -n "$dc_signalled" ] || { dc_fail unsaved && return 1; }
  [ -z "$dc_signalled" ]
}
