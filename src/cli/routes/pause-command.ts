import { parseTopicList } from '../../config/from-flags.ts';
import { refusal } from '../../model/errors.ts';
import { plural } from '../../model/units.ts';
import type { PauseOutcome } from '../../mirror/pause.ts';
import { connectOptions } from '../cluster-flags.ts';
import { type Cli, type CommandDefinition, examples, outputOption } from '../command.ts';
import { flowsFromFlags, isFromAddresses, namedTopics, withMirrorFlags } from '../mirror-flags.ts';

const listed = (topics: string[]) =>
  topics.length > 5 || topics.length === 0 ? plural(topics.length, 'topic') : topics.join(', ');

function show({ terminal }: Cli, { flow, topics, failedOver, error }: PauseOutcome, done: string): void {
  if (error) return terminal.note(`${flow}: ${error.message} ${error.remedy}`, 'red');
  terminal.print(`${done} ${flow}: ${listed(topics)}.`);
  if (failedOver.length > 0) terminal.print(`  Failed over, and held until "kferry failback": ${listed(failedOver)}.`);
}

/** `pause` and `unpause` differ in one word. */
export function pauseCommand(verb: 'pause' | 'unpause'): CommandDefinition {
  return (command, cli) =>
    withMirrorFlags(command)
      .argument('[topics...]', 'source topics, as with --topics; the default is the whole mirror')
      .addOption(outputOption())
      .addHelpText(
        'after',
        examples(
          `kferry ${verb} --name standby`,
          `kferry ${verb} --name global --to us 'orders.*'`,
          `kferry ${verb} --from kafka-a:9092 --to kafka-b:9092 --topics payments`,
        ),
      )
      .action(async (words, flags) => {
        // Here topics narrow the mirrors that exist, and do not describe a new one.
        const patterns = namedTopics(words, flags);
        const topics = patterns.length > 0 ? parseTopicList(patterns) : undefined;
        const [{ flows }, { setPaused }] = await Promise.all([
          flowsFromFlags({ ...flags, topics: undefined }),
          import('../../mirror/pause.ts'),
        ]);
        const anyMirror = flags.name === undefined && isFromAddresses(flags);
        const all = await setPaused(flows, verb === 'pause', {
          topics,
          exclude: parseTopicList(flags.exclude),
          anyMirror,
          ...connectOptions(cli),
        });
        const hasRun = all.filter(({ error }) => error?.code !== 'MIRROR_UNKNOWN');
        const outcomes = hasRun.filter((outcome) => outcome.error ?? (!topics || outcome.topics.length > 0));
        if (all.every(({ error }) => error)) throw (hasRun[0] ?? all[0])?.error;
        if (outcomes.length === 0) {
          const message = `No topic that these mirrors copy matches ${patterns.join(', ')}.`;
          throw refusal({
            code: 'NO_SUCH_ROUTE',
            message,
            remedy: 'Give topics by their names in the source, and a mirror with --name.',
          });
        }
        if (flags.output === 'json')
          cli.terminal.json({ flows: outcomes.map((each) => ({ ...each, error: each.error?.message })) });
        else
          for (const outcome of all.filter((each) => each.error ?? outcomes.includes(each)))
            show(cli, outcome, verb === 'pause' ? 'Paused' : 'Unpaused');
        if (outcomes.some(({ error }) => error)) cli.endAs('failed');
      });
}
