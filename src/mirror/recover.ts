import { type Flow, flowName, targetTopicName } from '../config/flows.ts';
import { findOffset } from '../kafka/offsets.ts';
import { present, refusal } from '../model/errors.ts';
import { type SourceOffset, sourceOffset } from '../model/offsets.ts';
import { plural } from '../model/units.ts';
import { adoptOrigin, type ListedRoute, listRoutes, startAfresh } from '../routes/changes.ts';
import { Registry } from '../routes/registry.ts';
import type { RegistryState } from '../routes/registry-state.ts';
import { type Cursor, firstUnconfirmed } from './cursor.ts';
import { FlowState, type StoredLink } from './flow-state.ts';
import { runsOf } from './offsets-topic.ts';
import { type OpenFlow, selectorOf } from './open-flow.ts';
import { leastLost } from './runs.ts';
import { amendShard } from './seize.ts';
import { type Choice, choicesFor, explainStop, type Stop, type Stoppage } from './stop.ts';
import { cursorKey, shardOf, storeCursor } from './stored.ts';

export interface RecoveryRequest {
  /** By its name in the source. */
  topic: string;
  /** Without it, every stopped partition of the topic. */
  partition?: number;
  choice: Choice;
  signal?: AbortSignal;
}

/** What recovering would do. Nothing has changed until `carryOut`. */
export interface Recovery {
  steps: { stoppage: Stoppage; effect: string }[];
  carryOut(): Promise<void>;
}

interface Stopped {
  partition: number;
  cursor: Cursor;
  stop: Stop;
}

/** Undefined when nothing of the topic is stopped in this flow. It works whether or not the mirror is running. */
export async function planRecovery(
  flow: Flow,
  open: OpenFlow,
  request: RecoveryRequest,
): Promise<Recovery | undefined> {
  const { source, target } = open;
  const { topic, choice, signal } = request;
  const registry = new Registry(target);
  const pick = ({ route }: ListedRoute) => route.source.clusterId === source.id && route.source.topic === topic;
  const routes = listRoutes(await registry.read(signal)).filter(pick);
  const listed = routes.find(({ target: { name } }) => name === targetTopicName(flow, topic)) ?? routes[0];
  if (!listed) return undefined;
  const { route } = listed;
  const [sourceNow, targetNow] = await Promise.all([
    source.metadata([topic], signal),
    target.metadata([listed.target.name], signal),
  ]);
  const sourceTopic = sourceNow.topics.get(topic);
  if (!sourceTopic) throw present(sourceNow.errors.get(topic));

  const renew = (state: RegistryState) =>
    startAfresh(
      state,
      { clusterId: source.id, topic, topicId: sourceTopic.id, oldTopicId: route.source.topicId },
      { ...listed.target, id: targetNow.topics.get(listed.target.name)?.id },
    );
  const replaced = renew(registry.state);
  if (replaced.source || replaced.target) {
    return replacedTopic(flow, request, replaced.target, async () => {
      await registry.update(renew, signal);
    });
  }
  if (listed.target.id === undefined) return undefined;

  const link = {
    source: sourceTopic,
    target: { name: listed.target.name, id: listed.target.id },
    journals: route.journals,
  };
  const state = new FlowState(target);
  await state.catchUp(link.journals, signal);
  const stopped = sourceTopic.partitions.flatMap(({ partition }): Stopped[] => {
    const cursor = (request.partition ?? partition) === partition ? state.cursor(link, partition) : undefined;
    return cursor?.stop ? [{ partition, cursor, stop: cursor.stop }] : [];
  });
  if (stopped.length === 0) return undefined;
  const explain = ({ stop, partition }: Stopped) => explainStop(stop, topic, partition, selectorOf(flow));
  const fitting = stopped.filter(({ stop }) => choicesFor(stop).includes(choice));
  if (fitting.length === 0) throw wrongChoice(choice, explain(present(stopped[0])));

  if (choice === 'adopt') {
    const adopt = (entries: RegistryState) => {
      for (const { stop } of fitting)
        adoptOrigin(entries, (each) => pick(each) && each.target.name === link.target.name, present(stop.origin));
    };
    const steps = fitting.map((each) => ({
      stoppage: explain(each),
      effect: `Those records are copied as if born in ${source.name}.`,
    }));
    return { steps, carryOut: () => registry.update(adopt, signal) };
  }
  const decided = await Promise.all(
    fitting.map(async (each) => ({ ...each, resumeAt: await resumeOffset(open, link, each, request) })),
  );
  return {
    steps: decided.map((each) => ({
      stoppage: explain(each),
      effect: `Copying goes on at source offset ${each.resumeAt}.`,
    })),
    carryOut: () => storeChoices(state, link, decided, signal),
  };
}

