# Checks the outputs, hands them back, and drops the copies of the inputs.

# DESCRIPTOR NAME. The job may have deleted the file, which we still have open.
dc_restore() {
  [ ! "$2" -ef "/proc/$$/fd/$1" ] && [ -f "/proc/$$/fd/$1" ] || return 0
  { dc_remove "$2" && cat "/proc/$$/fd/$1" >"$2"; } || dc_fail full
}

# A line for each of the job's files, which changes when the file does. Directories come first if it is sorted backwards.
dc_list() {
  set --
  for dc_entry in * .[!.]* ..?*; do
    if dc_exists "$dc_entry" && ! dc_is_ours "$dc_entry"; then set -- "$@" "./$dc_entry"; fi
  done
  [ $# -gt 0 ] || return 0
  if [ -n "$dc_old_find" ]; then
    find "$@" -name "*$dc_newline*" -prune -o -type d -exec stat -c 'd %n' {} + -o -exec stat -c '%s,%Y,%Z,%i %n' {} +
  else
    find "$@" -name "*$dc_newline*" -prune -o -type d -printf 'd %p\n' -o -printf '%s,%T@,%C@,%i %p\n'
  fi
} 2>/dev/null

# Notes the files that were laid out, to learn later which of them the job has left alone.
dc_remember() {
  dc_old_find='' dc_remembers=yes
  find . -maxdepth 0 -printf '' 2>/dev/null || dc_old_find=yes
  [ -z "$dc_sandbox" ] && [ -n "$dc_continues" ] || dc_list >"$dc_laid" || :
}

# Sets dc_same to the lines that are as they were, and dc_other to the rest, from before and after.
dc_compare() {
  [ -n "$dc_remembers" ] && [ -s "$dc_laid" ] || return 0
  dc_compared=yes
  dc_other=$({ cat "$dc_laid" && dc_list; } | LC_ALL=C sort -r)
  dc_same=$(printf '%s\n' "$dc_other" | LC_ALL=C uniq -d)$dc_newline
  dc_other=$(printf '%s\n' "$dc_other" | LC_ALL=C uniq -u)$dc_newline
}

# A submitted file counts as an output only if the job has written it.
dc_is_unwritten() {
  [ -n "$dc_compared" ] || return
  case $dc_same in *" ./$1$dc_newline"*) ;; *) return 1 ;; esac
  case $dc_other in *" ./$1/"*) return 1 ;; esac
}

# A link would dangle once the inputs are dropped or the sandbox is gone, so its content takes its place.
dc_tidy_output() {
  [ -f "$1" ] && [ ! -L "$1" ] && [ -r "$1" ] && return
  # HTCondor refuses a name that Windows would read as a step upwards.
  set -- "./$1" -path '*[/\\]..\\*' -o -path '*\\../*' -o -path '*\\..'
  dc_entry=$(find "$@" -o ! -type f ! -type d -o ! -perm -u+r -o -type d ! -perm -u+w 2>&1)
  [ -n "$dc_entry" ] || return 0
  chmod -R u+rX -- "$1" 2>/dev/null
  # HTCondor cannot fill a directory that it has made read-only.
  find "$1" -type d ! -perm -u+w -exec chmod u+w {} + 2>/dev/null
  dc_entry=$(LC_ALL=C find -L "$@" -o ! -type f ! -type d 2>&1)
  if [ -z "$dc_entry" ]; then
    # shellcheck disable=SC2016
    find "$1" -type l -exec sh -c 'for l; do chmod u+w "${l%/*}" && cp -RLp "$l" "$l.dc$$" && rm "$l" && mv "$l.dc$$" "$l" || exit; done' sh {} + ||
      dc_fail full
  else
    dc_entry=${dc_entry%%"$dc_newline"*}
    case $dc_entry in
    find:*\'*) dc_entry=${dc_entry#*\'} && dc_fail unusable loop "${dc_entry%%\'*}" ;;
    find:*) dc_fail unusable loop "$1" ;;
    *\\..* | *..\\*) dc_fail unusable name "$dc_entry" ;;
    *) if [ -L "$dc_entry" ] && [ ! -e "$dc_entry" ]; then dc_fail unusable dangling "$dc_entry"; else dc_fail unusable special "$dc_entry"; fi ;;
    esac
    dc_entry=$1 && shift
    [ -z "$dc_remote" ] || find "$dc_entry" -depth \( "$@" -o ! -type f ! -type d \) -exec rm -rf {} +
  fi
}

