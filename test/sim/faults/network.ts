import { LEASE_MS } from '../../../src/journal/format.ts';
import type { Scene } from '../run/scene.ts';
import type { Trouble } from '../world/network.ts';
import { SECOND } from '../world/timeline.ts';
import { ambush, ambushAnywhere, anyCluster, anyDurationMs, type Fault, writesData } from './fault.ts';

/** On the paths from one worker or all, to one broker or a whole cluster. */
function onSomePaths(troubleOf: (scene: Scene) => Omit<Trouble, 'affects'>): Fault {
  return (scene, struck) => {
    const { dice, workers, world } = scene;
    const cluster = anyCluster(scene);
    const worker = dice.chance(0.6) ? dice.pick([...workers.alive])?.process : undefined;
    const only = dice.chance(0.5) ? dice.pick(cluster.brokers) : undefined;
    const trouble: Trouble = {
      ...troubleOf(scene),
      affects: (client, broker) =>
        (worker ?? client) === client && (only ? broker === only : broker.cluster === cluster),
    };
    struck(`${worker?.name ?? 'everyone'} to ${(only ?? cluster).name}`);
    scene.lasting(anyDurationMs(scene), world.network.impair(trouble));
    if (!trouble.refusesLogins) return;
    for (const each of world.network.connections) each.loginExpired ||= trouble.affects(each.client, each.broker);
  };
}

export const NETWORK_FAULTS: Record<string, Fault> = {
  'cut a link': onSomePaths(() => ({ cut: 'both' })),
  'cut a link one way': onSomePaths(({ dice }) => ({ cut: dice.pick(['requests', 'replies'] as const) })),
  'delay a link': onSomePaths(({ dice }) => ({ delayMs: dice.spread(20, 2 * SECOND) })),
  'cap a link': onSomePaths(({ dice }) => ({ bytesPerMs: dice.spread(2, 200) })),
  'expire credentials': onSomePaths(() => ({ refusesLogins: true })),

  'lose a reply': (scene, struck) =>
    ambushAnywhere(scene, 'answered', (connection, moment) => {
      struck(`${connection.client.name}, as ${moment}`);
      connection.sever();
    }),

  'hold a request': (scene, struck) =>
    ambushAnywhere(scene, 'sent', (connection, moment) => {
      struck(`${connection.client.name}, as ${moment}`);
      connection.hold(anyDurationMs(scene));
    }),

  /** The hardest case that the guarantee still covers: the sender has given up, and the write lands within a lease. */
  'reset a connection whose write is held': (scene, struck) =>
    ambush(scene, 'sent', writesData, (connection) => {
      struck(connection.client.name);
      connection.hold(scene.dice.spread(50, LEASE_MS - 200));
      scene.timeline.after(scene.dice.spread(0.1, 50), () => connection.client.receive(() => connection.close()));
    }),
};
