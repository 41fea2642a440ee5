// What the tests of moves share. One run owns a cluster at a time, so each cluster takes its tests in turn.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import type { Intent } from '../../../src/balance/intent.ts';
import type { Change, Plan } from '../../../src/balance/plan.ts';
import { plan } from '../../../src/balance/planner.ts';
import { connect } from '../../../src/config/connect.ts';
import type { Progress } from '../../../src/moves/progress.ts';
import { readSnapshot } from '../../../src/moves/read-snapshot.ts';
import { applyPlan, type RunOptions } from '../../../src/moves/run.ts';
import { cancelRun, currentRun } from '../../../src/moves/steer.ts';
import { eventually, freshName, kferry, startKferry, type TestCluster } from '../../support/index.ts';

/** At this rate a partition gets one fetch of 1 MiB every 11 s, which holds a move of `HELD_KB` for most of a minute. */
export const CRAWL = 1000;
export const HELD_KB = 6000;

const folder = mkdtempSync(join(tmpdir(), 'kferry-moves-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

export const tempPath = (stem: string) => join(folder, freshName(stem));

export type Targets = Record<string, (number[] | Pick<Change, 'replicas' | 'dirs'> | undefined)[]>;

export function planOf(targets: Targets): Plan {
  const changes = Object.entries(targets).flatMap(([topic, partitions]) =>
    partitions.flatMap((to, partition) =>
      to ? [{ topic, partition, ...(Array.isArray(to) ? { replicas: to } : to) }] : [],
    ),
  );
  return { changes, additions: [], elections: [] };
}

/** In Kafka's own format. */
export function planFile(targets: Targets): string {
  const path = tempPath('plan');
  const partitions = planOf(targets).changes.map(({ dirs, ...change }) => ({ ...change, log_dirs: dirs }));
  writeFileSync(path, JSON.stringify({ version: 1, partitions }));
  return path;
}

export async function stageOn(kafka: TestCluster) {
  const { judge } = kafka;
  const cluster = await connect({ name: kafka.name, bootstrap: kafka.bootstrap });
  const ending = new AbortController();
  const address = ['--bootstrap-server', kafka.bootstrap];
  const said: string[] = [];
  const say = (message: string) => void said.push(message);
  const log = { debug() {}, info: say, warn: say, error: say };
  const progress: Progress[] = [];
  const options = (more: RunOptions = {}) => ({
    log,
    signal: ending.signal,
    onProgress: (each: Progress) => void progress.push(each),
    ...more,
  });
  const start = (planned: Plan, more?: RunOptions) => {
    const running = applyPlan(cluster, planned, options(more));
    running.catch(() => {});
    return running;
  };
  const topics: string[] = [];

  /** Waits until the controller lists exactly these moves. */
  const moving = (...names: string[]) =>
    eventually(async () => {
      const listed = (await judge.reassignments()).map(({ topic, partition }) => `${topic}-${partition}`);
      expect(listed.sort()).toEqual(names.sort());
    });

  return {
    kafka,
    moving,
    judge,
    cluster,
    progress,
    options,
    said: () => said.join('\n'),
    run: (...args: string[]) => kferry([...args, ...address]),
    launch: (...args: string[]) => startKferry([...args, ...address]),
    apply: (targets: Targets, more?: RunOptions) => start(planOf(targets), more),
    pursue: async (intent: Intent, more?: RunOptions) => start(plan(await readSnapshot(cluster), intent), more),

    /** `kb` is written to each partition. */
    async topic(assignment: number[][], { kb = 0, configs = {} } = {}) {
      const name = freshName();
      await judge.createTopic(name, { assignment, configs });
      topics.push(name);
      if (kb > 0) await judge.produceNumbered(name, kb * assignment.length, { valueBytes: 1000 });
      return name;
    },

    /** Leaves a paused run, with the topic's first partition crawling towards `replicas`. */
    async pausedMove(topic: string, replicas: number[]) {
      const pause = new AbortController();
      const paused = start(planOf({ [topic]: [replicas] }), { throttle: CRAWL, signal: pause.signal });
      await moving(`${topic}-0`);
      pause.abort();
      await paused.catch(() => {});
    },

    /** Waits until Kafka's client sees these replicas, led by the first unless `leaders` says otherwise. */
    shows: (topic: string, replicas: number[][], leaders = replicas.map(([first]) => first)) =>
      eventually(
        async () => {
          const { partitions } = await judge.describeTopic(topic);
          expect(partitions.map((each) => each.replicas)).toEqual(replicas);
          expect(partitions.map((each) => each.leader)).toEqual(leaders);
        },
        { timeoutMs: 10_000 },
      ),

    /** Every throttle and cordon on the running brokers and the given topics, as Kafka's client reads them. */
    async throttles(...names: string[]): Promise<Record<string, string>> {
      const resources = [
        ...kafka.brokers
          .filter(({ running }) => running)
          .map(async ({ id }) => [id, await judge.brokerConfigs(id)] as const),
        ...names.map(async (name) => [name, await judge.topicConfigs(name)] as const),
      ];
      const settings = (await Promise.all(resources)).flatMap(([resource, configs]) =>
        Object.entries(configs).map(([key, value]) => [`${resource} ${key}`, value] as const),
      );
      return Object.fromEntries(settings.filter(([key]) => /throttled|alter\.log\.dirs|cordoned/.test(key)));
    },

    async stop(id: number) {
      await kafka.node(id).stop();
      await eventually(async () => (await cluster.metadata([])).brokers.every((broker) => broker.id !== id));
    },

    /** Leaves the cluster fit for the next test, whatever became of this one. */
    async [Symbol.asyncDispose]() {
      ending.abort();
      await Promise.all(kafka.brokers.map((broker) => broker.start()));
      await eventually(async () => (await cluster.metadata([])).brokers.length === kafka.brokers.length);
      if ((await currentRun(cluster)).run) await cancelRun(cluster);
      cluster.close();
      const existing = await judge.topics();
      await judge.deleteTopics(...topics.filter((name) => existing.includes(name)));
    },
  };
}

export type Stage = Awaited<ReturnType<typeof stageOn>>;
export type Cases = Record<string, (stage: Stage) => Promise<void>>;

/** Runs the cases one after another on the cluster, at the same time as other clusters' cases. */
export function inTurn(title: string, kafka: TestCluster, cases: Cases): void {
  describe.concurrent(title, () => {
    for (const [promise, run] of Object.entries(cases)) {
      test(promise, { concurrent: false }, async () => {
        await using stage = await stageOn(kafka);
        await run(stage);
      });
    }
  });
}
