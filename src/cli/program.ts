import { readFileSync } from 'node:fs';
import { Command } from '@commander-js/extra-typings';
import { CATALOG } from './catalog.ts';
import { type Cli, type CommandDefinition, examples } from './command.ts';

/** Builds the command tree. Only the commands that `wanted` picks get their flags and code. */
export async function buildProgram(cli: Cli, wanted: (name: string) => boolean): Promise<Command> {
  const manifest = readFileSync(new URL('../../package.json', import.meta.url), 'utf8');
  const { version, description } = JSON.parse(manifest) as { version: string; description: string };
  const program = new Command('kferry').description(description).exitOverride().enablePositionalOptions();
  program.version(version).option('--verbose', 'log more, and show stack traces');
  program.addHelpText(
    'after',
    examples(
      'kferry demo',
      'kferry balance --bootstrap-server localhost:9092',
      "kferry mirror --from kafka-a:9092 --to kafka-b:9092 --topics 'orders.*'",
    ),
  );

  for (const [group, commands] of Object.entries(CATALOG)) {
    for (const [name, summary] of Object.entries(commands)) {
      const command = program.command(name).helpGroup(group).description(summary);
      if (!wanted(name)) continue;
      const definition = (await import(`./commands/${name}.ts`)) as { default: CommandDefinition };
      command.showHelpAfterError(`Run "kferry ${name} --help" for its flags and examples.`);
      definition.default(command, cli).option('--verbose', 'log more, and show stack traces');
    }
  }
  return program.showHelpAfterError('Run "kferry --help" for the commands.');
}
