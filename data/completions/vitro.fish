# Completion for fish. The command itself knows what may come next.

function __vitro_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..-1] "$typed" 2>/dev/null
    or __fish_complete_path "$typed"
end

complete -c vitro -f -a '(__vitro_complete)'
