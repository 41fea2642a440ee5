import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { configFor } from '../../../src/config/choice.ts';
import { mirrorStatus } from '../../../src/status/mirror-status.ts';
import { openPage } from '../../observe/browser.ts';
import { lacks } from '../../observe/programs.ts';
import { bootClusters, eventually, freshName, kferry, type Running, startKferry } from '../../support/index.ts';
import { route, texts } from '../mirror/route.ts';

const { a, b, sandbox } = await bootClusters({ a: { brokers: 2, racks: 2, proxy: true }, b: { proxy: true } });
const ab = route(a, b);
const LISTEN = ['--listen', '127.0.0.1:0'];

const urlOf = async (server: Running) => (await server.waitFor(/http:\/\/127\.0\.0\.1:\d+\//))[0];

/** The sum of the series whose name and labels hold all the given words, or NaN if there is none. */
async function metric(url: string, name: string, label = ''): Promise<number> {
  const lines = (await (await fetch(`${url}metrics`)).text()).split('\n');
  const found = lines.filter((line) => line.startsWith(`kferry_${name}{`) && line.includes(label));
  return found.length === 0 ? Number.NaN : found.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);
}

async function statusOf(topic: string, from = a.bootstrap) {
  const { flows } = await mirrorStatus(configFor({ from, to: b.bootstrap, topics: [topic] }));
  return flows[0]!;
}
const untilStatus = (topic: string, wanted: object, from?: string) =>
  eventually(async () => {
    const status = await statusOf(topic, from);
    expect(status).toMatchObject(wanted);
    return status;
  });

describe.concurrent('seen from outside', () => {
  test('a mirror is not started, then runs, then is dead with the lag that Kafka shows', async () => {
    const topic = freshName('life');
    const check = (...more: string[]) => kferry(['status', ...ab.clusters, '--topics', topic, '--check', ...more]);
    await a.judge.createTopic(topic, { partitions: 12 });
    await a.judge.produceNumbered(topic, 1200);
    expect((await statusOf(topic)).state).toBe('not-started');

    await using mirror = ab.start(topic, ...LISTEN);
    const url = await urlOf(mirror);
    const workers = [{ label: expect.stringContaining(`(pid ${mirror.pid})`), shards: 12 }];
    await untilStatus(topic, { state: 'running', healthy: true, lagRecords: 0, workers });
    await eventually(async () => (await check()).code === 0);
    await eventually(async () => (await metric(url, 'mirror_records_total', `topic="${topic}"`)) === 1200);
    expect(await metric(url, 'mirror_bytes_total')).toBeGreaterThan(1200 * 100);
    {
      await using _producer = await a.judge.startProducer(topic, { perSecond: 200 });
      await untilStatus(topic, { recordsPerSecond: expect.toSatisfy((rate) => rate > 100 && rate < 300) });
    }
    await untilStatus(topic, { lagRecords: 0 });

    await mirror.kill();
    await a.judge.produceNumbered(topic, 77);
    const { code, stdout } = await check('-o', 'json');
    expect([code, JSON.parse(stdout)]).toMatchObject([
      3,
      { version: 1, healthy: false, flows: [{ state: 'dead', workers: [], lagRecords: 77, recordsPerSecond: 0 }] },
    ]);
  });

  test('a stopped partition comes with a remedy that works, and the mirror need not be named', async () => {
    const topic = freshName('overtaken');
    await a.judge.createTopic(topic);
    await a.judge.produce(topic, texts('one'));
    await ab.catchUp(topic);
    await a.judge.produce(topic, texts('lost', 'kept'));
    await a.judge.deleteRecords(topic, 0, 2);
    await ab.tryCatchUp(topic);
    const { code, stdout } = await kferry(['status', ...ab.clusters]);
    expect(code).toBe(0);
    expect(stdout).toMatch(new RegExp(`^${topic} \\(.*\\): shut down, 1 stopped$`, 'm'));
    expect(stdout).toContain(`${topic}-0 is stopped: the source deleted offset 1`);
    await ab.recover(stdout, 'accept-gap');
    await ab.catchUp(topic);
    expect(await statusOf(topic)).toMatchObject({ stopped: [], lagRecords: 0 });
  });

  test('lag is near 0 on an idle topic, rises while the source is cut off, and falls again; a pause is no trouble', async () => {
    const topic = freshName('idle');
    await a.judge.createTopic(topic, { partitions: 2 });
    await a.judge.produce(topic, texts('one'));
    await using mirror = route(a, b, [a.proxied, b.bootstrap]).start(topic, ...LISTEN, '--workers', '2');
    const url = await urlOf(mirror);
    const lag = () => metric(url, 'mirror_lag_seconds', `topic="${topic}"`);
    await untilStatus(topic, { workers: [{ shards: 6 }, { shards: 6 }], lagRecords: 0 }, a.proxied);
    await eventually(async () => (await lag()) < 2 && (await metric(url, 'mirror_shards')) === 12);

    a.proxy.cut();
    const cutOff = { lagIsLowerBound: true, healthy: false, lagSeconds: expect.toSatisfy((seconds) => seconds > 4) };
    await Promise.all([untilStatus(topic, cutOff, a.proxied), eventually(async () => (await lag()) > 4)]);
    expect((await fetch(`${url}healthz`)).status).toBe(200);
    a.proxy.refuse();
    a.proxy.heal();
    await eventually(async () => (await lag()) < 2);

    const paused = await kferry(['pause', ...ab.clusters, '--name', topic]);
    expect(paused.code, paused.stderr).toBe(0);
    await eventually(async () => (await metric(url, 'mirror_topic_held')) === 1);
    expect(await metric(url, 'mirror_held')).toBe(1);
    expect((await mirror.stop('SIGTERM')).code).toBe(0);
    expect(await statusOf(topic)).toMatchObject({ state: 'paused', healthy: true, workers: [] });
  });

  test("a worker's lag goes on rising after a target that is down has cost it its shards", async () => {
    const topic = freshName('stuck');
    await a.judge.createTopic(topic);
    await using mirror = route(a, b, [a.bootstrap, b.proxied]).start(topic, ...LISTEN);
    const url = await urlOf(mirror);
    await eventually(async () => (await metric(url, 'mirror_lag_seconds', `topic="${topic}"`)) < 2);
    b.proxy.refuse();
    await eventually(async () => (await metric(url, 'mirror_shards')) === 0);
    await eventually(async () => (await metric(url, 'mirror_lag_seconds')) > 4, { timeoutMs: 20_000 });
  });

  test('a worker that is stopped by itself ends the mirror, whose figures would otherwise stand still', async () => {
    const topic = freshName('bereft');
    await a.judge.createTopic(topic);
    await using mirror = ab.start(topic, '--workers', '2');
    const { workers } = await untilStatus(topic, { workers: [{ shards: 6 }, { shards: 6 }] });
    const child = workers.map(({ label }) => Number(/pid (\d+)/.exec(label)[1])).find((pid) => pid !== mirror.pid);
    process.kill(child, 'SIGTERM');
    await mirror.waitFor(`A worker (pid ${child}) ended unasked`);
    expect((await mirror.result).code).toBe(1);
  });

  test.skipIf(lacks('chromium'))(
    'the page shows flows, residency, racks and moves, and a hostile group as text',
    async () => {
      const [topic, moved, hidden] = [freshName('orders'), freshName('moved'), freshName('pii')];
      const group = `<img src=x onerror=alert(1)>"'</code><script>alert(2)</script>\u001b[2J`;
      await a.judge.createTopics([{ name: topic }, { name: hidden }, { name: moved, assignment: [[1]] }]);
      await b.judge.createTopic(topic);
      await a.judge.produce(topic, [{ key: 'secret-key', value: 'secret-value' }]);
      await a.judge.produceNumbered(moved, 4000, { valueBytes: 1000 });
      await a.judge.commitOffsets(group, [{ topic, partition: 0, offset: 1 }]);
      await b.judge.commitOffsets(group, [{ topic, partition: 0, offset: 0 }]);
      const file = join(sandbox.folder, 'kferry.yaml');
      const config = {
        clusters: { eu: { bootstrap: a.bootstrap, region: 'eu' }, us: { bootstrap: b.bootstrap, region: 'us' } },
        residency: [{ topics: [hidden], stay_in: ['eu'] }],
        mirrors: { standby: { from: 'eu', to: 'us', topics: [topic, `${hidden}.*`], groups: ['<img.*'] } },
      };
      writeFileSync(file, JSON.stringify(config));
      const start = (...args: string[]) => startKferry([...args, '--config', file]);
      await using mirror = start('mirror');
      await using _move = start('replicas', moved, '2', '--cluster', 'eu', '--yes', '--throttle', '10KiB/s');
      await using dashboard = start('dashboard', ...LISTEN);
      const url = await urlOf(dashboard);
      await using browser = await openPage(url);
      const { page, mishaps } = browser;
      const shows = (selector: string, hasText: string | RegExp) =>
        page.locator(selector, { hasText }).first().waitFor();

      await shows('.flow', /eu → us.*standby.*running/);
      await shows('.edge', /lag \d/);
      await shows('.topic', new RegExp(`${topic}.*copying`));
      await shows('.facts', new RegExp(`Topics left out${hidden}`));
      await shows('.residency', 'kept out of us');
      await shows('.cluster', /Rack .*Rack /);
      await shows('.moves', new RegExp(`kferry replicas.*running.*${moved}-0`));
      await shows('.facts', 'Groups that are not translated');
      expect(await page.locator('.facts code').first().textContent()).toBe(group);
      expect(await page.locator('main img, main script').count()).toBe(0);
      expect(await page.locator('.plot canvas').count()).toBe(2);
      expect(await (await fetch(`${url}api/overview`)).text()).not.toContain('secret-');
      expect(await metric(url, 'move_bytes_left', 'cluster="eu"')).toBeGreaterThan(0);
      expect(await metric(url, 'mirror_group_sync_age_seconds')).toBeGreaterThanOrEqual(0);

      await using watch = start('status', '--watch');
      await watch.waitFor('</script>\\u001b[2J: It has its own commit');
      await mirror.kill();
      await Promise.all([shows('.flow', 'dead'), shows('.attention', 'No worker runs'), watch.waitFor('us): dead')]);
      expect((await watch.stop()).code).toBe(0);

      await page.setViewportSize({ width: 360, height: 700 });
      await eventually(async () => (await page.evaluate('document.documentElement.scrollWidth')) === 360);
      await page.getByLabel('Find a topic').fill('no-such-topic');
      await shows('.empty', 'No mirrored topic');
      expect(mishaps).toEqual([]);
      expect((await dashboard.stop('SIGTERM')).code).toBe(0);
      await shows('[role=alert]', 'kferry does not answer');
    },
  );
});
