import { setImmediate } from 'node:timers/promises';
import { protocolErrors } from '../../../src/kafka/library.ts';
import { BROKER_FAULTS } from '../faults/brokers.ts';
import { type Fault, writesData } from '../faults/fault.ts';
import { LOG_FAULTS, STOPPING_FAULTS } from '../faults/logs.ts';
import { NETWORK_FAULTS } from '../faults/network.ts';
import { OPERATOR_FAULTS } from '../faults/operators.ts';
import { WORKER_FAULTS } from '../faults/workers.ts';
import { judge, type Violation } from '../judge/checkers.ts';
import { SECOND } from '../world/timeline.ts';
import { World } from '../world/world.ts';
import { historiesOf } from './history.ts';
import { Operator } from './operator.ts';
import { Scene } from './scene.ts';
import { addUpstream } from './upstream.ts';

const PASSING_FAULTS = { ...WORKER_FAULTS, ...NETWORK_FAULTS, ...BROKER_FAULTS, ...LOG_FAULTS, ...OPERATOR_FAULTS };
export const FAULTS: Record<string, Fault> = { ...PASSING_FAULTS, ...STOPPING_FAULTS };

/** Longer than the slowest timeout and the back-off after it. */
const RECOVERY_MS = 90 * SECOND;
const RETRY_MS = 10 * SECOND;

export interface RunOptions {
  /** The faults to inject, in place of the seed's own choice. */
  only?: RegExp;
  trace?: (line: string) => void;
}

export interface Outcome {
  seed: number;
  violations: Violation[];
  counts: Record<string, number>;
  /** Equal for equal runs: how many events there were, and when the last was. */
  fingerprint: string;
}

/** Plays one seed: sets the scene, injects faults into a running mirror, heals them, and judges the logs. */
export async function simulate(seed: number, { only, trace }: RunOptions = {}): Promise<Outcome> {
  const world = new World(seed);
  const { timeline, network } = world;
  timeline.trace = trace && ((line) => trace(`${(timeline.nowMs / SECOND).toFixed(4).padStart(9)} ${line}`));
  const scene = new Scene(world);
  const violations: Violation[] = [];
  const crashed = (error: any) => void violations.push({ check: 'crash', detail: String(error?.stack ?? error) });
  process.on('unhandledRejection', crashed);
  await timeline
    .run(async () => {
      await rage(scene, only ? Object.keys(FAULTS).filter((name) => only.test(name)) : chooseFaults(scene));
      violations.push(...(await recoverAndJudge(scene)));
    })
    .catch(crashed);
  scene.workers.dispose();
  await setImmediate();
  process.off('unhandledRejection', crashed);
  const abuses = network.abuses.map((detail) => ({ check: 'protocol', detail }));
  violations.push(...scene.workers.violations, ...abuses, ...falseAlarms(scene));
  const fingerprint = `${timeline.events}@${timeline.nowMs}`;
  return { seed, violations, counts: Object.fromEntries(scene.counts), fingerprint };
}

/** Each seed uses only some kinds of fault, so that rare combinations come often in the seeds that have them. */
function chooseFaults({ dice }: Scene): string[] {
  const passing = dice.shuffled(Object.keys(PASSING_FAULTS)).slice(0, Math.round(dice.spread(3, 30)));
  const stopping = dice.shuffled(Object.keys(STOPPING_FAULTS)).slice(0, dice.pick([0, 0, 1, 1, 2]));
  return [...passing, ...stopping];
}

async function rage(scene: Scene, faults: string[]): Promise<void> {
  const { dice, timeline, workload, workers, source } = scene;
  const [faultChance, leastWorkers] = [dice.spread(0.1, 0.6), dice.pick([1, 1, 2, 2, 3])];
  const write = () => {
    const { plan, partition } = dice.pick(scene.places);
    workload.burst(plan, partition, Math.floor(dice.spread(1, 12)));
  };
  timeline.trace?.(
    JSON.stringify({ topics: workload.topics, source: source.traits, target: scene.target.traits, faults }),
  );
  scene.world.network.watchers.add((moment, call) => {
    if (moment !== 'sent' || !writesData(call) || call.request.acks === 'all') return;
    scene.count(call.request.acks === 'none' ? 'seen: a silent train' : 'seen: a train');
  });
  for (const plan of workload.topics) workload.create(plan);
  source.settle();
  const chained = workload.topics.find(({ compacted, times }) => !compacted && times !== 'append-time');
  if (chained && dice.chance(0.2)) await addUpstream(scene, chained);
  for (let bursts = dice.int(0, 5); bursts > 0; bursts--) write();

  for (let steps = Math.round(dice.spread(12, 70)); steps > 0; steps--) {
    if (workers.serving.length < leastWorkers && dice.chance(0.5)) workers.start();
    if (faults.length > 0 && dice.chance(faultChance)) {
      const name = dice.pick(faults);
      await FAULTS[name]!(scene, (detail) => scene.count(name, detail));
    }
    if (scene.recovers && dice.chance(0.2)) scene.recoveries.answerErrors();
    write();
    await timeline.sleep(dice.spread(5, 2 * SECOND));
  }
}

async function recoverAndJudge(scene: Scene): Promise<Violation[]> {
  const { world, timeline, workload, workers, source, target } = scene;
  await scene.heal();
  await timeline.until(
    () => source.isHealthy && target.isHealthy && timeline.nowMs > world.network.heldUntilMs,
    RECOVERY_MS,
  );
  const operator = new Operator(scene, await world.connect(target, world.addProcess('operator')));
  const deadlineMs = timeline.nowMs + RECOVERY_MS;
  for (const place of scene.places) {
    // A last record shows that the partition flows.
    workload.burst(place.plan, place.partition, 1);
    workload.endTransactions(scene.leaderAt(source, place)!);
  }
  do {
    if (workers.serving.length === 0) workers.start();
    await timeline.sleep(SECOND);
    await operator.look();
    await operator.act();
  } while (timeline.nowMs < deadlineMs && !scene.places.every((place) => operator.lagOf(place) === 0));

  if (scene.places.some((place) => operator.announcedStop(place))) {
    // A stopped partition looks at its target only when it is tried again.
    await timeline.sleep(RETRY_MS);
    await operator.look();
  }
  const histories = await Promise.all(scene.places.map((place) => historiesOf(scene, operator, place)));
  return histories.flat().flatMap(judge);
}

/** A topic that waits for a broker or the controller is reported too. Nobody need act, and `lag` sees that it goes on. */
function isPassing(code: string): boolean {
  return (
    /^(TOPIC_NOT_READY|CLUSTER_UNREACHABLE|CONNECTION_\w+|REQUEST_TIMEOUT|LOGIN_REFUSED|BROKER_DOWN)$/.test(code) ||
    protocolErrors[code]?.canRetry === true
  );
}

/** A stop with no cause is a fault too: somebody is called out, and the partition waits. */
function falseAlarms(scene: Scene): Violation[] {
  const stops = scene.workers.errors.filter(
    ({ fields }) => fields.topic !== undefined && !isPassing(String(fields.code)),
  );
  for (const code of new Set(stops.map(({ fields }) => fields.code))) scene.count(`announced: ${code}`);
  const hasCause = ({ code, topic, partition }: any) =>
    scene.causes.has(`${code} ${topic}`) || scene.causes.has(`${code} ${topic}-${partition}`);
  const groundless = stops.find(({ fields }) => !hasCause(fields));
  return groundless ? [{ check: 'false alarm', detail: `${groundless.fields.code}: ${groundless.message}` }] : [];
}
