import type { History, SourceRecord } from '../sim/judge/checkers.ts';
import { kferry } from '../support/command.ts';
import { eventually } from '../support/eventually.ts';
import type { TopicSpec } from '../support/judge-types.ts';
import { historiesOf, seen } from './history.ts';
import { PATIENCE, type Stage } from './stage.ts';

const RECORDS = 30;
let episodes = 0;
let nextNumber = 1_000_000_000;

/** Numbers that no other record of the run has. */
export const freshRecords = (partition = 0) =>
  Array.from({ length: RECORDS }, () => ({ partition, value: `{"n":${nextNumber++},}` }));

/** A fault that harms a topic gets a topic of its own, and an operator who does what the mirror's message says. */
export class Episode {
  readonly topic = `chaos-episode-${++episodes}`;
  readonly #stage: Stage;
  readonly #gone: SourceRecord[] = [];
  readonly #decisions: Pick<History, 'announced' | 'rewinds'> = { announced: [], rewinds: [] };

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  async begin(spec: TopicSpec = { replicas: 3 }): Promise<void> {
    await create(this.#stage.source, this.topic, spec);
    await this.write();
    await this.#stage.caughtUp(this.topic);
  }

  async write(partition = 0): Promise<void> {
    const properties = { 'delivery.timeout.ms': PATIENCE.timeoutMs, 'max.block.ms': PATIENCE.timeoutMs };
    await this.#stage.source.judge.produce(this.topic, freshRecords(partition), { properties });
  }

  /** Notes the source's records before a fault takes some, and what the mirror then owes for those. */
  async remember(fate: SourceRecord['fate']): Promise<void> {
    const records = await eventually(() => this.#stage.source.judge.consume(this.topic), PATIENCE);
    this.#gone.push(...records.map((record) => ({ ...seen(record), fate })));
  }

  /** Waits for the stop, and runs the first command that its message offers. */
  async recoverFrom(code: string): Promise<void> {
    const { fleet, directory, target } = this.#stage;
    const announcement = () => fleet.lines.find((line) => line.topic === this.topic && line.code === code);
    const { msg } = await eventually(
      () => announcement() ?? Promise.reject(new Error(`No ${code} for ${this.topic}.`)),
      PATIENCE,
    );
    const [, from, last = from] = /offsets? (\d+)(?: to (\d+))?/.exec(msg) ?? [];
    if (code === 'retention') this.#decisions.announced.push({ from: Number(from), to: Number(last) + 1 });
    if (code === 'source-truncated') {
      const [end] = await eventually(() => target.judge.endOffsets(this.topic), PATIENCE);
      this.#decisions.rewinds.push({ from: Number(from), target: end! });
    }
    const command = /kferry (recover [^;]*[^; ])/.exec(msg)![1]!.split(' ');
    // A fault can fail the command after it has taken effect, and it then has nothing left to do.
    await eventually(async () => {
      const { code: exitCode, stderr } = await kferry([...command, '--yes'], { cwd: directory });
      const [cursor] = exitCode === 0 ? [] : (await this.#stage.stored(this.topic)).cursors;
      if (exitCode !== 0 && (!cursor || cursor.stop)) throw new Error(stderr);
    }, PATIENCE);
  }

  /** `targetFrom` leaves out the copies of an earlier source topic. */
  async end(targetFrom = 0): Promise<History[]> {
    await this.write();
    await this.#stage.caughtUp(this.topic);
    return (await historiesOf(this.#stage, this.topic)).map((history) => {
      const gone = this.#gone.filter(({ id }) => !history.source.some((record) => record.id === id));
      const target = history.target.filter(({ offset }) => offset >= targetFrom);
      return { ...history, ...this.#decisions, source: [...gone, ...history.source], target };
    });
  }

  async recreateIn({ judge }: Stage['source']): Promise<void> {
    await eventually(() => judge.deleteTopics(this.topic).catch(ignoring('UnknownTopic')), PATIENCE);
    await create({ judge }, this.topic, { replicas: 3 });
  }
}

/** An attempt that timed out may have worked, so its retry can find the work done. */
export const ignoring = (exception: string) => (error: Error) => {
  if (!error.message.includes(exception)) throw error;
};

export function create({ judge }: Pick<Stage['source'], 'judge'>, topic: string, spec: TopicSpec): Promise<void> {
  return eventually(() => judge.createTopic(topic, spec).catch(ignoring('TopicExists')), PATIENCE);
}