# FUNCTION NAME [FOLDER PATTERN]. Calls the function with NAME if that exists, or else with each match of the pattern.
# The pattern is shell code. With a folder, it is tried there and in every folder below, which is what ** asks for.
dc_expand() {
  dc_matched=''
  [ $# -lt 4 ] || dc_note glob
  if dc_exists "$2" || [ $# -lt 4 ]; then
    ! dc_exists "$2" || "$1" "$2"
    return 0
  fi
  # shellcheck disable=SC2034
  while IFS= read -r dc_top; do
    eval "for dc_match in \"\$dc_top\"/$4; do
      dc_match=\${dc_match#./}
      if dc_exists \"\$dc_match\" && ! dc_is_ours \"\${dc_match%%/*}\"; then $1 \"\$dc_match\"; fi
    done"
  done <<END
$(if [ -z "$3" ]; then echo .; else find "$3" -mindepth 1 -name '.*' -prune -o -type d -print 2>/dev/null; echo "$3"; fi)
END
}

dc_leads_outside() {
  dc_inside=$(pwd -P) dc_entry=$(find -L "./$1" -exec readlink -f {} + 2>/dev/null)
  while IFS= read -r dc_entry; do
    case $dc_entry in '' | "$dc_inside"/*) ;; *) return 0 ;; esac
  done <<END
$dc_entry
END
  return 1
}

dc_take_output() {
  dc_is_unwritten "$1" && return
  case $1 in *"$dc_newline"*) dc_fail unusable newline "${1%%"$dc_newline"*}" && return ;; esac
  if [ -n "$dc_confined" ] && dc_leads_outside "$1"; then dc_fail unusable outside "$1" && dc_matched=yes && return; fi
  dc_tidy_output "$1"
  dc_outputs=$dc_outputs$1$dc_newline dc_matched=yes
  dc_note_routine output "$1"
}

dc_output() {
  dc_expand dc_take_output "$@"
  [ -n "$dc_matched" ] || dc_fail missing "$1"
}

dc_print() { printf '%s\n' "$1"; }
dc_print_matches() { dc_expand dc_print "$@"; }

# INPUT... Says that the job has a project, and which names in its outputs do not come from that.
dc_has_project() { dc_project_inputs=$(printf ' ./%s/\n' "$@" /); }

# Takes the project's untouched files out of directory outputs.
dc_prune_outputs() {
  [ -n "$dc_compared" ] && [ -n "$dc_project_inputs" ] && [ -n "$dc_outputs" ] || return 0
  dc_untouched=$(printf %s "$dc_same" | grep -aF -e "$(printf %s "$dc_outputs" | sed 's|.*| ./&/|')" | sed 's|$|/|' |
    grep -avF -e "$dc_project_inputs" | grep -avxF -e "$(printf %s "$dc_outputs" | sed 's|.*|d ./&/|')")
  [ -n "$dc_untouched" ] || return 0
  # The job may have written through a link. Its content has taken its place by now, and has another inode.
  dc_untouched=$({ printf '%s\n' "$dc_untouched" | sed 's|/$||' && dc_list; } | sed 's/^[^ ]*,//' | sort -r | uniq -d)
  printf '%s\n' "$dc_untouched" | sed -n 's/^[0-9][0-9]* //p' | tr '\n' '\0' | xargs -0 rm -f
  printf '%s\n' "$dc_untouched" | sed -n 's/^d //p' | tr '\n' '\0' | xargs -0 rmdir
} 2>/dev/null

dc_return_files() {
  LC_ALL=C dc_prune_outputs
  while IFS= read -r dc_name; do
    [ -n "$dc_name" ] && [ -e "$dc_name" ] || continue
    case $dc_name in */*) mkdir -p -- "$dc_returned/files/${dc_name%/*}" ;; esac
    dc_move "./$dc_name" "$dc_returned/files/$dc_name" || dc_fail full
  done <<END
$dc_outputs
END
  mkdir -p -- "../_dcapi_back/$dc_system"
  for dc_name in "$dc_checkpoint" "$dc_log" "$dc_saved" "$dc_system"/acknowledge.* "$dc_system/progress"; do
    if [ -e "$dc_name" ] && [ ! -p "$dc_name" ]; then mv -f -- "$dc_name" "../_dcapi_back/$dc_name"; fi
  done
  # Without a relay, as in an image that has no bash, all messages travel now.
  for dc_name in "$dc_outbox" "$dc_subresults"; do
    [ -d "$dc_name" ] && [ ! -e "$dc_returned/$dc_name" ] || continue
    mv -- "$dc_name" "$dc_returned/" && find "$dc_returned/$dc_name" ! -type f ! -type d -exec rm -f {} +
  done
  dc_note returned "$dc_mark"
}

# NAME SNAPSHOT
dc_drop_copy() {
  [ -f "$1" ] && [ ! "$1" -nt "$dc_store/$2" ] && [ ! "$1" -ot "$dc_store/$2" ] || return 0
  dc_copies=$dc_copies./$1$dc_newline
}

dc_drop_link() { [ ! -L "$1" ] || dc_copies=$dc_copies./$1$dc_newline; }

# Files that the job has added or changed stay, and so does all that is in an output.
dc_drop_unchanged() {
  [ -n "$dc_compared" ] || return 0
  dc_prune_outputs
  dc_entry=$(printf %s "$dc_outputs" | sed 's|^| ./|')
  dc_same=$(printf %s "$dc_same" | grep -avF -e "${dc_entry:-//}")
  dc_entry=$(printf '%s\n' "$dc_same" | sed -n 's/^d //p')
  printf %s "$dc_entry" | tr '\n' '\0' | xargs -0 chmod u+w
  printf '%s\n' "$dc_same" | sed -n 's/^[0-9][^ ]* //p' | tr '\n' '\0' | xargs -0 rm -f "$dc_laid"
  printf %s "$dc_entry" | tr '\n' '\0' | xargs -0 rmdir
} 2>/dev/null

dc_has_boxes() { [ -e "$dc_system" ] || [ -e "$dc_outbox" ] || [ -e "$dc_subresults" ] || [ -e .dcapi ]; }

dc_drop_copies() {
  if dc_has_boxes; then
    dc_note boxes
    for dc_entry in "$dc_system"/acknowledge.*; do [ -e "$dc_entry" ] && return; done
  else
    dc_note_routine boxless
  fi
  [ -n "$dc_signalled" ] && [ -e "$dc_checkpoint" ] && return
  dc_note_routine dropped
  [ "$dc_probe" != "$dc_record" ] || dc_empty_config
  [ -z "$dc_compared" ] || [ -n "$dc_everything" ] || (export LC_ALL=C && dc_drop_unchanged)
  dc_drop
  [ -n "$dc_copies" ] || return 0
  # shellcheck disable=SC2086
  (set -f && IFS=$dc_newline && exec rm -f $dc_copies)
}

# This needs a new block, and comes before anything is deleted. So it fails if the job has filled the disk.
dc_check_disk() { echo 2>&- >>"$dc_probe" || dc_fail full; }

dc_check_results() {
  [ -w . ] || chmod u+rwx .
  if [ -z "$dc_sandbox" ]; then
    [ -z "$dc_own_stdout" ] || dc_restore 7 dc_stdout.txt
    [ -z "$dc_own_stderr" ] || dc_restore 8 dc_stderr.txt
  fi
  dc_compare
  dc_after
  dc_each_output dc_output
  [ -z "$dc_everything" ] || for dc_entry in * .[!.]*; do
    if [ -e "$dc_entry" ] && ! dc_is_ours "$dc_entry" && [ "./$dc_entry" != "$dc_program" ]; then dc_output "$dc_entry"; fi
  done
  dc_note_routine ran "$dc_began" "$dc_now"
  if [ "$dc_status" = 0 ] && [ -z "$dc_failed$dc_signalled" ]; then dc_note_routine complete "$dc_job"; fi
}

# The master deletes it. By then it may be on the disk, where freeing its block can take as long as a short job.
dc_empty_config() {
  [ -n "$dc_everything" ] || [ -L _dcapi_configfile.txt ] || [ ! -f _dcapi_configfile.txt ] || true >_dcapi_configfile.txt
}

dc_write_record() { printf '\n%send\n' "$dc_notes$dc_routine" >>"$dc_record"; }
