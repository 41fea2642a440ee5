import { Option } from '@commander-js/extra-typings';
import type { FailbackPlan } from '../../failover/failback.ts';
import { someOf } from '../../failover/move/plan.ts';
import { KferryError } from '../../model/errors.ts';
import { parseDurationMs } from '../../model/units.ts';
import { type CommandDefinition, examples } from '../command.ts';
import { choiceFromFlags, withMoveFlags } from '../failover/flags.ts';
import { movedSummary, showFailbackPlan } from '../failover/move-views.ts';
import { runMove } from '../failover/run-move.ts';

const failback: CommandDefinition = (command, cli) =>
  withMoveFlags(command)
    .option('--copy-only', 'only copy the records both ways, while clients stay where they are')
    .option('--accept-gap', 'go on although --to has lost records that it held before the failover')
    .addOption(
      new Option('--stranded <choice>', 'what becomes of the stranded records of a compacted topic')
        .choices(['set-aside', 'append'] as const)
        .default('set-aside' as const),
    )
    .option(
      '--wait <duration>',
      'how long to go on copying while producers still write to --from (default: 30s)',
      parseDurationMs,
    )
    .addHelpText(
      'after',
      `\n--from is the cluster that took over, and --to the one that was lost.\n${examples(
        'kferry failback --from us --to eu --copy-only',
        'kferry failback --from us --to eu',
        'kferry failback --from kafka-b:9092 --to kafka-a:9092 --stranded append --yes',
      )}`,
    )
    .action(async (flags) => {
      const { terminal } = cli;
      const { copyOnly = false, stranded, acceptGap, wait: waitMs } = flags;
      const choice = await choiceFromFlags(cli, flags);
      const library = await import('../../failover/failback.ts');
      const view = {
        question: 'Fail back?',
        showPlan: (plan: FailbackPlan) => showFailbackPlan(terminal, plan, copyOnly),
      };
      const result = await runMove(cli, flags, view, (hooks) =>
        library.failback({ ...choice, ...hooks, copyOnly, stranded, acceptGap, waitMs }),
      );
      if (!result.done) return;
      const { from, to, stillWritten } = result;
      if (stillWritten.length > 0) {
        throw new KferryError({
          code: 'PRODUCERS_LIVE',
          message: `The groups are moved, but producers still write to ${someOf(stillWritten)} on ${from}, and nothing copies those records now.`,
          remedy: `Point them at ${to}, and run the same command again to fetch the rest.`,
        });
      }
      if (flags.output === 'json') return;
      const { bootstrap } = choice.to.name === to ? choice.to : choice.from;
      const copied = `The records are copied. Once the groups on ${from} have read them, stop the clients and run this without --copy-only.`;
      terminal.print(
        copyOnly ? copied : `${movedSummary(result)} Point producers and consumers at ${bootstrap}.`,
        'green',
      );
    });

export default failback;
