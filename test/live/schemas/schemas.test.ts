import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { bootClusters, freshName, kferry, startKferry } from '../../support/index.ts';
import { route } from '../mirror/route.ts';
import { startApicurio } from './apicurio.ts';
import { startFakeConfluent } from './fake-confluent.ts';

const { a, b, sandbox } = await bootClusters({ a: {}, b: {} });
const ab = route(a, b);

const avro = (name: string, ...fields: [string, string][]) => ({
  schema: JSON.stringify({ type: 'record', name, fields: fields.map(([field, type]) => ({ name: field, type })) }),
});

/** An Avro record of one short string, in Confluent's framing. */
const framed = (id: number, text: string) => ({
  value: Buffer.concat([Buffer.from([0, 0, 0, id >> 8, id & 255, 2 * text.length]), Buffer.from(text)]),
});

async function register(url: string, subject: string, schema: object): Promise<number> {
  const headers = { 'content-type': 'application/vnd.schemaregistry.v1+json' };
  const response = await fetch(`${url}/subjects/${subject}/versions`, {
    method: 'POST',
    headers,
    body: JSON.stringify(schema),
  });
  expect(response.status, await response.clone().text()).toBe(200);
  return (await response.json()).id;
}

function configFor(topic: string, registries: unknown[], mirror = {}, more = {}): string[] {
  const file = join(sandbox.folder, `${topic}.yaml`);
  const cluster = ({ bootstrap }, index: number) => ({
    bootstrap,
    region: ['eu', 'us'][index],
    schema_registry: registries[index],
  });
  const mirrors = { [topic]: { from: 'a', to: 'b', topics: [`${topic}.*`], ...mirror } };
  writeFileSync(file, JSON.stringify({ clusters: { a: cluster(a, 0), b: cluster(b, 1) }, mirrors, ...more }));
  return ['--config', file];
}

const catchUp = (config: string[]) => kferry(['mirror', '--until-caught-up', ...config]);

async function topicWith(topic: string, records: object[]) {
  await a.judge.createTopic(topic);
  await a.judge.produce(topic, records);
}

// This goes first: a later test stores a residency rule in the source, and under one such subjects are not copied.
test('schemas that are named after records go with a topic whose values carry ids', async () => {
  using source = await startFakeConfluent({ firstId: 7 });
  using target = await startFakeConfluent();
  const topic = freshName('loose');
  await topicWith(topic, [framed(source.register('com.shop.Order', avro('Order', ['a', 'string'])).id, 'one')]);
  expect(await catchUp(configFor(topic, [source.url, target.url]))).toMatchObject({ code: 0 });
  expect(target.subjects.get('com.shop.Order')).toMatchObject([{ id: 7 }]);
});

