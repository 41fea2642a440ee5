import { parseDurationMs } from '../../model/units.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { choiceFromFlags, withMoveFlags } from '../failover/flags.ts';
import { movedSummary, showCutoverPlan } from '../failover/move-views.ts';
import { runMove } from '../failover/run-move.ts';
import { showVerification } from '../failover/verify-view.ts';

const cutover: CommandDefinition = (command, cli) =>
  withMoveFlags(command)
    .option('--no-verify', 'do not compare the two clusters first')
    .option('--ignore-local', 'let pass what producers have already written to --to')
    .option('--quiet-for <duration>', 'how long the source must take no record (default: 3s)', parseDurationMs)
    .addHelpText(
      'after',
      examples(
        'kferry cutover --from old --to new --dry-run',
        "kferry cutover --from old --to new --topics 'orders.*' --quiet-for 1m",
        'kferry cutover --from kafka-a:9092 --to kafka-b:9092 --yes',
      ),
    )
    .action(async (flags) => {
      const { terminal } = cli;
      const { verify, ignoreLocal, quietFor: quietMs } = flags;
      const choice = await choiceFromFlags(cli, flags);
      const library = await import('../../failover/cutover.ts');
      const view = { question: 'Cut over?', showPlan: showCutoverPlan.bind(undefined, terminal) };
      const result = await runMove(cli, flags, view, (hooks) =>
        library.cutover({ ...choice, ...hooks, verify, ignoreLocal, quietMs }),
      );
      const { verification, done, bootstrap, topics } = result;
      if (verification && flags.output === 'table') await showVerification(terminal, verification);
      if (verification?.differences.length) {
        terminal.note('No group was moved. Mend the differences, or accept them with --no-verify.');
        cli.endAs('different');
      }
      if (!done || flags.output === 'json') return;
      const renamed = topics.some(({ topic, target }) => topic !== target) ? ", with the topics' new names" : '';
      terminal.print(`${movedSummary(result)} Point producers and consumers at ${bootstrap}${renamed}.`, 'green');
    });

export default cutover;
