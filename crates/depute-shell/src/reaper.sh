#!/bin/sh
# Waits for depute to end, however it ends; then ends what its commands left and removes their files.
# $1: the temporary folder. $2: the variable that marks the commands' environment. $3: a file to mark the end in.
# Each line of input lists all process groups: N while its command runs, ~N for what it left behind.

groups=
while read -r line; do groups=$line; done
[ -z "$3" ] || echo >"$3"

# Prints the ids of the processes that have the variable $1 in their environment.
marked() {
    if [ -e /proc/self/environ ]; then
        grep -lsF "$1=" /proc/[0-9]*/environ | cut -d / -f 3
    else
        # macOS has no /proc, and hides the environment of Apple's own programs.
        # The brackets keep awk from finding its own arguments.
        ps -AEww -o pid= -o command= | awk "/ $1[=]/ { print \$1 }"
    fi
}

# Succeeds if there was anything to signal.
signal_all() {
    found=1
    for group in $groups; do
        # A left-over group has lost its leader. If there is one, the number has been reused.
        case $group in "~"*) kill -0 "${group#?}" && continue ;; esac
        kill -s "$1" -- "-${group#"~"}" && found=0
    done
    # Daemons leave their group, but keep their environment.
    for process in $(marked "$2"); do
        kill -s "$1" "$process" && found=0
    done
    return $found
}

if signal_all TERM "$2"; then
    sleep 0.1
    signal_all KILL "$2"
fi
rm -rf -- "$1" || { chmod -R u+rwx -- "$1" && rm -rf -- "$1"; }
