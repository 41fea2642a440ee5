import { expect } from 'vitest';
import type { TestCluster } from '../../support/clusters.ts';
import type { Running } from '../../support/command.ts';
import { eventually, kferry, startKferry } from '../../support/index.ts';

export const KEEP = { 'retention.ms': -1 };

/** One direction between two clusters, driven through the command and judged by Kafka's Java client. */
export function route(source: TestCluster, target: TestCluster, addresses = [source.bootstrap, target.bootstrap]) {
  const clusters = ['--from', addresses[0]!, '--to', addresses[1]!];
  const mirror = (topics: string, more: string[]) => ['mirror', ...clusters, '--topics', topics, ...more];
  const sameDigests = async (topic: string) =>
    expect(await target.judge.digest(topic)).toEqual(await source.judge.digest(topic, { isolation: 'read_committed' }));
  const started: { topics: string; running: Running }[] = [];
  const start = (topics: string, ...more: string[]) => {
    const running = startKferry(mirror(topics, more));
    started.push({ topics, running });
    return running;
  };
  const untilCopied = (topic: string) =>
    eventually(() => sameDigests(topic).then(() => true), { everyMs: 300 }).catch((cause) => {
      const logs = started.filter(({ topics }) => new RegExp(topics).test(topic)).map(({ running }) => running.stderr);
      throw new Error(`${topic} was not copied. The mirrors said:\n${logs.join('\n')}`, { cause });
    });
  return {
    clusters,
    start,
    tryCatchUp: (topics: string, ...more: string[]) => kferry(mirror(topics, ['--until-caught-up', ...more])),
    async catchUp(topics: string, ...more: string[]) {
      const result = await this.tryCatchUp(topics, ...more);
      expect(result.code, result.stderr).toBe(0);
      return result;
    },
    /** The target, read uncommitted, holds exactly the source's committed records. */
    expectCopied: sameDigests,
    untilCopied,
    values: async (topic: string, partition = 0) =>
      (await target.judge.consume(topic, { partition })).map((r) => r.value),
    /** Runs the command that a stop's message offers for this choice, as an operator would paste it. */
    async recover(stderr: string, choice: string) {
      const command = new RegExp(`kferry (recover [^\\n;"]*--${choice}[^\\n;"]*)`).exec(stderr)?.[1];
      expect(command, stderr).toBeDefined();
      const result = await kferry([...command!.trim().split(' '), '--yes']);
      expect(result.code, result.stderr).toBe(0);
      return result;
    },
  };
}

export const texts = (...values: string[]) => values.map((value) => ({ value }));
