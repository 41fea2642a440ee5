import type { Flow } from '../config/flows.ts';
import type { Cluster } from '../kafka/cluster.ts';
import { deleteTopics } from '../kafka/topics.ts';
import { listRoutes, retireFlow, retireRoutes } from '../routes/changes.ts';
import { Registry } from '../routes/registry.ts';
import { keepsMap, ownerOf } from '../routes/route.ts';
import { isWholeFlow, journalsOf, pickerFor, type RouteChoice } from '../routes/route-choice.ts';
import { FlowState } from './flow-state.ts';
import { dropSegments } from './offsets-topic.ts';
import { amendShard } from './seize.ts';
import { CURSOR_PREFIX, SHARDS } from './stored.ts';

/** What retiring would remove. Nothing has changed until `endRoutes`. */
export interface Retirement {
  topics: string[];
  endRoutes(): Promise<unknown>;
  /** Once the routes of all flows have ended. Returns the journals that workers still use. */
  forget(): Promise<string[]>;
}

/** It needs only the target. The copied records stay, and so does the registry's note of where they came from. */
export async function planRetirement(flow: Flow, target: Cluster, options: RouteChoice = {}): Promise<Retirement> {
  const { signal } = options;
  const registry = new Registry(target);
  const journals = await journalsOf(flow, (await registry.read(signal)).flows(), options);
  const pick = pickerFor(journals, options);
  const state = new FlowState(target);

  async function forget(): Promise<string[]> {
    await registry.read(signal);
    const kept = await forgetRetired(state, registry, journals, signal);
    const inUse: string[] = [];
    for (const journal of isWholeFlow(options) ? journals : []) {
      // A mirror that took a topic from this one may have yet to copy its cursors, and a mesh may need its map.
      const inherited = kept.has(journal);
      if (await state.isServed(journal, undefined, signal)) {
        inUse.push(journal);
        continue;
      }
      const refused = inherited ? undefined : (await deleteTopics(target, [journal], signal)).get(journal);
      if (refused && refused.code !== 'UNKNOWN_TOPIC_OR_PARTITION') throw refused;
      await registry.update((entries) => retireFlow(entries, journal), signal);
    }
    return inUse;
  }
  return {
    topics: listRoutes(registry.state)
      .filter(pick)
      .map(({ route }) => route.source.topic)
      .sort(),
    endRoutes: () => registry.update((entries) => retireRoutes(entries, pick), signal),
    forget,
  };
}

/**
 * Removes the cursors and maps of every retired route of these journals, so a second try finishes what a first left.
 * Returns the journals that hold maps which are still needed.
 */
async function forgetRetired(
  state: FlowState,
  registry: Registry,
  journals: readonly string[],
  signal?: AbortSignal,
): Promise<Set<string>> {
  const all = registry.state.topics().flatMap(([, entry]) =>
    entry.routes.map((route) => ({
      route,
      ends: `${route.source.topicId}/${entry.id}`,
      isNeeded: keepsMap(route, entry),
    })),
  );
  const needed = all.filter(({ isNeeded }) => isNeeded);
  const neededEnds = new Set(needed.map(({ ends }) => ends));
  const retired = all.filter(({ route, ends }) => journals.includes(ownerOf(route)) && !neededEnds.has(ends));
  const gone = new Set(retired.map(({ ends }) => ends));
  const isGone = (key: string) => gone.has(key.split('/', 2).join('/'));
  const holders = new Set(retired.flatMap(({ route }) => route.journals));
  await state.catchUp(holders, signal);
  const shards = [...holders].flatMap((journal) => state.shards(journal)).filter(({ last }) => last);
  await Promise.all(
    shards.map((shard) => {
      const cursors = () =>
        shard.entries.keys().filter((key) => key.startsWith(CURSOR_PREFIX) && isGone(key.slice(CURSOR_PREFIX.length)));
      return amendShard(shard, () => new Map(cursors().map((key) => [key, undefined])), signal);
    }),
  );
  for (let shard = 0; shard < SHARDS && gone.size > 0; shard++) {
    await dropSegments(
      registry.cluster,
      shard,
      (partition) => Promise.resolve(isGone(partition) ? Infinity : 0),
      signal,
    );
  }
  return new Set(needed.flatMap(({ route }) => route.journals));
}
