import type { CommandUnknownOpts } from '@commander-js/extra-typings';

/** What may be typed for a flag's value or an argument: one of some words, a file, or text that cannot be guessed. */
export type Value = readonly string[] | 'file' | 'text';

export interface Flag {
  /** `-o` and `--output`. */
  names: string[];
  description: string;
  value?: Value;
}

export interface Node {
  /** `kferry status`. */
  path: string;
  name: string;
  description: string;
  flags: Flag[];
  arguments: Value[];
  children: Node[];
}

function valueOf(placeholder: string, choices: readonly string[] | undefined): Value {
  return choices ?? (/\b(file|path|folder|dir|plan)\b/i.test(placeholder) ? 'file' : 'text');
}

export function treeOf(command: CommandUnknownOpts, path = command.name()): Node {
  const help = command.createHelp();
  const flags = help
    .visibleOptions(command)
    .map(({ short, long, flags: usage, description, required, argChoices }) => ({
      names: [short, long].filter((name) => name !== undefined),
      description: description.replace(/\s+/g, ' '),
      value: required ? valueOf(usage.slice(usage.indexOf('<')), argChoices) : undefined,
    }));
  return {
    path,
    name: command.name(),
    description: command.description().replace(/\s+/g, ' '),
    flags,
    arguments: command.registeredArguments.map((argument) => valueOf(argument.name(), argument.argChoices)),
    children: command.commands.map((child) => treeOf(child, `${path} ${child.name()}`)),
  };
}

export function everyNode(node: Node): Node[] {
  return [node, ...node.children.flatMap(everyNode)];
}

/** One word for bash and zsh. */
export const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
