import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Clusters } from '../../support/clusters.ts';
import { eventually, freshName, kferry, startKferry } from '../../support/index.ts';

export type Site = 'a' | 'b' | 'c' | 'd';
export type Sites = ReturnType<typeof sitesOf>;

const REGIONS = { a: 'eu', b: 'eu', c: 'us', d: 'apac' };

/** Four clusters in three regions, with the ways that tests drive and judge them. */
export function sitesOf(clusters: Clusters<Site>) {
  const known = Object.entries(REGIONS).map(([name, region]) => [
    name,
    { bootstrap: clusters[name].bootstrap, region },
  ]);
  const succeed = async (...args: string[]) => {
    const result = await kferry(args);
    expect(result.code, result.stderr).toBe(0);
    return result;
  };
  const values = async (site: Site, topic: string) =>
    (await clusters[site].judge.consume(topic)).map(({ value }) => value);
  return {
    ...clusters,
    succeed,
    values,
    /** Writes a config whose one mirror, or each of a list, has a fresh name. Gives the flags that name the file. */
    config(mirrors: object | object[], { clusters: changed = {}, ...rest }: any = {}) {
      const file = join(clusters.sandbox.folder, `${freshName('config')}.yaml`);
      const named = [mirrors].flat().map(({ name = freshName('mirror'), ...mirror }: any) => [name, mirror]);
      writeFileSync(
        file,
        JSON.stringify({
          clusters: { ...Object.fromEntries(known), ...changed },
          mirrors: Object.fromEntries(named),
          ...rest,
        }),
      );
      return ['--config', file];
    },
    addresses: (from: Site, to: Site) => ['--from', clusters[from].bootstrap, '--to', clusters[to].bootstrap],
    start: (flags: string[]) => startKferry(['mirror', ...flags]),
    catchUp: (flags: string[]) => succeed('mirror', '--until-caught-up', ...flags),
    tryCatchUp: (flags: string[]) => kferry(['mirror', '--until-caught-up', ...flags]),
    async seed(site: Site, topic: string, texts: string[], spec = {}) {
      await clusters[site].judge.createTopic(topic, spec);
      await this.write(site, topic, ...texts);
    },
    write: (site: Site, topic: string, ...texts: string[]) =>
      clusters[site].judge.produce(
        topic,
        texts.map((value) => ({ key: value, value })),
      ),
    has: async (site: Site, topic: string) => (await clusters[site].judge.topics()).includes(topic),
    until(site: Site, topic: string, expected: string[]) {
      const holds = async () => {
        await clusters[site].judge.describeTopic(topic);
        expect((await values(site, topic)).sort((x: any, y: any) => x.localeCompare(y))).toEqual(expected);
      };
      return eventually(holds, { everyMs: 400, timeoutMs: 120_000 });
    },
  };
}
