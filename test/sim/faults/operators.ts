import { flowsOf } from '../../../src/config/flows.ts';
import { setPaused } from '../../../src/mirror/pause.ts';
import type { Scene } from '../run/scene.ts';
import { anyDurationMs, type Fault } from './fault.ts';

/** `kferry pause` or `unpause`, from a machine that the faults reach too. It may fail, as the command may. */
export function steer(scene: Scene, paused: boolean): Promise<unknown> {
  const runtime = scene.world.network.runtimeOf(scene.world.addProcess('operator'));
  return setPaused(flowsOf(scene.config()), paused, { runtime, anyMirror: true });
}

export const OPERATOR_FAULTS: Record<string, Fault> = {
  'pause and unpause'(scene, struck) {
    struck();
    void steer(scene, true);
    scene.lasting(anyDurationMs(scene), () => void steer(scene, false));
  },

  /** Workers of both names then want the same topics, and the topics pass whenever their owner falls silent. */
  'start a worker under another name'(scene, struck) {
    const { workers, workload, causes } = scene;
    if (workers.alive.size > 3) return;
    scene.mirror = scene.mirror === 'first' ? 'second' : 'first';
    struck(scene.mirror);
    for (const { name } of workload.topics) causes.add(`ROUTE_OWNED ${name}`);
    workers.start();
  },
};
