import type { Inflow } from '../map/inflow.ts';
import type { GroupPosition } from './position.ts';
import type { Store } from './store.ts';

/** The same group's stored positions in the same topic, from other clusters that feed it. */
export function rivalsOf(
  { group, topicId, home }: GroupPosition,
  inflows: readonly Inflow[],
  store: Store,
): GroupPosition[] {
  const homes = inflows.flatMap(({ origins, route }) => (route.retired ? [] : [...origins]));
  return homes.flatMap((other) => (other !== home && store.position({ group, topicId, home: other })) || []);
}
