#compdef vitro
# Completion for zsh. The command itself knows what may come next.

local answer
local -a offers
if answer=$(${(Q)words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null); then
	offers=(${(f)${${answer//:/\\:}//$'\t'/:}})
	_describe vitro offers
else
	compset -P '--[a-z-]##='
	_files
fi
