# Checks the files that are used in place, before and after the program runs.

# These two must agree with storage/digests.ts and the caches in model/work.ts.
dc_each_file() {
  dc_entry=$1 && shift
  (cd -- "$dc_entry" && find -L . \( -name __pycache__ -o -name '.*_cache' -o -name .ipynb_checkpoints -o -name .DS_Store \
    -o -name '.#*' -o -name '.*.sw[op]' -o -name '.nfs*' \) -prune -o -type f -exec "$@" {} +) | LC_ALL=C sort | sha256sum
}

dc_read_stamp() {
  if [ -d "$1" ]; then
    dc_stamp=$(dc_each_file "$1" stat -Lc '%s,%.9Y,%.9Z %n' 2>/dev/null | cut -c -32)
  else
    dc_stamp=$(stat -Lc %s,%.9Y,%.9Z -- "$1" 2>/dev/null) || dc_stamp=absent
  fi
}

dc_read_digest() {
  if [ -d "$1" ]; then dc_digest=$(dc_each_file "$1" sha256sum); else dc_digest=$(sha256sum <"$1"); fi 2>/dev/null
  dc_digest=${dc_digest%"${dc_digest#????????????????????????????????}"}
}

# NUMBER PATH STAMP DIGEST. Equal time stamps spare reading the file.
dc_check() {
  case $2 in 'the image '*) dc_check_image "$@"; return ;; esac
  dc_read_stamp "$2"
  eval "dc_stamp_$1=\$dc_stamp"
  [ "$dc_stamp" = "$3" ] && return
  # Without a shared file system, a path may simply not exist here. The job will say so if it needs the file.
  [ "$dc_stamp" = absent ] && [ -n "$dc_remote" ] && return
  dc_read_digest "$2"
  [ "$dc_digest" = "$4" ] || dc_fail changed "$1"
}

# NUMBER NAME STAMP DIGEST. model/container.ts makes the name. The members of a bundle read the image once.
dc_check_image() {
  dc_read_stamp "$dc_image"
  eval "dc_stamp_$1=\$dc_stamp"
  [ "$dc_stamp" = "$3" ] || [ "$dc_image_checked" = "$dc_stamp $4" ] && return
  dc_digest=''
  [ "$dc_stamp" = absent ] || dc_read_digest "$dc_image"
  if [ "$dc_digest" = "$4" ]; then dc_image_checked="$dc_stamp $4"; else dc_fail changed "$1"; fi
}

# NUMBER PATH. The job may have read the file at any moment, so an edit that was undone counts too.
dc_check_again() {
  case $2 in 'the image '*) set -- "$1" "$dc_image" ;; esac
  dc_read_stamp "$2"
  eval "dc_entry=\$dc_stamp_$1"
  [ "${dc_stamp%,*}" = "${dc_entry%,*}" ] || dc_fail changed "$1"
}

# NUMBER PATH STAMP DIGEST. An argument may name a file that the job writes, so a change is only recorded.
dc_argument() {
  dc_read_stamp "$2"
  if [ "$dc_stamp" = "$3" ]; then
    dc_digest=$4
  elif [ ! -f "$2" ]; then
    dc_digest=absent
  elif [ "${dc_stamp%%,*}" -gt 268435456 ]; then
    dc_digest=${dc_stamp%,*}
  else
    dc_read_digest "$2"
  fi
  eval "dc_stamp_$1=\$dc_stamp dc_digest_$1=\$dc_digest"
}

dc_argument_again() {
  dc_read_stamp "$2"
  eval "dc_entry=\$dc_stamp_$1 dc_digest=\$dc_digest_$1"
  if [ "${dc_stamp%,*}" = "${dc_entry%,*}" ]; then
    [ "$dc_stamp" = absent ] && [ -n "$dc_remote$dc_in_image" ] && return
    dc_change=none
  elif [ "$dc_entry" = absent ]; then
    dc_change=created
  else
    dc_change=rewritten
    case $(head -c "${dc_entry%%,*}" -- "$2" 2>/dev/null | sha256sum) in "$dc_digest"*)
      [ "${dc_stamp%%,*}" = "${dc_entry%%,*}" ] || dc_change=appended ;;
    esac
  fi
  dc_note argument "$1" "${dc_digest:-unknown}" "$dc_change" "${dc_stamp%,*}"
}
