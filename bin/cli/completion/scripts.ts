// Each script hands `annal --complete` the words up to the cursor, and shows the lines that come back.
// yargs' own scripts cannot tell an argument that takes a file from one that takes nothing.
import { basename } from "node:path";
import { AnnalError } from "../../../core/index.ts";

const BASH = `_annal() {
  local lines
  mapfile -t lines < <(annal --complete "\${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
  COMPREPLY=()
  case \${lines[0]-} in
    :files) compopt -o default ;;
    :folders) compopt -o dirnames ;;
    *) COMPREPLY=("\${lines[@]%%$'\\t'*}") ;;
  esac
}
complete -F _annal annal`;

const ZSH = `#compdef annal
_annal() {
  local -a lines
  lines=(\${(f)"$(annal --complete "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
  case $lines[1] in
    :files) compset -P '--*='; _files ;;
    :folders) compset -P '--*='; _files -/ ;;
    *) lines=(\${\${lines//:/\\\\:}/$'\\t'/:}); _describe annal lines ;;
  esac
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _annal "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _annal annal
fi`;

const FISH = `function __annal_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l word (commandline -ct)
    set -l lines (annal --complete $words "$word" 2>/dev/null)
    switch "$lines[1]"
        case :files
            # A command with no completions of its own gets fish's file names.
            complete -C "__annal_files $word"
        case :folders
            __fish_complete_directories "$word"
        case '*'
            string join \\n -- $lines
    end
end
complete -c annal -e
complete -c annal -f -a '(__annal_complete)'`;

const SCRIPTS = new Map(Object.entries({ bash: BASH, zsh: ZSH, fish: FISH }));

export const SHELLS = [...SCRIPTS.keys()];

export function scriptFor(shell = basename(process.env.SHELL || "bash")): string {
  const script = SCRIPTS.get(shell);
  if (script) return script;
  throw new AnnalError("usage", `There is no completion for "${shell}"; name one of ${SHELLS.join(", ")}.`);
}
