import { expect, test } from 'vitest';
import { bootClusters, eventually, freshName } from '../../support/index.ts';
import { API } from '../../support/proxy.ts';
import { route } from './route.ts';

const { a, b } = await bootClusters({ a: { proxy: true }, b: {} });
const ab = route(a, b, [a.proxied, b.bootstrap]);

test('a backlog on a long link is read over many connections, exactly, across a reset and a kill', async () => {
  const topic = freshName('far');
  await a.judge.createTopic(topic);
  // Records of changing size put the guessed offsets out, and aborted transactions straddle the stripes.
  for (const [index, valueBytes] of [1000, 100, 3000, 300, 1000].entries()) {
    const count = Math.round(10e6 / valueBytes);
    const transactions = { perTransaction: Math.round(count / 20), abortEvery: 3 };
    await a.judge.produceNumbered(topic, count, { first: index * 1e6, valueBytes, ...transactions });
  }
  const [end] = await a.judge.endOffsets(topic);
  await eventually(async () => (await a.judge.endOffsets(topic, 'read_committed'))[0] >= end);
  a.proxy.shape = { roundTripMs: 40, windowBytes: 200 * 1024 };

  const fetches = () => a.proxy.requests.get(API.fetch) ?? 0;
  const untilStriped = () => eventually(() => a.proxy.connections > 30, { everyMs: 10 });
  await using first = ab.start(topic);
  await untilStriped();
  const before = fetches();
  await eventually(() => fetches() > before + 10, { everyMs: 10 });
  a.proxy.refuse();
  await eventually(() => a.proxy.connections === 0, { everyMs: 10 });
  a.proxy.heal();
  await untilStriped();
  await first.kill();

  expect((await b.judge.endOffsets(topic))[0]).toBeLessThan(end / 2);
  await ab.catchUp(topic);
  await ab.expectCopied(topic);
});