function replacedTopic(
  flow: Flow,
  { topic, choice }: RecoveryRequest,
  isTarget: boolean,
  carryOut: () => Promise<void>,
): Recovery {
  const message = `${topic} was deleted or recreated in ${isTarget ? flow.target.name : flow.source.name}.`;
  const remedy = `To copy it from its beginning, run: kferry recover ${topic} ${selectorOf(flow)} --afresh`;
  const stoppage = { topic, code: 'TOPIC_REPLACED', message, remedy };
  if (choice !== 'afresh') throw wrongChoice(choice, stoppage);
  const effect = `It is copied from its beginning, after whatever ${flow.target.name} holds of it now.`;
  return { steps: [{ stoppage, effect }], carryOut };
}

function wrongChoice(choice: Choice, { message, remedy }: Stoppage) {
  return refusal({ code: 'WRONG_CHOICE', message: `--${choice} does not apply here. ${message}`, remedy });
}

async function resumeOffset(
  open: OpenFlow,
  link: StoredLink,
  stopped: Stopped,
  { choice, signal }: RecoveryRequest,
): Promise<SourceOffset> {
  const { partition, cursor, stop } = stopped;
  const find = (query: 'start' | 'committed-end') =>
    findOffset(open.source, { topic: link.source, partition }, query, signal);
  const notBefore = async (offset: number) => sourceOffset(Math.max(offset, await find('start')));
  if (choice === 'skip') return stop.end;
  if (stop.reason === 'source-truncated') return stop.offset;
  if (stop.reason === 'cursor-lost' && choice === 'accept-gap') return sourceOffset(await find('committed-end'));
  if (choice === 'accept-gap') return notBefore(firstUnconfirmed(cursor));
  const { cutAt } = stop;
  if (cutAt === undefined) return notBefore(stop.offset);
  const runs = await runsOf(open.target, link, partition, cursor, signal);
  return notBefore(Math.min(stop.offset, leastLost(runs, cutAt)));
}

async function storeChoices(
  state: FlowState,
  link: StoredLink,
  decided: (Stopped & { resumeAt: SourceOffset })[],
  signal?: AbortSignal,
): Promise<void> {
  const tenure = link.journals.length - 1;
  const shards = state.shards(present(link.journals[tenure]));
  const changesOf = (some: typeof decided) => {
    const changes = new Map<string, unknown>();
    for (const { partition, stop, resumeAt } of some) {
      const cursor = state.cursor(link, partition);
      // A partition that has gone on meanwhile, or stopped elsewhere, was not what the operator chose for.
      if (cursor?.stop?.reason !== stop.reason || cursor.stop.offset !== stop.offset) continue;
      changes.set(cursorKey(link, partition, tenure), storeCursor({ ...cursor, stop: { ...stop, resumeAt } }));
    }
    return changes;
  };
  const byShard = Map.groupBy(decided, ({ partition }) => shardOf(link.source.id, partition));
  await Promise.all(
    byShard.entries().map(([shard, some]) => amendShard(present(shards[shard]), () => changesOf(some), signal)),
  );
}

export function nothingStopped(topic: string, flows: readonly Flow[]) {
  const where = flows.length > 3 ? plural(flows.length, 'flow') : flows.map(flowName).join(', ');
  return refusal({
    code: 'NOTHING_STOPPED',
    message: `Nothing of ${topic} is stopped in ${where}.`,
    remedy: 'Name the topic as it is in the source. "kferry status" lists what is stopped.',
  });
}
