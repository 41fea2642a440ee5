import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { eventually, freshName, kferry, startKferry, type TestCluster } from '../../support/index.ts';

/** A fresh topic and group, and a config with one mirror of them between these clusters. */
export function scene(clusters: Record<string, TestCluster>, folder: string, mirror: object, more: object = {}) {
  const topic = freshName();
  const group = `${topic}-group`;
  const file = join(mkdtempSync(join(folder, 'scene-')), 'kferry.json');
  const addresses = Object.entries(clusters).map(([name, { bootstrap }]) => [name, { bootstrap, region: name }]);
  const mirrors = { [topic]: { topics: [`${topic}(-.*)?`], groups: [`${topic}-.*`], ...mirror } };
  writeFileSync(file, JSON.stringify({ clusters: Object.fromEntries(addresses), mirrors, ...more }));

  const attempt = (command: string, ...flags: string[]) =>
    kferry([command, '--config', file, '--name', topic, ...flags]);
  const succeed = async (running: ReturnType<typeof kferry>) => {
    const result = await running;
    expect(result.code, result.stdout + result.stderr).toBe(0);
    return result;
  };
  const run = (command: string, ...flags: string[]) => succeed(attempt(command, ...flags));
  const offsets = async (on: TestCluster, name = group) =>
    (await on.judge.groupOffsets(name)).map(({ offset }) => offset);
  return {
    topic,
    group,
    file,
    attempt,
    run,
    offsets,
    json: async (command: string, ...flags: string[]) =>
      JSON.parse((await run(command, ...flags, '-o', 'json')).stdout),
    start: (command = 'mirror', ...flags: string[]) =>
      startKferry([command, '--config', file, '--name', topic, ...flags]),
    catchUp: (...flags: string[]) => run('mirror', '--until-caught-up', ...flags),
    /** With no config and no address for the source, so that nothing can come from there. */
    blind: async (command: string, from: string, to: string, ...flags: string[]) => {
      const args = [command, '--from', from, '--to', clusters[to]!.bootstrap, '--name', topic, '-o', 'json', ...flags];
      return JSON.parse((await succeed(kferry(args))).stdout);
    },
    commit: (on: TestCluster, offset: number, name = group, metadata = '') =>
      on.judge.commitOffsets(name, [{ topic, partition: 0, offset, metadata }]),
    untilOffsets: (on: TestCluster, wanted: number[], name = group) =>
      eventually(async () => expect(await offsets(on, name)).toEqual(wanted), { everyMs: 300 }),
    values: async (on: TestCluster, name = topic) => (await on.judge.consume(name)).map(({ value }) => value),
    write: (on: TestCluster, ...values: string[]) =>
      on.judge.produce(
        topic,
        values.map((value) => ({ value })),
      ),
  };
}

export const hop = (from: string, to: string) => ['--from', from, '--to', to];
export const range = (length: number, first = 0) => Array.from({ length }, (_, index) => first + index);
