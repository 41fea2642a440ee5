import { everyNode, type Node, quoted, type Value } from './tree.ts';

function offer(value: Value): string {
  if (value === 'file') return 'files=1';
  return `words=${quoted(value === 'text' ? '' : value.join(' '))}`;
}

function caseOf({ path, flags, children, arguments: [first = 'text'] }: Node): string {
  const values = flags.flatMap(({ names, value }) => (value ? `${names.join('|')}) ${offer(value)} ;;` : []));
  const names = flags.flatMap((flag) => flag.names);
  const positional = children.length > 0 ? children.map(({ name }) => name) : first;
  const otherwise = `*) if [[ $current == -* ]]; then ${offer(names)}; else ${offer(positional)}; fi ;;`;
  const lines = [
    `${quoted(path)})`,
    '  case $previous in',
    ...[...values, otherwise].map((line) => `    ${line}`),
    '  esac ;;',
  ];
  return lines.map((line) => `    ${line}`).join('\n');
}

/** It needs neither the bash-completion package nor a bash newer than 3.2, which macOS has. */
export function bashCompletion(root: Node): string {
  const nodes = everyNode(root);
  return `_kferry() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} command=kferry word words= files=
  # Bash splits --flag=value into three words.
  if [[ $current == = ]]; then current=; elif [[ $previous == = ]]; then previous=\${COMP_WORDS[COMP_CWORD-2]}; fi
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in
      ${nodes.map(({ path }) => quoted(path)).join('|')}) command="$command $word" ;;
    esac
  done
  case $command in
${nodes.map(caseOf).join('\n')}
  esac
  COMPREPLY=()
  while IFS= read -r word; do COMPREPLY+=("$word"); done < <(
    if [[ $files ]]; then compgen -f -- "$current"; else compgen -W "$words" -- "$current"; fi
  )
  if [[ $files ]]; then compopt -o filenames 2>/dev/null; fi
  return 0
}
complete -F _kferry kferry`;
}
