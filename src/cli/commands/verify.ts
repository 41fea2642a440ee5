import { chooseFlows } from '../../config/choice.ts';
import type { Choice } from '../../failover/choice.ts';
import type { Verification } from '../../failover/verify/checks.ts';
import { hasCode, KferryError } from '../../model/errors.ts';
import { type Cli, type CommandDefinition, examples } from '../command.ts';
import { type ChoiceFlags, choiceFromFlags, choiceOf, configOf, withChoiceFlags } from '../failover/flags.ts';
import { showVerification } from '../failover/verify-view.ts';

/** One for each pair of clusters that the flags pick. */
async function choicesOf(cli: Cli, flags: ChoiceFlags): Promise<Choice[]> {
  if (flags.from !== undefined && flags.to !== undefined) return [await choiceFromFlags(cli, flags)];
  const config = await configOf(flags);
  const hops = new Map(chooseFlows(config, flags).map((flow) => [`${flow.source.name} ${flow.target.name}`, flow]));
  return [...hops.values()].map(({ source, target }) => choiceOf(cli, flags, { config, from: source, to: target }));
}

const verify: CommandDefinition = (command, cli) =>
  withChoiceFlags(command)
    .option('--ignore-local', "let pass what producers wrote straight to a one-way mirror's target")
    .addHelpText(
      'after',
      examples(
        'kferry verify',
        "kferry verify --from eu --to us --topics 'orders.*'",
        'kferry verify --from kafka-a:9092 --to kafka-b:9092 -o json',
      ),
    )
    .action(async (flags) => {
      const { terminal } = cli;
      const choices = await choicesOf(cli, flags);
      const library = await import('../../failover/verify.ts');
      const flows: Verification[] = [];
      const empty: KferryError[] = [];
      for (const choice of choices) {
        try {
          const result = await library.verify({
            ...choice,
            ignoreLocal: flags.ignoreLocal,
            onStep: (message) => terminal.note(message),
          });
          flows.push(result);
          if (flags.output === 'table') await showVerification(terminal, result);
        } catch (error) {
          // The chosen topics need not travel between every two clusters of a config.
          if (!hasCode(error, 'NO_ROUTE')) throw error;
          empty.push(error);
        }
      }
      if (flows.length === 0) throw empty[0];
      if (flags.output === 'json') terminal.json({ flows });
      if (flows.some(({ differences }) => differences.length > 0)) cli.endAs('different');
    });

export default verify;
