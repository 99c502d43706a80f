# Serves the jobs whose files belong somewhere else: at a URL, or where condor_submit would put them.

# DIRECTORY. The pause makes all that the job writes newer than the mark.
dc_work_in() {
  true >_dcapi_began && sleep 0.02
  cd -- "$1" || exit 125
  unset OLDPWD
}

# DIRECTORY. Other jobs may be at work there too, so this can name more than the job's own files.
dc_list_written() {
  find "$1/" -mindepth 1 -maxdepth 3 \( -name '.*' -o -name __pycache__ -o -name '*~' -o -name '#*#' \) -prune -o \
    -type f -newer _dcapi_began -exec stat -c '%s,%.9Y %n' {} + 2>/dev/null | head -n 1000 >_dcapi_written
  rm -f _dcapi_began
}

# OUTPUT... Takes the other files that are new or changed. Like HTCondor, it goes by size and time, and skips directories.
dc_new_files() {
  dc_untouched=$({ cat "$dc_laid" && dc_list; } | sed 's/^\([^, ]*,[^, ]*\),[^ ]*/\1/' | LC_ALL=C sort | LC_ALL=C uniq -d)
  for dc_name in * .[!.]* ..?*; do
    [ -f "$dc_name" ] && ! dc_is_ours "$dc_name" || continue
    case $dc_untouched$dc_newline in *" ./$dc_name$dc_newline"*) continue ;; esac
    for dc_entry; do [ "$dc_entry" != "$dc_name" ] || continue 2; done
    dc_take_output "$dc_name"
  done
}

dc_check_upload() { [ ! -d "$1" ] || dc_fail unusable directory "$1"; }

# NAME ALIAS. HTCondor uploads what it finds under the alias.
dc_offer_upload() {
  [ -e "$1" ] || return 0
  dc_note away "$1"
  if [ "$dc_status" = 0 ] && [ -z "$dc_failed$dc_signalled" ]; then
    mv -- "./$1" "../_dcapi_back/$2" || dc_fail full
  else
    dc_remove "./$1"
  fi
}

dc_offer_uploads() {
  # A job that has suspended itself goes on with these files later.
  for dc_entry in "$dc_system"/acknowledge.*; do [ ! -e "$dc_entry" ] || return 0; done
  dc_each_upload dc_check_upload
  dc_each_upload dc_offer_upload
}
