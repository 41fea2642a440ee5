import { test } from 'vitest';
import { bootClusters } from '../../support/index.ts';
import { expectFaithful, expectSurvivesKills, writeAwkwardTopics } from './fidelity.ts';
import { route } from './route.ts';

const { oldest, lastOf3, newest } = await bootClusters({
  oldest: { version: '3.3.2' },
  lastOf3: { version: '3.9.1' },
  newest: { version: '4.4.0' },
});

test.concurrent.for([
  ['3.3.2 to 3.9.1', oldest, lastOf3, ['gzip', 'zstd']],
  ['3.9.1 to 4.4.0', lastOf3, newest, ['snappy']],
  ['4.4.0 to 3.3.2', newest, oldest, ['none', 'lz4']],
])('the copy is faithful, and survives kill -9, from Kafka %s', async ([, source, target, codecs]) => {
  const faithful = async () => {
    const { pattern, topics } = await writeAwkwardTopics(source, codecs);
    await route(source, target).catchUp(pattern);
    await Promise.all(topics.map((topic) => expectFaithful(source, target, topic)));
  };
  await Promise.all([faithful(), expectSurvivesKills(source, target, 1)]);
});
