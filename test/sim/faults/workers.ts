import type { Scene } from '../run/scene.ts';
import type { Worker } from '../run/workers.ts';
import { DAY, HOUR, SECOND } from '../world/timeline.ts';
import { ambushAnywhere, anyDurationMs, type Fault } from './fault.ts';

const MOST_WORKERS = 4;

function onAnyWorker(act: (scene: Scene, worker: Worker) => void): Fault {
  return (scene, struck) => {
    const worker = scene.dice.pick([...scene.workers.alive]);
    if (!worker) return;
    struck(worker.process.name);
    act(scene, worker);
  };
}

function betweenEffects(act: (scene: Scene, worker: Worker) => void): Fault {
  return (scene, struck) =>
    ambushAnywhere(scene, scene.dice.pick(['sent', 'answered'] as const), ({ client }, moment) => {
      const worker = [...scene.workers.alive].find(({ process }) => process === client);
      if (!worker) return;
      struck(`${client.name}, as ${moment}`);
      // After this turn, so that what it is writing gets out.
      scene.timeline.after(0, () => act(scene, worker));
    });
}

const kill = ({ workers }: Scene, worker: Worker) => workers.kill(worker);
const freeze = (scene: Scene, worker: Worker) => scene.lasting(anyDurationMs(scene), scene.workers.freeze(worker));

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
  'wake an owner after its takeover': betweenEffects((scene, worker) => {
    scene.lasting(scene.dice.spread(8 * SECOND, 20 * SECOND), scene.workers.freeze(worker));
    if (scene.workers.serving.length < 2) scene.workers.start();
  }),
  'jump the clock': onAnyWorker(({ dice }, { process }) => {
    process.skewMs = dice.pick([-1, 1]) * dice.spread(SECOND, 30 * DAY);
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
