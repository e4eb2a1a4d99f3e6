#compdef ktrace
# Completion for ktrace, which does the work itself: see ktrace-complete(1).

local line word result=1
local -a lines whole open

lines=("${(@f)$(${~words[1]} complete "${words[1,CURRENT-1]} $QIPREFIX$IPREFIX$PREFIX" 2>/dev/null)}")
for line in "${(@)lines[2,-1]}"; do
	word=${line%%$'\t'*}
	line=${line#*$'\t'}
	if [[ $word == *: ]]; then
		open+=("$word")
	elif [[ -n $word ]]; then
		whole+=("${word//:/\\:}${line:+:$line}")
	fi
done
(($#open)) && compadd -S '' -- "$open[@]" && result=0
(($#whole)) && _describe value whole && result=0

case $lines[-1] in
$'\t'*) compset -P '(--[a-z-]##=|(uprobe|uretprobe|usdt):)' ;|
$'\t'files) _files && result=0 ;;
$'\t'folders) _files -/ && result=0 ;;
$'\t'commands) _command_names -e && result=0 ;;
$'\t'users) _users && result=0 ;;
esac
return result
