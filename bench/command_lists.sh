#!/bin/bash
# Prints a program's commands and flags, for the probe-recall benchmark, by a way that is its own:
# its option parser's tables, a machine-readable list, or the completions of the fish shell, which
# vitro does not read. Each line is "command PATH" or "flag NAME PATH".
# Usage: command_lists.sh PROGRAM
set -u
program=$1
exec </dev/null
cd "$(mktemp -d)" || exit

commands() { tr -s ' \t' '\n' | grep '^[a-z]' | sed "s/^/command /"; }
flags() { tr -s ' \t' '\n' | sed -n "s/^\(--*[[:alnum:]]\([[:alnum:]._-]*[[:alnum:]]\)\?\).*/flag \1 ${1-}/p"; }
first_words() { awk '{ print $1 }'; }
from_fish() { fish -c "complete -C '$program $1'" | first_words; }

# glibc's getopt_long() answers an empty name with every name in its table.
from_getopt() { "$program" --=x 2>&1 | grep -o "'--[a-z][^']*'" | tr -d "'" | flags; }

from_cobra() {
    local path=$* name
    "$program" __complete "$@" -- 2>/dev/null | first_words | grep -vx -e --help | flags "$path"
    "$program" __complete help "$@" '' 2>/dev/null | grep -v '^[:C]' | first_words | while read -r name; do
        echo "command ${path:+$path }$name"
        from_cobra "$@" "$name" </dev/null
    done
}

from_python() { python3 "$(dirname "$0")/python_command_lists.py" "$program"; }

case $program in
openssl)
    openssl help 2>&1 | grep -v 'commands\|:' | commands
    for name in $(openssl list -1 -commands); do
        openssl list -options "$name" | awk '$1 != "-" { print "-" $1 }' | flags "$name"
    done
    ;;
git)
    git init --quiet .
    git --list-cmds=main,others | grep -v -e -- | commands
    for name in $(git --list-cmds=parseopt | tr ' ' '\n' | grep -v -e --); do
        git "$name" --git-completion-helper 2>/dev/null | sed 's/ -- .*//' | flags "$name"
    done
    ;;
npm)
    node -e '
        const root = path.dirname(path.dirname(fs.realpathSync(process.argv[1])))
        for (const name of require(root + "/lib/utils/cmd-list.js").commands) {
            console.log("command", name)
            for (const flag of require(root + "/lib/npm.js").cmd(name).params ?? [])
                console.log("flag", "--" + flag, name)
        }' "$(command -v npm)"
    ;;
perf)
    perf --list-cmds | commands
    for name in annotate diff record report stat top; do
        perf "$name" --list-opts | flags "$name"
    done
    ;;
cargo) cargo --list | tail -n +2 | first_words | commands ;;
tmux) tmux list-commands | first_words | commands ;;
busybox) busybox --list | commands ;;
gpg) gpg --dump-options | flags ;;
curl) grep -o '^ *[-{][^'\'']*' /usr/share/zsh/vendor-completions/_curl | tr '{},' ' ' | flags ;;
rg) grep -o 'opts=".*"' /usr/share/bash-completion/completions/rg | tr '"' ' ' | flags ;;
go | apt-get | gio | svn) from_fish '' | commands ;;
ip) ip help 2>&1 | sed -n '/OBJECT :=/,/}/p' | tr -d '{|}' | sed 's/where//' | commands ;;
apt) sed -n '/COMMANDS=(/,/)/p' /usr/share/bash-completion/completions/apt | grep -o '"[^"]*"' | tr -d '"' | commands ;;
systemctl)
    sed -n '/local -A VERBS=(/,/^ *)/p' /usr/share/bash-completion/completions/systemctl |
        sed '1d; s/.*=//' | tr -d "'" | commands
    from_getopt
    ;;
podman | restic | skopeo) from_cobra ;;
docker)
    from_fish '' | commands
    from_cobra
    ;;
ctr) ctr --generate-bash-completion | commands ;;
pip | pipx | meson | flask) from_python ;;
ssh | jq | zstd | objdump | rsync | unzip) from_fish - | flags ;;
*) from_getopt ;;
esac
