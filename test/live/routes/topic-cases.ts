import { expect, test } from 'vitest';
import { type Acl, eventually, freshName, kferry } from '../../support/index.ts';
import type { Site, Sites } from './sites.ts';

export function topicCases(sites: Sites) {
  const { a, b, c } = sites;
  const settingsOf = (site: Site, topic: string) => sites[site].judge.topicConfigs(topic);

  test.concurrent('residency holds across hops, renames and later topics, and for a process with no config', async () => {
    const stem = freshName('pii');
    const [secret, later, open] = [`${stem}.users`, `${stem}.later`, `open-${stem}`];
    const pattern = `${stem}\\..*`;
    const hop = { from: 'a', to: 'b', topics: `.*${stem}.*`, rename: 'copy.{topic}' };
    const ruled = sites.config([hop, { from: 'a', to: 'c', topics: hop.topics }], {
      residency: [{ topics: pattern, stay_in: 'eu' }],
    });
    for (const topic of [secret, open]) await sites.seed('a', topic, ['x']);

    const outside = await sites.tryCatchUp(ruled);
    expect(outside).toMatchObject({ code: 1, stderr: expect.stringMatching(/has no --region/) });
    expect(outside.stderr).toContain('keeps it in eu, and c is in us');
    expect(await sites.has('b', `copy.${secret}`)).toBe(false);
    await sites.catchUp([...ruled, '--region', 'eu']);
    expect(await sites.values('b', `copy.${secret}`)).toEqual(['x']);

    await sites.seed('a', later, ['x']);
    const onward = [...sites.addresses('b', 'd'), '--topics', hop.topics];
    await Promise.all([sites.catchUp(onward), sites.catchUp([...sites.addresses('a', 'c'), '--topics', hop.topics])]);
    const held = async (site: Site) =>
      (await sites[site].judge.topics()).filter((name) => name.includes(stem) && !name.startsWith('_'));
    expect([await held('c'), await held('d')]).toEqual([[open], [`copy.${open}`]]);

    const unruled = sites.config({ from: 'b', to: 'd', topics: hop.topics });
    const { stdout } = await sites.succeed('explain', `copy.${secret}`, ...unruled);
    expect(stdout).toMatch(/left out +the residency rule .* keeps it in eu, and d is in apac/);
    expect(stdout).toContain(`a/${secret} -> b/copy.${secret}`);

    const loosen = ['residency', 'loosen', pattern];
    const refusals = await Promise.all([kferry([...loosen, ...ruled, '--yes']), kferry([...loosen, ...unruled])]);
    expect(refusals.map(({ code }) => code)).toEqual([4, 4]);
    expect((await sites.succeed(...loosen, ...unruled, '--yes')).stdout).not.toContain(stem);
    await sites.catchUp(onward);
    expect(await sites.values('d', `copy.${secret}`)).toEqual(['x']);
  });

  test.concurrent('topics, partitions and settings follow, but not onto a topic with local writers', async () => {
    const topic = freshName();
    const [shared, later] = [`${topic}-shared`, `${topic}-later`];
    const local = {
      'min.insync.replicas': 1,
      'message.timestamp.type': 'LogAppendTime',
      'leader.replication.throttled.replicas': '*',
    };
    const configs = { 'retention.ms': 9e9, 'segment.ms': 8e9, 'max.message.bytes': 3e6, ...local };
    for (const name of [topic, shared]) await sites.seed('a', name, ['one'], { configs });
    await using mirror = sites.start([...sites.addresses('a', 'b'), '--topics', `${topic}.*`]);
    for (const name of [topic, shared]) await sites.until('b', name, ['one']);
    const created = await settingsOf('b', topic);
    expect(created).toMatchObject({
      'retention.ms': '9000000000',
      'max.message.bytes': '3000000',
      'message.timestamp.type': 'CreateTime',
    });
    expect(Object.keys(created).join()).not.toMatch(/insync|throttled/);

    await b.judge.produce(shared, [{ value: 'local' }], { properties: { 'enable.idempotence': false } });
    await sites.write('a', shared, 'two');
    await sites.until('b', shared, ['local', 'one', 'two']);
    for (const name of [topic, shared])
      await a.judge.alterTopicConfigs(name, { 'retention.ms': 7e9, 'segment.ms': null });
    await a.judge.growTopic(topic, 3);
    await a.judge.produce(topic, [{ partition: 2, value: 'wide' }]);
    await sites.seed('a', later, ['new'], { configs: { 'cleanup.policy': 'compact' } });

    await sites.until('b', topic, ['one', 'wide']);
    await sites.until('b', later, ['new']);
    expect(await settingsOf('b', later)).toMatchObject({ 'cleanup.policy': 'compact' });
    const { 'segment.ms': _, ...rest } = created;
    await eventually(
      async () => expect(await settingsOf('b', topic)).toEqual({ ...rest, 'retention.ms': '7000000000' }),
      { everyMs: 400 },
    );
    await mirror.waitFor(`Leaving the settings of ${shared}`);
    expect(await settingsOf('b', shared)).toEqual(created);

    await a.judge.deleteTopics(later);
    await mirror.waitFor('the source no longer lists it');
    expect(await sites.values('b', later)).toEqual(['new']);
  });

  test.concurrent('the settings of a topic that kferry did not create are reported and left', async () => {
    const topic = freshName();
    await sites.seed('a', topic, ['one'], { configs: { 'retention.ms': 5e9 } });
    await c.judge.createTopic(topic, { configs: { 'retention.ms': -1 } });
    const { stderr } = await sites.catchUp([...sites.addresses('a', 'c'), '--topics', topic]);
    expect(stderr).toContain('kferry did not create it: retention.ms is -1 here and 5000000000 in the source');
    expect(await settingsOf('c', topic)).toEqual({ 'retention.ms': '-1' });
  });

  test.concurrent('a start at the end or at a time is fixed once, and later topics begin at their beginning', async () => {
    const topic = freshName();
    const nowMs = Date.now();
    await a.judge.createTopic(topic);
    await a.judge.produce(topic, [
      { value: 'old', timestamp: nowMs - 9000 },
      { value: 'recent', timestamp: nowMs },
    ]);
    const topics = `${topic}.*`;
    const flags = sites.config([
      { from: 'a', to: 'b', topics, start: 'end' },
      { from: 'a', to: 'c', topics, start: new Date(nowMs - 1000).toISOString() },
    ]);
    await sites.catchUp(flags);
    await sites.write('a', topic, 'new');
    await sites.seed('a', `${topic}-later`, ['first']);
    await sites.catchUp(flags);
    expect(await sites.values('b', topic)).toEqual(['new']);
    expect(await sites.values('c', topic)).toEqual(['recent', 'new']);
    expect(await sites.values('b', `${topic}-later`)).toEqual(['first']);
  });

  test.concurrent('filters and header mode change only what they should', async () => {
    const topic = freshName();
    const order = (country: string) => JSON.stringify({ id: 1, customer: { country } });
    await a.judge.createTopic(topic);
    await a.judge.produce(
      topic,
      [
        { value: order('DE') },
        { value: order('US') },
        { value: order('FR'), headers: [['__replicator_id', `${b.id},${topic},1`]] },
      ],
      { codec: 'zstd' },
    );
    const filters = [{ keep: { field: 'customer.country', matches: 'DE|FR' } }];
    await sites.catchUp(sites.config({ from: 'a', to: 'b', topics: topic, filters, header_mode: true }));
    expect(await b.judge.consume(topic)).toMatchObject([
      { value: order('DE'), headers: [['__replicator_id', expect.stringMatching(`^${a.id},${topic},\\d{13}$`)]] },
    ]);
  });

  test.concurrent('compacted and underscored topics are copied only when the config says so', async () => {
    const stem = freshName();
    const [compacted, listed, matched] = [stem, `__${stem}`, `_${stem}`];
    for (const topic of [listed, matched]) await sites.seed('a', topic, ['x']);
    await sites.seed('a', compacted, ['x'], { configs: { 'cleanup.policy': 'compact' } });
    const pair = { name: freshName('pair'), between: ['a', 'b'], topics: [`.*${stem}`, listed] };
    const { stderr } = await sites.catchUp(sites.config(pair));
    expect(stderr).toMatch(new RegExp(`Leaving out ${compacted}: it is compacted`));
    expect(stderr).toMatch(new RegExp(`Leaving out ${matched}: .* listed exactly`));
    expect((await b.judge.topics()).filter((name) => name.endsWith(stem))).toEqual([listed]);
    await sites.catchUp(sites.config({ ...pair, one_writer_per_key: true }));
    expect(await sites.values('b', compacted)).toEqual(['x']);
  });

  test.concurrent('ACLs are copied without write grants, and revoked with their source', async () => {
    const topic = freshName();
    const acl = (principal: string, operation: string, more = {}): Acl => ({
      principal,
      resource: 'TOPIC',
      name: topic,
      operation,
      ...more,
    });
    const reader = acl('User:reader', 'READ', { name: topic.slice(0, -1), prefixed: true });
    await sites.seed('c', topic, ['x']);
    await c.judge.createAcls([reader, acl('User:writer', 'WRITE'), acl('User:admin', 'ALL')]);
    await sites.d.judge.createAcls([acl('User:local', 'READ')]);
    const grants = () => sites.d.judge.run(new URL('Acls.java', import.meta.url), 'onTopic', { topic });
    const lasting = ['User:admin DESCRIBE_CONFIGS', 'User:admin READ', 'User:local READ'];
    await using _ = sites.start(sites.config({ from: 'c', to: 'd', topics: topic, acls: true }));
    await eventually(async () => expect(await grants()).toEqual([...lasting, 'User:reader READ']), { everyMs: 400 });
    await c.judge.deleteAcls([reader]);
    await eventually(async () => expect(await grants()).toEqual(lasting), { everyMs: 400 });
  });

  test.concurrent('a topic is paused from another machine, and goes on where it was', async () => {
    const [topic, other] = [freshName(), freshName()];
    for (const name of [topic, other]) await sites.seed('a', name, ['1']);
    await using mirror = sites.start([...sites.addresses('a', 'b'), '--topics', `${topic},${other}`]);
    await sites.until('b', topic, ['1']);
    expect((await sites.succeed('pause', ...sites.addresses('a', 'b'), '--topics', topic)).stdout).toContain(topic);
    for (const name of [topic, other]) await sites.write('a', name, '2');
    await mirror.waitFor(`Not copying ${topic}: paused`);
    await sites.until('b', other, ['1', '2']);
    expect(await sites.values('b', topic)).toEqual(['1']);
    await sites.succeed('unpause', ...sites.addresses('a', 'b'), topic);
    await sites.until('b', topic, ['1', '2']);
  });
}
