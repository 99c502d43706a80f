# Runs the program, and passes signals on to it.

dc_forward() {
  dc_signalled=yes dc_interrupted=yes
  if [ "$1" = TERM ] && [ -n "$dc_saved_file" ] && [ -n "$dc_pid" ]; then dc_save_before_eviction || return 0; fi
  [ -z "$dc_pid" ] || kill -s "$1" "$dc_pid" 2>/dev/null
}

# These are HTCondor's defaults. Its starter sets them in this order, but stops at the first that the job has set itself.
dc_limit_threads() {
  [ "${OMP_NUM_THREADS:-$dc_cpus}" != "$dc_cpus" ] || export OMP_THREAD_LIMIT="${OMP_THREAD_LIMIT-$dc_cpus}"
  for dc_entry in CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS \
    OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS; do
    eval "export $dc_entry=\"\${$dc_entry-\$dc_cpus}\""
  done
}

# A shell starts a background job with SIGINT and SIGQUIT ignored. bash can undo that, and for other shells env does.
dc_start() {
  (
    trap - INT QUIT
    [ -z "$dc_cpus" ] || dc_limit_threads
    [ -z "$dc_stdin" ] || exec <"./$dc_stdin"
    # env would take a program with "=" in its path for a variable.
    case $dc_program in *=*) set -- nice -n 0 "$dc_program" "$@" ;; *) set -- "$dc_program" "$@" ;; esac
    dc_exec "PATH=$dc_path" "_DCAPI_RUN=$dc_mark" "$@"
  ) <&9 >&7 2>&8 7>&- 8>&- 9<"$dc_record" &
  dc_pid=$! dc_group=$! dc_oldest=$!
  [ -z "$dc_signalled" ] || kill "$dc_pid"
  [ -z "$dc_saved_file" ] || dc_start_saving
  while dc_interrupted='' && wait "$dc_pid"; dc_status=$? && [ -n "$dc_interrupted" ]; do
    dc_last=$dc_status
  done
  # A signal can come just after the program has been reaped, and then a second wait knows nothing of it.
  if [ "$dc_status" = 127 ] && [ -n "$dc_last" ]; then dc_status=$dc_last; fi
  [ "$dc_status" -le 128 ] || [ -n "$BASH_VERSION" ] || jobs -l
}

# `wait` gives 137 both for exit 137 and for signal 9. What the shell prints about the job tells them apart.
dc_run() {
  dc_last='' dc_option=--default-signal=INT,QUIT dc_killed=''
  if [ -n "$BASH_VERSION" ]; then dc_option=-- && set -m; fi
  dc_start "$@" >>"$dc_record" 2>&1
  if [ "$dc_option" != -- ] && { [ "$dc_status" = 125 ] || [ "$dc_status" = 1 ]; } && ! env "$dc_option" true 2>/dev/null; then
    # This env is too old for the option, so the program has not run yet.
    dc_option=--
    true >"/proc/$$/fd/8" && exec 8>>"/proc/$$/fd/8"
    dc_start "$@" >>"$dc_record" 2>&1
  fi
  [ -z "$BASH_VERSION" ] || set +m
  [ -z "$dc_saver" ] || kill -9 "$dc_saver" 2>/dev/null
  [ "$dc_status" -gt 128 ] && while read -r dc_entry; do
    case $BASH_VERSION:$dc_entry in
    :*" $dc_pid "*Done\(*) ;;
    :*" $dc_pid "* | ?*:?*) dc_killed=yes ;;
    esac
  done <"$dc_record"
}
