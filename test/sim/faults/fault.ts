import { encodeBatch } from '../../../src/records/encode.ts';
import type { ModelCluster } from '../model/cluster.ts';
import { store } from '../model/produce.ts';
import type { Replica } from '../model/replica.ts';
import type { Scene } from '../run/scene.ts';
import type { Call, Connection } from '../world/connection.ts';
import { SECOND } from '../world/timeline.ts';

/** Calls `struck` if and when it takes effect. The run waits for one that returns a promise. */
export type Fault = (scene: Scene, struck: (detail?: string) => void) => unknown;

/** From a blink to well past a lease, a session and a request's timeout. */
export function anyDurationMs({ dice }: Scene): number {
  return dice.chance(0.5) ? dice.spread(20, 3 * SECOND) : dice.spread(3 * SECOND, 20 * SECOND);
}

/** The target has more to get wrong. */
export function anyCluster({ dice, source, target }: Scene): ModelCluster {
  return dice.chance(0.35) ? source : target;
}

export const writesData = ({ api, request }: Call) =>
  api === 'Produce' && request.batches.some(({ topic }: any) => !topic.name.startsWith('_kferry-'));

const writesState = (call: Call, text: string) =>
  call.api === 'Produce' && !writesData(call) && call.request.batches.some(({ batch }: any) => batch.includes(text));

export const makesPromise = (call: Call) =>
  writesState(call, 'cursor/') &&
  call.request.batches.some(({ batch }: any) => /"pending":\[\d/.test(batch.toString()));

/** The calls around which a fault does the most harm. */
export const MOMENTS: Record<string, (call: Call) => boolean> = {
  'any call': () => true,
  'a data write': writesData,
  'a cursor write': (call) => writesState(call, 'cursor/'),
  // Only a claim has sequence 0.
  'a claim': (call) =>
    writesState(call, '_owner') && call.request.batches.some(({ batch }: any) => !batch.readInt32BE(53)),
  'a resync': ({ api }) => api === 'DescribeProducers' || api === 'OffsetForLeaderEpoch',
};

/** Waits for one of a worker's next matching calls, as it is sent or as the broker answers it. */
export function ambush(
  scene: Scene,
  when: 'sent' | 'answered',
  matches: (call: Call) => boolean,
  strike: (connection: Connection, call: Call) => void,
): void {
  const { watchers } = scene.world.network;
  let spared = scene.dice.pick([0, 0, 1, 2, 5]);
  const watcher = (moment: string, call: Call, connection: Connection) => {
    if (moment !== when || !connection.client.name.startsWith('worker') || !matches(call) || spared-- > 0) return;
    watchers.delete(watcher);
    strike(connection, call);
  };
  watchers.add(watcher);
  scene.lasting(10 * SECOND, () => watchers.delete(watcher));
}

/** The same at a moment that the seed picks, data writes being the likeliest. */
export function ambushAnywhere(
  scene: Scene,
  when: 'sent' | 'answered',
  strike: (connection: Connection, moment: string) => void,
): void {
  const moment = scene.dice.pick([...Object.keys(MOMENTS), 'a data write', 'a data write', 'a cursor write']);
  ambush(scene, when, MOMENTS[moment]!, (connection) => strike(connection, `${moment} is ${when}`));
}

export function writeFromElsewhere({ dice, timeline }: Scene, leader: Replica): void {
  const record = { timestampMs: timeline.wallMs, key: Buffer.from('local'), value: Buffer.from('own'), headers: [] };
  store(leader, encodeBatch(Array.from({ length: dice.int(1, 3) }, () => record)), {});
}
