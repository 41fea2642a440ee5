import { type CommandDefinition, examples } from '../command.ts';
import { choiceFromFlags, withMoveFlags } from '../failover/flags.ts';
import { movedSummary, showFailoverPlan } from '../failover/move-views.ts';
import { runMove } from '../failover/run-move.ts';

const failover: CommandDefinition = (command, cli) =>
  withMoveFlags(command)
    .addHelpText(
      'after',
      examples(
        'kferry failover --from eu --to us --dry-run',
        'kferry failover --from kafka-a:9092 --to kafka-b:9092 --yes',
        "kferry failover --from eu --to us --topics payments --groups 'billing.*'",
      ),
    )
    .action(async (flags) => {
      const { terminal } = cli;
      const choice = await choiceFromFlags(cli, flags, { mayBeGone: true });
      const library = await import('../../failover/failover.ts');
      const view = { question: 'Fail over?', showPlan: showFailoverPlan.bind(undefined, terminal) };
      const result = await runMove(cli, flags, view, (hooks) => library.failover({ ...choice, ...hooks }));
      if (!result.done || flags.output === 'json') return;
      terminal.print(`${movedSummary(result)} Point producers and consumers at ${choice.to.bootstrap}.`, 'green');
    });

export default failover;
