import { everyNode, type Flag, type Node, type Value } from './tree.ts';

const quoted = (text: string) => `'${text.replace(/['\\]/g, '\\$&')}'`;

function offer(value: Value): string {
  if (typeof value !== 'string') return `-f -a ${quoted(value.join(' '))}`;
  return value === 'file' ? '-F' : '-f';
}

function flagWords({ names, description, value }: Flag): string {
  const spellings = names.map((name) => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`));
  return [...spellings, ...(value ? ['-r', offer(value)] : []), '-d', quoted(description)].join(' ');
}

function linesOf({ path, flags, children, arguments: [first = 'text'] }: Node): string[] {
  const commands = children.map(({ name, description }) => `-a ${name} -d ${quoted(description)}`);
  return [offer(first), ...commands, ...flags.map(flagWords)].map(
    (words) => `complete -c kferry -n '__kferry_is ${path}' ${words}`,
  );
}

export function fishCompletion(root: Node): string {
  const nodes = everyNode(root);
  return `function __kferry_is
    set -l path kferry
    for word in (commandline -opc)[2..]
        contains -- "$path $word" ${nodes.map(({ path }) => quoted(path)).join(' ')}
        and set path "$path $word"
    end
    test "$path" = "$argv"
end

${nodes.flatMap(linesOf).join('\n')}`;
}
