import { everyNode, type Flag, type Node, quoted, type Value } from './tree.ts';

const functionOf = ({ path }: Node) => `_${path.replaceAll(' ', '_')}`;

function actionOf(value: Value): string {
  if (typeof value !== 'string') return `:value:(${value.join(' ')})`;
  return value === 'file' ? ':file:_files' : ':value: ';
}

function specsOf({ names, description, value }: Flag): string[] {
  const help = `[${description.replace(/[\\[\]:]/g, '\\$&')}]`;
  const joint = (name: string) => (name.startsWith('--') ? '=' : '+');
  return names.map((name) => (value ? `*${name}${joint(name)}${help}${actionOf(value)}` : `${name}${help}`));
}

function definitionOf(node: Node): string {
  const { flags, children } = node;
  const positional =
    children.length > 0 ? [':command:->command', '*::argument:->argument'] : node.arguments.map(actionOf);
  const specs = [...flags.flatMap(specsOf), ...positional].map(quoted).join(' \\\n    ');
  if (children.length === 0) return `${functionOf(node)}() {\n  _arguments ${specs}\n}`;
  return `${functionOf(node)}() {
  local context state state_descr line
  local -A opt_args
  local -a choices=(
    ${children.map(({ name, description }) => quoted(`${name}:${description}`)).join('\n    ')}
  )
  _arguments ${specs} && return
  case $state in
    command) _describe command choices ;;
    argument) (( $+functions[${functionOf(node)}_$words[1]] )) && ${functionOf(node)}_$words[1] ;;
  esac
}`;
}

/** It works both as a file on `$fpath` and when it is sourced. */
export function zshCompletion(root: Node): string {
  return `#compdef kferry

${everyNode(root).map(definitionOf).join('\n\n')}

if [[ $funcstack[1] == _kferry ]]; then _kferry "$@"; else compdef _kferry kferry; fi`;
}
