# Prints what the completion script on stdin offers. The report shows this as "bash completion".
# Usage: bash -c SCRIPT NAME COMMAND... -- PROGRAM...
# shellcheck shell=bash disable=SC1090,SC2034,SC2317

vitro_name=$0
vitro_commands=()
while [[ $1 != -- ]]; do
    vitro_commands+=("$1")
    shift
done
vitro_program=("${@:2}")
vitro_script=$(cat)
exec </dev/null 2>/dev/null

# Most scripts need only these of the bash-completion package.
_get_comp_words_by_ref() {
    words=("${COMP_WORDS[@]}") cword=$COMP_CWORD cur=${words[cword]} prev=${words[cword - 1]}
}
_init_completion() { _get_comp_words_by_ref; }
shopt -s extglob
for vitro_library in /usr{,/local}/share/bash-completion/bash_completion; do
    [[ -r $vitro_library ]] && . "$vitro_library" >/dev/null && break
done

# The script may call the program by a name that is not on the PATH.
if [[ $vitro_name =~ ^[[:alnum:]._-]+$ ]] && ! type -P "$vitro_name" >/dev/null; then
    eval "$vitro_name"'() { command "${vitro_program[@]}" "$@"; }'
fi
eval "$vitro_script" >/dev/null

# With no files around, none is offered.
cd "$(mktemp -d)" || cd /
vitro_specification=$(complete -p "$vitro_name") || exit

vitro_offer() (
    read -ra COMP_WORDS <<<"$vitro_name $1"
    COMP_WORDS+=("$2")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=${COMP_WORDS[*]} COMP_TYPE=9 COMP_KEY=9
    COMP_POINT=${#COMP_LINE}
    set -- "$vitro_name" "$2" "${COMP_WORDS[COMP_CWORD - 1]}"
    if [[ $vitro_specification =~ \ -F\ ([^ ]+) ]]; then
        "${BASH_REMATCH[1]}" "$@" >/dev/null
        printf '%s\n' "${COMPREPLY[@]}"
    else
        export COMP_LINE COMP_POINT
        vitro_specification=${vitro_specification% *}
        eval "compgen ${vitro_specification#complete }" '-- "$2"'
    fi
)

for vitro_command in "${vitro_commands[@]}"; do
    echo "@$vitro_command"
    [[ $vitro_command ]] || { vitro_offer "" ""; vitro_offer "" -; }
    vitro_offer "$vitro_command" --
done
