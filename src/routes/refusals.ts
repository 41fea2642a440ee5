import type { Flow } from '../config/flows.ts';
import { KferryError, refusal } from '../model/errors.ts';
import { describeRule } from './residency.ts';
import { type Place, type Route, showPath, type StoredRule } from './route.ts';

type Stop = Pick<Place, 'cluster' | 'topic'>;

/** A way that records take, and the mirror of its last step. */
export interface Way {
  path: readonly Stop[];
  mirror: string;
}

const showWay = ({ path, mirror }: Way) => `${showPath(path)} (mirror ${mirror})`;

export function wouldLoop(way: Way): KferryError {
  return refusal({
    code: 'ROUTE_LOOPS',
    message: `The records of ${way.path[0]?.topic} would loop: ${showWay(way)}.`,
    remedy:
      'To write at several sites, use one mirror with "between" or "ring". To turn a mirror round, use "kferry failback", or "kferry retire" the first direction.',
  });
}

export function wouldDeliverTwice(first: Way, second: Way): KferryError {
  const { topic } = second.path[0] ?? {};
  return refusal({
    code: 'ROUTE_DELIVERS_TWICE',
    message: `The records of ${topic} would reach ${second.path.at(-1)?.cluster} twice: ${showWay(first)}, and ${showWay(second)}.`,
    remedy: 'Take the topic out of one of the mirrors, and "kferry retire" that route if it has run.',
  });
}

export function wouldCopyAgain(retired: Way, again: Way): KferryError {
  return refusal({
    code: 'ROUTE_COPIES_AGAIN',
    message: `A retired route, ${showWay(retired)}, has delivered records that ${showWay(again)} would deliver again.`,
    remedy:
      'Give the new route "start: end" or a time, and confirm that with "kferry recover --afresh" where it stops. Or delete the target topic to copy it all again.',
  });
}

export function wouldLeaveGap(way: Way): KferryError {
  return refusal({
    code: 'ROUTE_LEAVES_GAP',
    message: `${showWay(way)} has passed over these records until now, so carrying them from here on would leave a gap.`,
    remedy: 'Restore the mirror\'s earlier shape, or "kferry retire" the route and start it again.',
  });
}

export function originsCollide(a: Stop, b: Stop): KferryError {
  return refusal({
    code: 'ORIGINS_COLLIDE',
    message: `${showPath([a])} and ${showPath([b])} hash to the same origin, so their records could not be told apart.`,
    remedy: 'Give them different target topics, or recreate one of them.',
  });
}

export function ownedByAnother(route: Route, target: Stop): KferryError {
  return refusal({
    code: 'ROUTE_OWNED',
    message: `The mirror ${route.mirror} is already copying ${showPath([route.source, target])}.`,
    remedy: 'Take the topic out of one of the two mirrors. When that one stops, this one can go on from where it was.',
  });
}

export function topicReplaced({ source, target, mirror }: Flow, topic: string, what: string): KferryError {
  return new KferryError({
    code: 'TOPIC_REPLACED',
    message: `${what} since mirror ${mirror.name} began to copy ${topic}.`,
    remedy: `To copy it from its beginning, run: kferry recover ${topic} --afresh --from ${source.name} --to ${target.name} --name ${mirror.name}`,
  });
}

export function processOutside(topic: string, rule: StoredRule, region: string | undefined): KferryError {
  return refusal({
    code: 'PROCESS_OUTSIDE_REGION',
    message: `This process may not carry ${topic}: ${describeRule(rule)}, and the process ${region ? `is in ${region}` : 'has no --region'}.`,
    remedy: `Run it on a machine in ${rule.stayIn.join(' or ')}, and say so with --region.`,
  });
}

export function wouldOverwriteKeys(source: Stop, target: Stop): KferryError {
  return refusal({
    code: 'TARGET_HOLDS_KEYS',
    message: `${showPath([target])} is compacted and already holds records, which older values from ${showPath([source])} could replace.`,
    remedy:
      'Copy to another name with "rename", or empty the target. If the two share no keys, set "one_writer_per_key: true".',
  });
}

export function badTargetName(topic: string, name: string): KferryError {
  return refusal({
    code: 'BAD_TARGET_NAME',
    message: `Renaming ${topic} gives "${name}", which is too long for a topic or is reserved.`,
    remedy: 'Change "rename", or exclude the topic.',
  });
}