describe.concurrent('schemas', () => {
  test('reach a real registry, with references and renamed, and ids that differ stop the topic until they are rewritten', async () => {
    const started = await Promise.all([startApicurio(), startApicurio()]);
    await using source = started[0];
    await using target = started[1];
    const topic = freshName('real');
    await register(target.url, 'local-value', avro('Local', ['wrong', 'string']));
    const order = await register(source.url, `${topic}-value`, avro('Order', ['item', 'string']));
    await register(source.url, 'money.proto', {
      schemaType: 'PROTOBUF',
      schema: 'syntax = "proto3";\nmessage Money { int64 cents = 1; }',
    });
    await register(source.url, `${topic}.proto-value`, {
      schemaType: 'PROTOBUF',
      schema: 'syntax = "proto3";\nimport "money.proto";\nmessage Bill { Money total = 1; }',
      references: [{ name: 'money.proto', subject: 'money.proto', version: 1 }],
    });
    const json = JSON.stringify({
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'object',
      properties: { n: { type: 'integer' } },
    });
    await register(source.url, `${topic}.json-value`, { schemaType: 'JSON', schema: json });
    await topicWith(topic, [framed(order, 'tea'), { value: null }]);
    for (const kind of ['proto', 'json']) await topicWith(`${topic}.${kind}`, [{ value: 'no framing' }]);

    const registries = [source.url, target.url];
    const refused = await catchUp(configFor(topic, registries, { rename: 'eu.{topic}' }));
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`rewrite_schema_ids: { values: [${topic}] }`),
    });
    expect(await b.judge.endOffsets(`eu.${topic}`)).toEqual([0]);

    const config = configFor(topic, registries, {
      rename: 'eu.{topic}',
      rewrite_schema_ids: { values: [`${topic}.*`] },
    });
    expect(await catchUp(config)).toMatchObject({ code: 0 });
    const [copied, tombstone] = await ab.values(`eu.${topic}`);
    expect([await target.decode([Buffer.from(copied)]), tombstone]).toEqual([[{ item: 'tea' }], null]);
    const latest = async (subject: string) => (await fetch(`${target.url}/subjects/${subject}/versions/latest`)).json();
    expect(await latest(`eu.${topic}.proto-value`)).toMatchObject({
      schemaType: 'PROTOBUF',
      references: [{ subject: 'money.proto' }],
    });
    expect(await latest(`eu.${topic}.json-value`)).toMatchObject({ schemaType: 'JSON' });
    expect(await kferry(['verify', ...config])).toMatchObject({ code: 0 });
  });

  test('keep their ids through import mode, and no record arrives before its schema', async () => {
    using source = await startFakeConfluent({ firstId: 300, authorization: `Basic ${btoa('mirror:s3cret')}` });
    using target = await startFakeConfluent({ authorization: 'Bearer t0ken' });
    const topic = freshName('kept');
    const { id } = source.register(`${topic}-value`, avro('V1', ['a', 'string']));
    source.subjects.get(`${topic}-value`)![0].deleted = true;
    source.register('unrelated-value', avro('Unrelated', ['a', 'string']));
    await topicWith(topic, [framed(id, 'one')]);
    const registries = [
      { url: source.url, username: 'mirror', password: 's3cret' },
      { url: target.url, token: 't0ken' },
    ];
    await using mirror = startKferry(['mirror', ...configFor(topic, registries)]);
    await ab.untilCopied(topic);

    target.state.down = true;
    await a.judge.produce(topic, [framed(source.register(`${topic}-value`, avro('V2', ['b', 'string'])).id, 'two')]);
    await mirror.waitFor('Trouble copying schemas');
    expect(await b.judge.endOffsets(topic)).toEqual([1]);
    target.state.down = false;
    await ab.untilCopied(topic);
    expect(Object.fromEntries(target.subjects)).toEqual({
      [`${topic}-value`]: [
        expect.objectContaining({ id: 300, version: 1, deleted: true }),
        expect.objectContaining({ id: 302, version: 2 }),
      ],
    });
    expect(target.modes.size).toBe(0);
    expect(mirror.stderr).not.toMatch(/s3cret|t0ken/);
  });

  test('stop only the topic whose id the target has given to another, or that refers to restricted data', async () => {
    using source = await startFakeConfluent();
    using target = await startFakeConfluent();
    const topic = freshName('clash');
    target.register('local-value', avro('Local', ['x', 'string']));
    source.register(`${topic}.taken-value`, avro('Taken', ['a', 'string']));
    source.register('pii.people-value', avro('Person', ['name', 'string']));
    source.register(`${topic}.nosy-value`, {
      ...avro('Nosy', ['who', 'Person']),
      references: [{ name: 'Person', subject: 'pii.people-value', version: 1 }],
    });
    const { id } = source.register(`${topic}.fine-com.shop.Fine`, avro('Fine', ['a', 'string']));
    for (const kind of ['taken', 'nosy', 'fine']) await topicWith(`${topic}.${kind}`, [framed(id, kind)]);

    const residency = [{ topics: ['pii\\..*'], stay_in: ['eu'] }];
    const { code, stderr } = await catchUp(configFor(topic, [source.url, target.url], {}, { residency }));
    expect(code).toBe(1);
    expect(stderr).toMatch(/taken is stopped for its schemas.*id 1 is not permitted/);
    expect(stderr).toMatch(/nosy is stopped for its schemas. It refers to a schema of pii.people/);
    expect(await Promise.all(['taken', 'nosy', 'fine'].map((kind) => b.judge.endOffsets(`${topic}.${kind}`)))).toEqual([
      [0],
      [0],
      [1],
    ]);
    expect([[...target.subjects.keys()], target.modes.size]).toEqual([
      ['local-value', `${topic}.fine-com.shop.Fine`],
      0,
    ]);
  });

  test('in one central registry need nothing, not even that it is up', async () => {
    using central = await startFakeConfluent();
    central.state.down = true;
    const topic = freshName('central');
    await topicWith(topic, [framed(1, 'one')]);
    expect(await catchUp(configFor(topic, [central.url, `${central.url}/`]))).toMatchObject({ code: 0 });
    await ab.expectCopied(topic);
  });
});
