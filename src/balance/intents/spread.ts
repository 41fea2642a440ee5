/** `spread`: some topics, evenly by count, on the given brokers and no others, with the fewest copies. */
import { refusal } from '../../model/errors.ts';
import { firstFew } from '../../model/units.ts';
import { changesIn, type Draft, fleetOf, layoutOf, pinBlocked } from '../draft.ts';
import { evenDisks } from '../even-disks.ts';
import type { IntentOf } from '../intent.ts';
import { Leaders } from '../leaders.ts';
import { blockedNotes, rackNotes } from '../notes.ts';
import type { Snapshot } from '../snapshot.ts';
import { balanceCounts } from './balance.ts';
import { checkCanReceive, vacate } from './drain.ts';

export function planSpread(snapshot: Snapshot, intent: IntentOf<'spread'>): Draft {
  const topics = new Set(intent.topics);
  const partitions = snapshot.partitions.filter(({ topic }) => topics.has(topic));
  const missing = [...topics.difference(new Set(partitions.map(({ topic }) => topic)))];
  if (missing.length > 0) {
    throw refusal({
      code: 'NO_SUCH_TOPIC',
      message: `There is no topic ${firstFew(missing)}.`,
      remedy: 'Check the names.',
    });
  }
  for (const id of intent.brokers) checkCanReceive(snapshot, id);

  const brokers = snapshot.brokers.map((broker) => (intent.rackAware ? broker : { ...broker, rack: undefined }));
  const leaves = (id: number) => !intent.brokers.includes(id);
  const layout = layoutOf(
    snapshot,
    intent,
    fleetOf({ ...snapshot, brokers }, ({ id }) => !leaves(id)),
    partitions,
  );
  const blocked = pinBlocked(layout, leaves);
  vacate(layout, leaves);
  const { floor, notes } = balanceCounts(layout);
  evenDisks(layout);
  const leaders = new Leaders(layout, layout.scrambled, (p) => !blocked.has(p));
  leaders.even(layout.scrambled, true);
  return {
    changes: changesIn(layout, leaders.leader),
    floor,
    notes: [...(layout.fleet.hasRacks ? rackNotes(layout) : []), ...notes, ...blockedNotes(layout, blocked)],
  };
}
