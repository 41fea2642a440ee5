import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { bootClusters, eventually, kferry, startKferry } from '../../support/index.ts';
import { startMirrorMaker } from '../../support/mirror-maker.ts';
import { route } from './route.ts';

const { a, b, sandbox } = await bootClusters({ a: {}, b: {} });

test('a MirrorMaker 2 that is killed mid-stream is taken over from its own config, with no gap and no repeat', async () => {
  const cwd = sandbox.folder;
  await a.judge.createTopic('orders', { partitions: 3 });
  await using producer = await a.judge.startProducer('orders', { perSecond: 300 });
  const settings = { 'offset.flush.interval.ms': 3000, 'session.timeout.ms': 6000, 'heartbeat.interval.ms': 1000 };
  const forWorker = Object.fromEntries(Object.entries(settings).map(([key, value]) => [`target.${key}`, value]));
  const jvmFlags = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
  await using peer = await startMirrorMaker({
    from: a.bootstrap,
    to: b.bootstrap,
    topics: 'orders',
    folder: cwd,
    settings: forWorker,
    jvmFlags,
  });
  const storedPositions = async () =>
    (await b.judge.consume('mm2-offsets.source.internal')).filter(({ key }) => String(key).includes('orders'));
  await eventually(async () => (await storedPositions()).length > 0, { timeoutMs: 120_000 });

  const imported = await kferry(
    ['import', join(readdirSync(cwd).find((name) => name.startsWith('mm2-'))!, 'mm2.properties')],
    { cwd },
  );
  writeFileSync(join(cwd, 'kferry.yaml'), imported.stdout);
  await using mirror = startKferry(['mirror'], { cwd });
  await mirror.waitFor('MirrorMaker 2 is still running');
  await peer.kill();
  await mirror.waitFor('Copying orders');
  await producer.stop();
  await route(a, b).untilCopied('orders');
  expect((await kferry(['verify'], { cwd })).code).toBe(0);
});
