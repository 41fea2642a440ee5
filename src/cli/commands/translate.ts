import { InvalidArgumentError } from '@commander-js/extra-typings';
import type { Choice } from '../../failover/choice.ts';
import type { SourcePosition } from '../../failover/translate.ts';
import { usageError } from '../../model/errors.ts';
import { partitionName } from '../../model/topics.ts';
import { formatCount } from '../../model/units.ts';
import { type Cli, type CommandDefinition, examples } from '../command.ts';
import { type ChoiceFlags, choiceFromFlags, withChoiceFlags } from '../failover/flags.ts';
import { NOTES, showGroups, showUnmoved } from '../failover/groups-view.ts';
import { wholeNumber } from '../whole-number.ts';

const parseWhole = wholeNumber('Give a whole number, 0 or more.', { most: Number.MAX_SAFE_INTEGER });

function addPosition(text: string, earlier: SourcePosition[] = []): SourcePosition[] {
  const [, topic, partition = '', offset = ''] = /^([^:]+):(\d+):(\d+)$/.exec(text) ?? [];
  if (topic === undefined) throw new InvalidArgumentError('Give TOPIC:PARTITION:OFFSET, as in orders:0:1500.');
  earlier.push({ topic, partition: parseWhole(partition), offset: parseWhole(offset) });
  return earlier;
}

async function showOffsets(
  { terminal }: Cli,
  flags: ChoiceFlags,
  choice: Choice,
  positions: SourcePosition[],
): Promise<void> {
  const offsets = await (await import('../../failover/translate.ts')).translateOffsets(choice, positions);
  if (flags.output === 'json') return terminal.json({ offsets });
  const rows = offsets.map((each) => [
    partitionName(each.source),
    each.source.offset,
    partitionName(each),
    each.offset,
    formatCount(each.rereads),
    each.note ? NOTES[each.note] : '',
  ]);
  await terminal.table([`ON ${choice.from.name}`, 'OFFSET', `ON ${choice.to.name}`, 'OFFSET', 'REREADS', ''], rows);
}

async function showTranslatedGroups(cli: Cli, flags: ChoiceFlags, choice: Choice): Promise<void> {
  const { terminal } = cli;
  const result = await (await import('../../failover/translate.ts')).translateGroups(choice);
  if (!result.sourceAnswered)
    terminal.note(
      `${choice.from.name} does not answer, so these are the positions that group sync last stored.`,
      'yellow',
    );
  if (flags.output === 'json') terminal.json(result);
  else
    await showGroups(terminal, result.groups).then(() => showUnmoved(terminal, 'NOT TRANSLATED', result.untranslated));
  if (result.groups.length + result.untranslated.length === 0)
    terminal.note(`No group of ${choice.from.name} matches.`, 'yellow');
  if (result.groups.length === 0) cli.endAs('failed');
}

const translate: CommandDefinition = (command, cli) =>
  withChoiceFlags(command)
    .argument('[positions...]', 'offsets of the source, each as TOPIC:PARTITION:OFFSET', addPosition)
    .option('--group <id>', 'one consumer group, by its exact id')
    .addHelpText(
      'after',
      `\nAn offset is that of the next record to read, as in a commit. Nothing is committed.\n${examples(
        'kferry translate --from eu --to us orders:0:1500 orders:1:1320',
        'kferry translate --from kafka-a:9092 --to kafka-b:9092 --group billing',
        "kferry translate --from eu --to us --groups 'billing.*' -o json",
      )}`,
    )
    .action(async (positions = [], flags) => {
      const { group } = flags;
      if (positions.length > 0 && (group !== undefined || flags.groups)) {
        throw usageError({
          code: 'BAD_FLAGS',
          message: 'Both offsets and groups are given.',
          remedy: 'Translate one kind at a time.',
        });
      }
      const choice = await choiceFromFlags(cli, flags, { mayBeGone: true });
      if (positions.length > 0) return showOffsets(cli, flags, choice, positions);
      const exact = group === undefined ? undefined : { source: group, matches: (id: string) => id === group };
      await showTranslatedGroups(cli, flags, {
        ...choice,
        groups: exact ? [exact, ...(choice.groups ?? [])] : choice.groups,
      });
    });

export default translate;
