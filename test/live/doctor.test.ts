/// <reference types="node" />
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { listen } from '../security/mock-broker.ts';
import { bootClusters, freshName, kferry } from '../support/index.ts';

const hangsUp = await listen((socket) => socket.destroy());
const { a, b } = await bootClusters({
  a: { racks: ['eu-1a'], proxy: true },
  b: {
    brokers: 3,
    listeners: [{ name: 'ASTRAY', advertise: (port, id) => (id === 2 ? hangsUp.address.port : port) }],
  },
});
const scratch = mkdtempSync(join(tmpdir(), 'kferry-doctor-'));
afterAll(() => {
  hangsUp[Symbol.dispose]();
  rmSync(scratch, { recursive: true });
});
const folder = () => mkdtempSync(join(scratch, 'in-'));
const pair = ['--from', a.bootstrap, '--to', b.bootstrap];

async function doctor(args: string[], code: number, cwd?: string) {
  const result = await kferry(['doctor', ...args, '-o', 'json'], { cwd });
  expect(result.code, result.stdout + result.stderr).toBe(code);
  const findings = JSON.parse(result.stdout).clusters.flatMap((cluster: any) => cluster.findings);
  for (const { level, fix } of findings) expect(fix !== undefined).toBe(level !== 'ok');
  return findings.map(({ level, check, message }: any) => `${level} ${check}: ${message}`).join('\n');
}

test("doctor probes the target's producer ids, and leaves both clusters as they were", async () => {
  const topic = freshName();
  await Promise.all([a, b].map(({ judge }) => judge.createTopic(topic)));
  const found = await doctor([...pair, '--topics', topic], 0);
  expect(found).toMatch(/ok brokers: Reached 3 brokers with the protocol of Kafka 4.1 or newer; round trip/);
  expect(found).toMatch(/ok producer-ids: .*\nok clock: /);
  expect(await b.judge.endOffsets(topic)).toEqual([0]);
  for (const { judge } of [a, b]) {
    await expect.poll(async () => (await judge.topics()).filter((name) => !name.startsWith('__'))).toEqual([topic]);
  }
});

describe.concurrent('doctor', () => {
  test('reports the settings that weaken the guarantee', async () => {
    const [stem, unclean] = [freshName(), { 'unclean.leader.election.enable': true }];
    await a.judge.createTopics([
      { name: `${stem}.x`, configs: { ...unclean, 'max.message.bytes': 9_000_000 } },
      { name: `${stem}.y` },
    ]);
    await b.judge.createTopics([
      { name: `${stem}.x`, replicas: 3, configs: unclean },
      { name: `${stem}.y`, configs: { 'message.timestamp.type': 'LogAppendTime' } },
    ]);
    const found = await doctor([...pair, '--topics', `${stem}\\..,absent`, '--read-only', '--strict'], 3);
    for (const part of [
      `topic ${stem}.x. One can remove records`,
      `topic ${stem}.x. One can lose records`,
      `One replica alone can acknowledge a write to topic ${stem}.x`,
      `fewer than 3 replicas of topic ${stem}.y`,
      `timestamps in topic ${stem}.y`,
      `larger records than topic ${stem}.x`,
      'producer.id.expiration.ms is 1d on brokers 1, 2, 3',
      "'absent' matches no topic",
    ]) {
      expect(found).toContain(part);
    }
    expect(found).not.toMatch(/^problem|producer-ids/m);
  });

  test('reports small socket buffers on a long link', async () => {
    a.proxy.shape = { roundTripMs: 40 };
    const found = await doctor(['--from', a.proxied, '--to', b.bootstrap, '--read-only'], 0);
    expect(found).toMatch(/warning settings: socket.send.buffer.bytes is 100 KiB on broker 1/);
  });

  test('names the broker whose advertised address does not work', async () => {
    const found = await doctor(['--bootstrap-server', b.node(1).addressOf('ASTRAY')], 3);
    expect(found).toMatch(new RegExp(`Reached 2 brokers.*\nproblem brokers: Broker 2: ${hangsUp.bootstrap}`));
  });

  test('notices a bootstrap list that mixes clusters, and a mirror into itself', async () => {
    expect(await doctor(['--bootstrap-server', `${a.bootstrap},${b.node(1).address}`, '--read-only'], 3)).toMatch(
      /another cluster|now leads to/,
    );
    expect(await doctor(['--from', b.node(1).address, '--to', b.node(2).address], 3)).toContain('the same cluster');
  });

  test('checks the rest of a config when one cluster is away, and follows residency rules into the clusters', async () => {
    const [cwd, secret] = [folder(), freshName('pii')];
    await a.judge.createTopic(secret);
    const config = {
      clusters: {
        eu: { bootstrap: a.bootstrap, region: 'eu' },
        us: { bootstrap: b.bootstrap },
        far: { bootstrap: hangsUp.bootstrap },
      },
      residency: [{ topics: [secret], stay_in: ['eu'] }],
      mirrors: { out: { from: 'eu', to: ['us', 'far'], topics: [secret] } },
    };
    writeFileSync(join(cwd, 'kferry.yaml'), JSON.stringify(config));
    const found = await doctor(['--read-only'], 3, cwd);
    expect(found).toContain(`Residency keeps topic ${secret} out`);
    expect(found).toContain(`warning residency: The residency rule '${secret}' is not stored here yet`);
    expect(found.match(/^problem.*/gm)).toEqual([expect.stringContaining('Cannot connect to cluster far')]);
    await kferry(['residency', 'store'], { cwd });
    expect((await doctor(['--to', 'us', '--read-only'], 0, cwd)).match(/ok residency/g)).toHaveLength(2);
  });
});

describe.concurrent('init', () => {
  test('writes a config that mirrors as it is, and never overwrites it', async () => {
    const [cwd, topic] = [folder(), freshName()];
    await a.judge.createTopic(topic);
    await a.judge.produceNumbered(topic, 10);
    const init = () => kferry(['init', `eu=${a.bootstrap}`, `us=${b.bootstrap}`, '--topics', topic], { cwd });
    expect((await init()).code).toBe(0);
    const text = readFileSync(join(cwd, 'kferry.yaml'), 'utf8');
    expect(text).toMatch(new RegExp(`# 1 broker in rack eu-1a; topic.*\n  eu:\n.*\n    id: ${a.id} `));
    expect((await kferry(['mirror', '--until-caught-up'], { cwd })).code).toBe(0);
    expect(await b.judge.digest(topic)).toEqual(await a.judge.digest(topic));
    expect(await init()).toMatchObject({ code: 4, stderr: expect.stringContaining('kferry.yaml exists already') });
    expect(readFileSync(join(cwd, 'kferry.yaml'), 'utf8')).toBe(text);
  });

  test('writes nothing when a cluster is away', async () => {
    const cwd = folder();
    expect((await kferry(['init', '--from', a.bootstrap, '--to', hangsUp.bootstrap], { cwd })).code).toBe(1);
    expect(() => readFileSync(join(cwd, 'kferry.yaml'))).toThrow('ENOENT');
  });
});

test("doctor calls it a problem when retention could delete kferry's state", async () => {
  await b.judge.alterTopicConfigs('_kferry-registry', { 'cleanup.policy': 'delete' });
  expect(await doctor(['--bootstrap-server', b.bootstrap, '--read-only'], 3)).toContain(
    'problem settings: Retention can delete',
  );
});
