import { expect, test } from 'vitest';
import { configFor } from '../config/choice.ts';
import { aclsToKeep } from './acl-sync.ts';
import { originAt } from './route.ts';
import { select } from './select.ts';
import { followSettings, settingsToCopy } from './settings.ts';

const mirrorOf = (topics, exclude?) => configFor({ from: 'a:1', to: 'b:1', topics: [topics], exclude }).mirrors[0];

test.for([
  ['.*', 'orders', 'selected'],
  ['order', 'orders', 'unmatched'],
  ['.*', 'orders-test', 'excluded'],
  ['.*', '_schemas', 'not-listed'],
  ['_schemas', '_schemas', 'selected'],
  ['a|__b\\.c', '__b.c', 'selected'],
  ['__consumer_offsets', '__consumer_offsets', 'internal'],
  ['_kferry-registry', '_kferry-registry', 'internal'],
])('with the pattern %s, %s is %s', ([pattern, topic, kind]) => {
  expect(select(mirrorOf(pattern, ['.*-test']), topic).kind).toBe(kind);
});

const settings = (own, defaults = {}) => ({
  values: new Map(Object.entries({ ...defaults, ...own })),
  own: new Set(Object.keys(own)),
});

test("a new topic keeps what its source keeps, whatever the target's defaults, and gets nothing local to the source", () => {
  const local = {
    'min.insync.replicas': '2',
    'leader.replication.throttled.replicas': '*',
    'message.timestamp.type': 'LogAppendTime',
  };
  const defaults = {
    'cleanup.policy': 'delete',
    'retention.ms': '700',
    'retention.bytes': '-1',
    'max.message.bytes': '5000000',
  };
  const source = settings({ ...local, 'segment.bytes': '1000', 'only.here': 'x' }, defaults);
  const sample = settings({}, { ...local, ...defaults, 'retention.ms': '1', 'segment.bytes': '9' });
  expect(settingsToCopy(mirrorOf('t'), source, sample)).toEqual({
    'cleanup.policy': 'delete',
    'retention.ms': '700',
    'max.message.bytes': '5000000',
    'segment.bytes': '1048576',
  });
});

test('changed and removed settings follow, but not over an operator, and the size limit never falls', () => {
  const last = { changed: '1', removed: '1', theirs: '1', 'max.message.bytes': '9' };
  const wanted = { changed: '2', added: '2', theirs: '2', 'max.message.bytes': '5' };
  const { changes } = followSettings(last, wanted, settings({ ...last, theirs: '7' }));
  expect(Object.fromEntries(changes)).toEqual({ changed: '2', added: '2', removed: null });
});

const source = { clusterId: 'A', topicId: 't' };
const route = (shape, more = {}) => ({ shape, source, carries: [{ origin: originAt(source) }], ...more });
const allow = (operation) => ({ principal: 'User:ana', host: '*', operation, permissionType: 3 });
const [ALL, READ, WRITE, DELETE, DESCRIBE_CONFIGS] = [2, 3, 4, 6, 10];
const operations = (...args) =>
  aclsToKeep(...args)
    .map(({ operation }) => operation)
    .sort((a, b) => a - b);

test('only an active copy gets write grants', () => {
  const acls = [ALL, WRITE, DELETE].map(allow);
  expect(operations(route('one-way'), { acls }, [])).toEqual([READ, DESCRIBE_CONFIGS]);
  expect(operations(route('between'), { acls }, [])).toEqual([ALL, WRITE, DELETE]);
});

test("an ACL never returns from a copy, and the target's own are not taken over", () => {
  const entry = { routes: [{ acls: [{ ...allow(READ), origin: 99 }] }] };
  expect(
    operations(route('between'), { acls: [allow(READ), allow(WRITE), allow(DELETE)], entry }, [allow(DELETE)]),
  ).toEqual([WRITE]);
});
