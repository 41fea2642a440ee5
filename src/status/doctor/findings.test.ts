import { expect, test } from 'vitest';
import { flowsOf } from '../../config/flows.ts';
import { parseConfig } from '../../config/parse.ts';
import type { Setting } from '../../kafka/configs.ts';
import { RegistryState } from '../../routes/registry-state.ts';
import { judgeLink, judgeProducerExpiry } from './broker-risks.ts';
import { judgeClient, judgeExpiry } from './connection.ts';
import type { Finding } from './finding.ts';
import { judgeRights, moveNeeds, targetNeeds } from './needs.ts';
import { judgeProbe } from './probe.ts';
import { judgeResidency } from './residency.ts';

const DAY_MS = 86_400_000;
const levels = (findings: Finding[]) => findings.map(({ level }) => level).join();
const broker = (key: string, value: number, source: Setting['source'] = 'properties-file', roundTripMs = 1) => [
  { id: 1, roundTripMs, settings: new Map([[key, { value: String(value), source }]]) },
];

test('producer expiry is judged against the age of what the source keeps', () => {
  const key = 'producer.id.expiration.ms';
  expect(levels(judgeProducerExpiry(broker(key, DAY_MS), DAY_MS / 2))).toBe('');
  expect(levels(judgeProducerExpiry(broker(key, DAY_MS), 7 * DAY_MS))).toBe('warning');
  expect(levels(judgeProducerExpiry(broker(key, 2 ** 31 - 1), Infinity))).toBe('');
  expect(judgeProducerExpiry(broker(key, 2 ** 31 - 1, 'cluster-default'), DAY_MS)[0]?.message).toContain('dynamically');
  expect(judgeProducerExpiry(broker('transactional.id.expiration.ms', 1), DAY_MS)[0]?.fix).toContain('transactional');
});

test('a socket buffer is too small only on a long link, and never when the kernel tunes it', () => {
  const link = (bytes: number, ms: number) =>
    judgeLink('source', broker('socket.send.buffer.bytes', bytes, 'default', ms));
  expect([link(102_400, 1), link(-1, 100), link(8 * 2 ** 20, 100)].flat()).toEqual([]);
  expect(link(102_400, 100)[0]?.message).toContain('about 1.95 MiB/s');
  expect(judgeLink('target', broker('other', 0, 'default', 80))[0]?.fix).toContain('beside its target');
});

test('a cluster that ignores producer ids in any way is a problem, and a far clock a warning', () => {
  const sound = { idKept: true, deduplicated: true, fenced: true, skewMs: 0 };
  expect(levels(judgeProbe(sound))).toBe('ok,ok');
  for (const fault of ['idKept', 'deduplicated', 'fenced']) {
    expect(levels(judgeProbe({ ...sound, [fault]: false }))).toBe('problem,ok');
  }
  expect(judgeProbe({ ...sound, skewMs: -90_000 })[1]?.message).toContain('1m 30s behind');
});

test('missing rights are grouped, and one that is needed only later is a warning', () => {
  const topics = Array.from({ length: 10_000 }, (_, index) => `t${index}`);
  const rights = (_: string, name: string, operation: string) => !name.startsWith('_') && operation !== 'Alter';
  expect(
    judgeRights(
      moveNeeds(topics, () => 1),
      rights,
      'to move',
      'ana',
    ).map(({ level, message }) => `${level} ${message}`),
  ).toEqual([
    'problem Missing Alter on the cluster, needed to move.',
    'warning Missing Alter on topics t0, t1, t2, t3, t4 and 9,995 more, needed to add partitions.',
    'problem Missing Read, Write on topics that start with _kferry-, needed to move.',
  ]);
});

test("a takeover needs to see MirrorMaker 2's group, or it could not tell that it still runs", () => {
  const text = `clusters: { a: { bootstrap: "a:1" }, b: { bootstrap: "b:1" } }
mirrors: { m: { from: a, to: b, takeover: { mm2_source_alias: old } } }`;
  const [flow] = flowsOf(parseConfig(text, 'kferry.yaml', {}));
  const needs = targetNeeds({ flow, journal: '_kferry-j', topics: [], groups: [] }, () => 1);
  expect(judgeRights(needs, (_, name) => name !== 'old-mm2', 'to mirror')).toMatchObject([
    { level: 'warning', message: expect.stringContaining('Describe on group old-mm2') },
  ]);
});

test('a residency rule that cannot be stored is a problem', () => {
  const text = 'clusters: { eu: { bootstrap: "a:1", region: eu } }\nresidency: [{ topics: [pii], stay_in: [eu] }]';
  const config = parseConfig(text, 'kferry.yaml', {});
  const judge = (mayStore: boolean) =>
    judgeResidency(config.clusters.get('eu')!, config, new RegistryState(new Map(), 'eu'), mayStore);
  expect(levels(judge(true))).toBe('warning');
  expect(judge(false)).toMatchObject([
    { level: 'problem', message: expect.stringContaining("'pii' cannot be stored") },
  ]);
});

test('weak client settings and certificates near their end are warnings', () => {
  const login = { mechanism: 'PLAIN', username: 'a', password: 'b', delegationToken: false } as const;
  const tls = (checkHostName: boolean) => ({ checkHostName, protocols: [] });
  const judged = [{ login }, { tls: tls(false) }, { login, tls: tls(true) }].map((security) =>
    judgeClient({ security, unused: [] }),
  );
  expect(judged.map(levels)).toEqual(['warning', 'warning', '']);
  const oauth = { mechanism: 'OAUTHBEARER', token: { kind: 'endpoint', url: 'http://idp/' }, extensions: [] };
  expect(judgeClient({ security: { login: oauth, tls: tls(true) }, unused: [] })[0]?.message).toContain(
    'client secret',
  );
  expect([-1, 3, 30].map((days) => levels(judgeExpiry('It', days * DAY_MS)))).toEqual(['warning', 'warning', '']);
});
