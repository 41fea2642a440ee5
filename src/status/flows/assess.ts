import type { Flow } from '../../config/flows.ts';
import { selectorOf } from '../../mirror/open-flow.ts';
import { explainStop, type Stoppage } from '../../mirror/stop.ts';
import type { KferryError } from '../../model/errors.ts';
import { addUp, measureTopic, paceOf } from './pace.ts';
import { problemOf, problemsOf } from './problems.ts';
import type { Sample, TopicSample } from './sample.ts';
import type { FlowCondition, FlowStatus, Problem, TopicStatus, WorkerStatus } from './shapes.ts';

/** What two samples say of a flow. `now` has settled who is alive. */
export function assessFlow(flow: Flow, now: Sample, then: Sample, maxLagMs: number): FlowStatus {
  const earlier = new Map(then.topics.map((topic) => [topic.id, topic]));
  const measured = now.topics.map((topic) => ({
    topic,
    measure: measureTopic(topic, earlier.get(topic.id), now, then),
  }));
  const flowing = measured.filter(({ topic }) => !topic.held);
  const pace = paceOf(addUp((flowing.length > 0 ? flowing : measured).map(({ measure }) => measure)));
  const blocked = now.report?.blocked ?? [];
  const blockedTopics = new Set(blocked.map(({ topic }) => topic));
  const topics = measured.map(({ topic, measure }): TopicStatus => {
    const state = blockedTopics.has(topic.topic) ? 'stopped' : topicState(topic, now);
    const { targetTopic, partitions } = topic;
    return { topic: topic.topic, targetTopic, partitions: partitions.length, state, ...paceOf(measure) };
  });
  const live = now.shards.filter(({ presence }) => presence === 'alive');
  const status: FlowStatus = {
    ...blankStatus(flow, conditionOf(now, 1000 * (pace.lagSeconds ?? 0) > maxLagMs)),
    ...pace,
    bottleneck: live.map(({ note }) => note?.bottleneck).find(Boolean),
    workers: workersOf(live),
    topics: topics.sort(byUrgency),
    stopped: [...blocked, ...now.topics.flatMap((topic) => stopsIn(topic, selectorOf(flow)))],
    leftOut: now.report?.leftOut ?? [],
    groups: now.sync && {
      count: now.sync.count,
      ageSeconds: Math.max(0, Math.round((now.wallMs - now.sync.syncedAtMs) / 1000)),
      untranslated: now.sync.untranslated,
    },
    alarms: now.alarms,
  };
  const problems = problemsOf(flow, status, now, maxLagMs);
  return {
    ...status,
    problems,
    healthy: status.stopped.length === 0 && problems.every(({ level }) => level !== 'trouble'),
  };
}

export function unknownFlow(flow: Flow, why: KferryError): FlowStatus {
  return { ...blankStatus(flow, 'unknown'), problems: [problemOf('trouble', why)] };
}

/** `others` are the mirrors that have run between the same two clusters. */
export function unstartedFlow(flow: Flow, others: readonly string[], sourceFailure?: KferryError): FlowStatus {
  const hint = others.length > 0 ? ` From ${flow.source.name} it knows only these mirrors: ${others.join(', ')}.` : '';
  const problem: Problem = {
    level: 'trouble',
    code: 'NOT_STARTED',
    message: `${flow.target.name} has no record of this flow.${hint}`,
    remedy: 'Start it with "kferry mirror". If it is running, its log says what it waits for.',
  };
  const problems = [problem, ...(sourceFailure ? [problemOf('trouble', sourceFailure)] : [])];
  return { ...blankStatus(flow, 'not-started'), problems };
}

function blankStatus({ mirror, source, target }: Flow, state: FlowCondition): FlowStatus {
  const names = { mirror: mirror.name, source: source.name, target: target.name };
  return {
    ...names,
    state,
    healthy: false,
    workers: [],
    topics: [],
    stopped: [],
    leftOut: [],
    alarms: [],
    problems: [],
  };
}

function conditionOf({ shards, topics }: Sample, isBehind: boolean): FlowCondition {
  const hold = topics.every(({ held }) => held) ? topics[0]?.held : undefined;
  if (hold) return hold;
  const presences = new Set(shards.map(({ presence }) => presence));
  if (presences.has('alive')) return isBehind ? 'behind' : 'running';
  return presences.has('left') && !presences.has('dead') ? 'shut-down' : 'dead';
}

function topicState({ id, held, partitions }: TopicSample, { shards }: Sample): TopicStatus['state'] {
  if (partitions.some(({ stop }) => stop)) return 'stopped';
  const isServed = (shard: number) => shards[shard]?.presence === 'alive' && shards[shard].serving.has(id);
  return held ?? (partitions.every(({ shard }) => isServed(shard)) ? 'copying' : 'unserved');
}

function workersOf(live: Sample['shards']): WorkerStatus[] {
  const byHolder = Map.groupBy(live, ({ holder }) => holder?.id);
  return [...byHolder.values()].map((held) => ({ label: held[0]?.holder?.label ?? '', shards: held.length }));
}

function stopsIn({ topic, partitions }: TopicSample, selector: string): Stoppage[] {
  return partitions.flatMap(({ stop }, partition) => (stop ? explainStop(stop, topic, partition, selector) : []));
}

const URGENCY: TopicStatus['state'][] = ['stopped', 'unserved', 'failed-over', 'paused', 'copying'];
/** Less lag than this is the rhythm of the reports, and would only shuffle the rows. */
const NOTABLE_LAG_SECONDS = 5;

function byUrgency(a: TopicStatus, b: TopicStatus): number {
  const backlog = ({ lagSeconds = Infinity, lagRecords, catchUpSeconds = 0 }: TopicStatus) =>
    Math.max(lagSeconds, catchUpSeconds) > NOTABLE_LAG_SECONDS ? lagRecords + 1 : 0;
  const isBusy = ({ recordsPerSecond }: TopicStatus) => Number(recordsPerSecond > 0);
  return (
    URGENCY.indexOf(a.state) - URGENCY.indexOf(b.state) ||
    backlog(b) - backlog(a) ||
    isBusy(b) - isBusy(a) ||
    Number(a.topic > b.topic) - Number(a.topic < b.topic)
  );
}
