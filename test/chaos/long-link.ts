import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { usageOf } from '../../bench/usage.ts';
import type { Violation } from '../sim/judge/checkers.ts';
import { setStage } from './stage.ts';

const TOPIC = 'chaos-long-link';
const MOST_MEGABYTES = 250;
/** Ten minutes of it is twice what a worker may hold. */
const TRAFFIC = { perSecond: 100, valueBytes: 8000, properties: { 'delivery.timeout.ms': 600_000 } };

export interface LongLinkReport {
  records: number;
  peakMegabytes: number;
  /** From the end of the cut until its backlog was copied. */
  recoverySeconds: number;
  violations: Violation[];
}

/** One worker, never restarted, through 100 ms links, a rolling restart of both clusters, and a long cut. */
export async function longLink(cutSeconds: number, say: (line: string) => void): Promise<LongLinkReport> {
  await using stage = await setStage({ source: [], target: [] });
  const { source, target, fleet } = stage;
  for (const { proxy } of [source, target]) proxy.shape = { roundTripMs: 100, windowBytes: 200 * 1024 };
  await source.judge.createTopic(TOPIC, { partitions: 12, replicas: 3 });
  const producer = await source.judge.startProducer(TOPIC, TRAFFIC);
  fleet.start();
  const worker = fleet.serving[0]!;
  await stage.caughtUp(TOPIC);

  for (const cluster of [source, target]) {
    for (const broker of cluster.brokers) {
      await broker.restart();
      await stage.caughtUp(TOPIC);
      say(`Caught up after a restart of broker ${broker.id} of the ${cluster.name}.`);
    }
  }

  // The target goes first and returns first, so that for a while the worker can read and not write, and then the reverse.
  const cutMs = cutSeconds * 1000;
  const cutting = [target, source].map(async ({ name, proxy }, turn) => {
    await delay((turn * cutMs) / 20);
    proxy.cut();
    say(`The link to the ${name} is cut.`);
    await delay(cutMs);
    proxy.heal();
  });
  await Promise.all(cutting);
  const healedAtMs = performance.now();
  await stage.caughtUp(TOPIC);
  const recoverySeconds = Math.round((performance.now() - healedAtMs) / 1000);
  const { sent: records } = await producer.stop();
  await stage.caughtUp(TOPIC);

  const peakMegabytes = Math.round(usageOf(worker.pid).peakMegabytes);
  const violations = fleet.crashes;
  if (peakMegabytes >= MOST_MEGABYTES) violations.push({ check: 'memory', detail: `${peakMegabytes} MB at the peak` });
  if (!isDeepStrictEqual(await target.judge.digest(TOPIC), await source.judge.digest(TOPIC))) {
    violations.push({ check: 'content', detail: 'the target differs from the source' });
  }
  const remarks = fleet.lines.filter(({ msg }) => !msg.includes('records copied'));
  for (const { msg } of remarks) say(`The worker logged: ${msg}`);
  return { records, peakMegabytes, recoverySeconds, violations };
}
