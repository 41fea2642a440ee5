import { flowsOf } from '../../../src/config/flows.ts';
import { openFlow } from '../../../src/mirror/open-flow.ts';
import { planRecovery, type Recovery } from '../../../src/mirror/recover.ts';
import type { Choice } from '../../../src/mirror/stop.ts';
import { KferryError } from '../../../src/model/errors.ts';
import type { Scene } from './scene.ts';

/** One step that `kferry recover` showed, and the operator agreed to. */
export interface Decision {
  /** `SOURCE-ID/TARGET-ID/PARTITION`. */
  key: string;
  atMs: number;
  code: string;
  choice: Choice;
  /** The source offset that the message named, and the one at which copying goes on. */
  from: number;
  resumeAt: number;
}

/** An operator who reads the workers' errors and runs one of the commands that they offer. */
export class Recoveries {
  readonly decisions: Decision[] = [];
  readonly #scene: Scene;
  #linesRead = 0;

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  /** Answers the errors that are new, in the background. */
  answerErrors(): void {
    const { errors } = this.#scene.workers;
    for (const { message, fields } of errors.slice(this.#linesRead))
      void this.answer(message, fields.partition as number);
    this.#linesRead = errors.length;
  }

  /** The command may fail, and may have taken effect all the same. */
  async answer(message: string, partition: number | undefined): Promise<void> {
    const { world, dice } = this.#scene;
    const offer = dice.pick([...message.matchAll(/kferry recover (\S+) [^;]*--(accept-gap|skip|afresh)/g)]);
    if (!offer) return;
    const [topic, choice] = offer.slice(1) as [string, Choice];
    const runtime = world.network.runtimeOf(world.addProcess('operator'));
    const flow = flowsOf(this.#scene.config())[0]!;
    try {
      using open = await openFlow(flow, { runtimeFor: () => runtime });
      const recovery = await planRecovery(flow, open, { topic, partition, choice });
      for (const step of recovery?.steps ?? []) this.#note(step, choice);
      await recovery?.carryOut();
    } catch (error) {
      if (!(error instanceof KferryError)) throw error;
    }
  }

  #note({ stoppage: { topic, partition, code, message }, effect }: Recovery['steps'][0], choice: Choice): void {
    const { source, target, timeline } = this.#scene;
    const ids = [source, target].map((cluster) => cluster.controller.image.topics.get(topic)?.id);
    const from = Number((/source offset (\d+)/.exec(message) ?? /offsets? (\d+)/.exec(message))?.[1]);
    const resumeAt = Number(/offset (\d+)/.exec(effect)?.[1]);
    this.#scene.count(`recovered: ${code} --${choice}`, `${topic}-${partition} at ${resumeAt}`);
    this.decisions.push({ key: `${ids.join('/')}/${partition}`, atMs: timeline.nowMs, code, choice, from, resumeAt });
  }
}
