import { expect, test } from 'vitest';
import { eventually, freshName } from '../../support/index.ts';
import type { Site, Sites } from './sites.ts';

const SITE_SPAN = 1_000_000;
const PARTITIONS = 2;
const SLOW = { timeoutMs: 150_000, everyMs: 500 };

export function shapeCases(sites: Sites) {
  const total = async (site: Site, topic: string) => {
    await sites[site].judge.describeTopic(topic);
    return (await sites[site].judge.endOffsets(topic)).reduce((sum, end) => sum + end);
  };

  /** Each site writes its own range of numbers, every other one without idempotence, while a worker is killed. */
  async function expectOnceEverywhere(
    topic: string,
    flags: string[],
    writers: Site[],
    readers: Site[],
    earlier: number[] = [],
  ) {
    for (const site of writers)
      if (!(await sites.has(site, topic))) await sites[site].judge.createTopic(topic, { partitions: PARTITIONS });
    const producers = await Promise.all(
      writers.map((site, i) => {
        const properties = {
          'enable.idempotence': i % 2 === 0,
          'max.in.flight.requests.per.connection': 1,
          'linger.ms': 50,
        };
        return sites[site].judge.startProducer(topic, {
          first: (i + 1) * SITE_SPAN,
          perSecond: 60,
          codec: i < 2 ? 'lz4' : 'none',
          properties,
        });
      }),
    );
    await using doomed = sites.start(flags);
    await doomed.waitFor('Copying');
    const hasForeign = async (site: Site) => {
      await sites[site].judge.describeTopic(topic);
      const [{ numbers }] = await sites[site].judge.consumeNumbers(topic, { partition: 0 });
      return numbers.some((n) => n >= SITE_SPAN && Math.floor(n / SITE_SPAN) !== writers.indexOf(site) + 1);
    };
    for (const site of readers) await eventually(() => hasForeign(site), SLOW);
    await doomed.kill();
    await using successor = sites.start(flags);
    await successor.waitFor('Copying');
    const written = [
      ...earlier,
      ...(await Promise.all(producers.map((producer) => producer.stop()))).flatMap(({ acked }) => acked),
    ];
    for (const site of readers) await eventually(async () => (await total(site, topic)) >= written.length, SLOW);
    await successor.stop();

    // Anything still circling would be copied by this run, which reads every log to its end.
    await sites.catchUp(flags);
    for (const site of readers) {
      const partitions = await sites[site].judge.consumeNumbers(topic);
      expect(partitions.flatMap(({ numbers }) => numbers).sort((x, y) => x - y)).toEqual(written);
      for (const { numbers } of partitions) {
        for (const ofOrigin of Map.groupBy(numbers, (n) => Math.floor(n / SITE_SPAN)).values()) {
          expect(ofOrigin).toEqual(ofOrigin.toSorted((x, y) => x - y));
        }
      }
    }
  }

  test.concurrent.for<[string, object, Site[], Site[]?]>([
    ['a ring of 4', { ring: ['a', 'b', 'c', 'd'] }, ['a', 'b', 'c', 'd']],
    ['a mesh of 3', { between: ['a', 'b', 'c'] }, ['a', 'b', 'c']],
    ['a pair', { between: ['c', 'd'] }, ['c', 'd']],
    ['a hub', { from: ['b', 'c'], to: 'd' }, ['b', 'c', 'd'], ['d']],
  ])(
    '%s holds each record once in each place, in order, through a kill',
    async ([, shape, writers, readers = writers]) => {
      const topic = freshName();
      await expectOnceEverywhere(topic, sites.config({ ...shape, topics: topic }), writers, readers);
    },
  );

  test.concurrent('a cluster that was migrated brings its old records into a ring, once', async () => {
    const topic = freshName();
    await sites.d.judge.createTopic(topic, { partitions: PARTITIONS });
    const { acked } = await sites.d.judge.produceNumbered(topic, 200);
    await sites.catchUp([...sites.addresses('d', 'a'), '--topics', topic]);
    const ring: Site[] = ['a', 'b', 'c'];
    await expectOnceEverywhere(topic, sites.config({ ring, topics: topic }), ring, ring, acked);
  });

  test.concurrent('a rebuilt cluster is refilled with its own records, and rejoins its mesh', async () => {
    const topic = freshName();
    const mesh = { name: freshName('mesh'), between: ['a', 'b', 'c'], topics: topic };
    for (const site of ['a', 'b', 'c'] as const) await sites.seed(site, topic, [site]);
    await sites.catchUp(sites.config(mesh));
    await using _ = sites.start(sites.config(mesh, { clusters: { a: { bootstrap: sites.d.bootstrap } } }));
    await sites.until('d', topic, ['a', 'b', 'c']);
    await sites.write('d', topic, 'new');
    for (const site of ['b', 'c', 'd'] as const) await sites.until(site, topic, ['a', 'b', 'c', 'new']);
  });

  test.concurrent('a chain forwards, and mirrors started apart refuse to loop or deliver twice', async () => {
    const topic = freshName();
    const hop = (from: Site, to: Site) => [...sites.addresses(from, to), '--topics', topic];
    await sites.seed('a', topic, ['one']);
    await sites.catchUp(hop('a', 'b'));
    await sites.catchUp(hop('b', 'c'));
    const [loop, twice] = await Promise.all([sites.tryCatchUp(hop('c', 'a')), sites.tryCatchUp(hop('a', 'c'))]);
    expect(loop).toMatchObject({ code: 4, stderr: expect.stringMatching(/would loop: .* -> .* -> .* -> /) });
    expect(twice).toMatchObject({ code: 4, stderr: expect.stringMatching(/twice: .* -> .*, and .* -> /) });
    for (const site of ['a', 'b', 'c'] as const) expect(await sites.values(site, topic)).toEqual(['one']);
  });

  test.concurrent('a loop in one config is refused before a topic is created', async () => {
    const topic = freshName();
    await sites.seed('a', topic, ['one']);
    const result = await sites.tryCatchUp(
      sites.config([
        { from: 'a', to: 'b', topics: topic },
        { from: 'b', to: 'a', topics: topic },
      ]),
    );
    expect(result).toMatchObject({
      code: 4,
      stderr: expect.stringContaining(`a/${topic} -> b/${topic} -> a/${topic}`),
    });
    expect(await sites.has('b', topic)).toBe(false);
  });

  test.concurrent('renamed topics do not multiply, though the sites call the clusters by other names', async () => {
    const topic = freshName();
    const renaming = { topics: `.*${topic}`, rename: '{source}.{topic}' };
    const aliases = { east: { bootstrap: sites.a.bootstrap }, west: { bootstrap: sites.b.bootstrap } };
    for (const site of ['a', 'b'] as const) await sites.seed(site, topic, [site]);
    await using there = sites.start(sites.config({ from: 'a', to: 'b', ...renaming }));
    await using back = sites.start(sites.config({ from: 'west', to: 'east', ...renaming }, { clusters: aliases }));
    for (const mirror of [there, back]) await mirror.waitFor('would multiply topics');
    const copies = async (site: Site) => (await sites[site].judge.topics()).filter((name) => name.endsWith(topic));
    await sites.until('a', `west.${topic}`, ['b']);
    await sites.until('b', `a.${topic}`, ['a']);
    expect([await copies('a'), await copies('b')]).toEqual([
      [topic, `west.${topic}`],
      [`a.${topic}`, topic],
    ]);
  });

  test.concurrent('a region that is down at the start delays only its own flows', async () => {
    const topic = freshName();
    for (const site of ['a', 'd'] as const) await sites.seed(site, topic, [site]);
    sites.d.proxy.cut();
    await using _ = sites.start(
      sites.config({ between: ['a', 'b', 'd'], topics: topic }, { clusters: { d: { bootstrap: sites.d.proxied } } }),
    );
    await sites.until('b', topic, ['a']);
    sites.d.proxy.heal();
    for (const site of ['a', 'b', 'd'] as const) await sites.until(site, topic, ['a', 'd']);
  });
}
