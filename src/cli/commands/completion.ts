import { Argument } from '@commander-js/extra-typings';
import { type CommandDefinition, examples } from '../command.ts';
import { bashCompletion } from '../completion/bash.ts';
import { fishCompletion } from '../completion/fish.ts';
import { treeOf } from '../completion/tree.ts';
import { zshCompletion } from '../completion/zsh.ts';
import { buildProgram } from '../program.ts';

const SCRIPTS = { bash: bashCompletion, zsh: zshCompletion, fish: fishCompletion };

const completion: CommandDefinition = (command, cli) =>
  command
    .addArgument(new Argument('<shell>', 'the shell to print them for').choices(['bash', 'zsh', 'fish'] as const))
    .addHelpText(
      'after',
      examples(
        'kferry completion bash > ~/.local/share/bash-completion/completions/kferry',
        'kferry completion zsh > "${fpath[1]}/_kferry"',
        'kferry completion fish > ~/.config/fish/completions/kferry.fish',
      ),
    )
    .action(async (shell) => cli.terminal.print(SCRIPTS[shell](treeOf(await buildProgram(cli, () => true)))));

export default completion;
