import type { Scene } from '../run/scene.ts';
import type { Worker } from '../run/workers.ts';
import type { Connection } from '../world/connection.ts';
import type { Watcher } from '../world/network.ts';
import { DAY, HOUR, SECOND } from '../world/timeline.ts';
import { ambush, ambushAnywhere, anyDurationMs, type Fault, MOMENTS, makesPromise } from './fault.ts';

const MOST_WORKERS = 4;

function onAnyWorker(act: (scene: Scene, worker: Worker) => void): Fault {
  return (scene, struck) => {
    const worker = scene.dice.pick([...scene.workers.alive]);
    if (!worker) return;
    struck(worker.process.name);
    act(scene, worker);
  };
}

/** `promised` picks the moment at which a worker has just been allowed to send. */
function betweenEffects(act: (scene: Scene, worker: Worker) => void, promised = false): Fault {
  return (scene, struck) => {
    const strike = ({ client }: Connection, moment: string) => {
      const worker = [...scene.workers.alive].find(({ process }) => process === client);
      if (!worker) return;
      struck(`${client.name}, as ${moment}`);
      // After this turn, so that what it is writing gets out.
      scene.timeline.after(0, () => act(scene, worker));
    };
    if (promised) ambush(scene, 'answered', makesPromise, (connection) => strike(connection, 'a promise is stored'));
    else ambushAnywhere(scene, scene.dice.pick(['sent', 'answered'] as const), strike);
  };
}

const kill = ({ workers }: Scene, worker: Worker) => workers.kill(worker);
const freeze = (scene: Scene, worker: Worker) => scene.lasting(anyDurationMs(scene), scene.workers.freeze(worker));

function freezePastTakeover(scene: Scene, worker: Worker): void {
  const frozenMs = scene.dice.int(9 * SECOND, 18 * SECOND);
  scene.healAtMs = scene.timeline.nowMs + frozenMs;
  scene.lasting(frozenMs, scene.workers.freeze(worker));
  if (scene.workers.serving.length < 2) scene.workers.start();
}

/**
 * One worker is frozen as the group gives it every shard, and wakes when another has been given them instead. It hears
 * no more from the group for a while, and claims are slow, so both claim at the same epoch.
 */
const raceClaims: Fault = (scene, struck) => {
  const { workers, dice } = scene;
  const { watchers } = scene.world.network;
  if (scene.counts.has('make two workers claim at once')) return;
  struck();
  for (const { process, stopping } of workers.alive) process.after(0, () => stopping.abort());
  const first = workers.start();
  scene.healAtMs = scene.timeline.nowMs + 10 * SECOND;
  let wake: (() => void) | undefined;
  let racing = false;
  const watcher: Watcher = (moment, call, connection) => {
    const isFirst = connection.client === first.process;
    if (moment === 'answered' && call.api === 'SyncGroup' && call.response.errorCode === 0 && !racing) {
      if (isFirst && !wake) {
        wake = workers.freeze(first);
        workers.start();
      } else if (wake && !isFirst) {
        racing = true;
        wake();
        scene.lasting(10 * SECOND, () => watchers.delete(watcher));
      }
    }
    if (moment !== 'sent' || !racing) return;
    if (isFirst && call.api === 'Heartbeat') connection.hold(5 * SECOND);
    if (MOMENTS['a claim']!(call)) connection.hold(dice.spread(50, 300));
  };
  watchers.add(watcher);
  scene.lasting(30 * SECOND, () => watchers.delete(watcher) && !racing && wake?.());
};

export const WORKER_FAULTS: Record<string, Fault> = {
  'add a worker'({ workers }, struck) {
    if (workers.alive.size >= MOST_WORKERS) return;
    struck();
    workers.start();
  },
  'stop a worker': onAnyWorker((_, { process, stopping }) => process.after(0, () => stopping.abort())),
  'kill a worker': onAnyWorker(kill),
  'freeze a worker': onAnyWorker(freeze),
  'crash between two effects': betweenEffects(kill),
  'freeze between two effects': betweenEffects(freeze),
  'wake an owner after its takeover': (scene, struck) =>
    scene.healAtMs <= scene.timeline.nowMs && betweenEffects(freezePastTakeover, scene.dice.chance(0.6))(scene, struck),
  'make two workers claim at once': raceClaims,
  'jump the clock': onAnyWorker(({ dice }, { process }) => {
    process.skewMs = dice.pick([-1, 1]) * dice.pick([dice.spread(SECOND, DAY), 8 * DAY]);
  }),

  /** Every fence and all producer state expires, and fresh records become old. */
  async 'freeze every worker for a day'(scene, struck) {
    const { workers, dice, timeline, source, target } = scene;
    if (scene.counts.has('freeze every worker for a day')) return;
    struck();
    const wakers = [...workers.alive].map((worker) => workers.freeze(worker));
    await timeline.sleep(DAY + HOUR);
    for (const cluster of [source, target]) cluster.sweep();
    for (const wake of wakers) scene.lasting(dice.spread(1, 10 * SECOND), wake);
  },
};
