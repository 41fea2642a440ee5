import { expect, test } from 'vitest';
import { flowsOf } from '../../../src/config/flows.ts';
import { parseConfig } from '../../../src/config/parse.ts';
import { between } from '../../../src/failover/between.ts';
import { mirror } from '../../../src/failover/mirror.ts';
import { translateOffsets } from '../../../src/failover/translate.ts';
import { openFlow } from '../../../src/mirror/open-flow.ts';
import { planRecovery } from '../../../src/mirror/recover.ts';
import { planRetirement } from '../../../src/mirror/retire.ts';
import { decodeBatch } from '../../../src/records/decode.ts';
import { encodeBatch } from '../../../src/records/encode.ts';
import { store } from '../model/produce.ts';
import { World } from '../world/world.ts';

/** The clusters a, b and c, each in a region of its name, and the commands that an operator runs on them. */
function sitesIn(world: World, ended: AbortSignal) {
  const { timeline, network } = world;
  const models = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, world.addCluster(name)]));
  for (const { groups } of Object.values(models)) {
    // The model has no consumers' groups, and none is needed here.
    const handle = groups.handle.bind(groups);
    groups.handle = (broker, call, reply) =>
      call.api === 'ListGroups' ? reply({ throttleTimeMs: 0, errorCode: 0, groups: [] }) : handle(broker, call, reply);
  }
  const clusters = Object.fromEntries(
    Object.values(models).map(({ name, bootstrap }) => [name, { bootstrap, region: name }]),
  );
  const configOf = (mirrors = {}, more = {}) =>
    parseConfig(JSON.stringify({ clusters, mirrors, ...more }), 'sim.json', {});
  const machine = () => {
    const process = world.addProcess('kferry');
    const runtime = network.runtimeOf(process);
    return { process, runtime, runtimeFor: () => runtime, signal: ended };
  };
  const values = (site: string, topic = 't', partition = 0) =>
    models[site]
      .leaderOf(topic, partition)!
      .log.entries.flatMap(({ batch }) => decodeBatch(batch).map(({ value }) => String(value)));
  const choice = (config, from: string, to: string, ...topics: string[]) => ({
    ...between(config, { from, to, topics: topics.length > 0 ? topics : undefined }),
    ...machine(),
  });

  return {
    world,
    timeline,
    models,
    configOf,
    machine,
    values,
    choice,
    create: (site: string, topic = 't', partitions = 1, settings: [string, string][] = []) => {
      const { controller } = models[site];
      controller.createTopic(topic, controller.place(partitions, 3), settings);
      models[site].settle();
    },
    /** To every partition. */
    write: async (site: string, topic: string, ...texts: string[]) => {
      const records = texts.map((text) => {
        const bytes = Buffer.from(text);
        return { timestampMs: timeline.wallMs, key: bytes, value: bytes, headers: [] };
      });
      for (const partition of models[site].controller.image.topics.get(topic)!.partitions.keys())
        store(models[site].leaderOf(topic, partition)!, encodeBatch(records), {});
      await timeline.sleep(50);
    },
    start: (config) => {
      const worker = machine();
      mirror({ config, ...worker }).catch(() => {});
      return worker.process;
    },
    catchUp: async (config, more = {}) => {
      expect((await mirror({ config, ...machine(), untilCaughtUp: true, ...more })).stopped).toEqual([]);
    },
    /** Starts routes that follow retired ones. They stop at what those copied, until the operator confirms their start. */
    follow: async (config) => {
      await mirror({ config, ...machine(), untilCaughtUp: true });
      for (const flow of flowsOf(config)) {
        using open = await openFlow(flow, machine());
        await (await planRecovery(flow, open, { topic: 't', choice: 'afresh' }))?.carryOut();
      }
    },
    /** The config's flows that come from this site, or lead to it. */
    retire: async (config, site: string) => {
      for (const flow of flowsOf(config).filter(({ source, target }) => [source.name, target.name].includes(site))) {
        const operator = machine();
        using target = await world.connect(models[flow.target.name], operator.process);
        const plan = await planRetirement(flow, target, operator);
        await plan.endRoutes();
        await plan.forget();
      }
    },
    /** For each offset of `t` on one site: where a group resumes on the other, and its first unread record there. */
    translations: async (config, from: string, to: string) => {
      const [left, reached] = [values(from), values(to)];
      const positions = [...left.keys(), left.length].map((offset) => ({ topic: 't', partition: 0, offset }));
      const answers = await translateOffsets(choice(config, from, to), positions);
      return {
        resumes: answers.map(({ offset }) => offset),
        exact: positions.map(({ offset }) =>
          [...reached, 'the end'].findIndex((value) => !left.slice(0, offset).includes(value)),
        ),
      };
    },
  };
}

/** A test that is played once for each of so many seeds. */
export function story(name: string, seeds: number, play: (sites: ReturnType<typeof sitesIn>) => Promise<void>) {
  test(name, async () => {
    for (let seed = 1; seed <= seeds; seed++) {
      const [world, end] = [new World(seed), new AbortController()];
      await world.timeline
        .run(() => play(sitesIn(world, end.signal)))
        .catch((cause) => {
          throw new Error(`Seed ${seed}: ${cause.message}`, { cause });
        })
        .finally(() => end.abort());
    }
  });
}
