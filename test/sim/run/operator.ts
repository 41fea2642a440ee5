import type { Cluster } from '../../../src/kafka/cluster.ts';
import { type Cursor, firstUnconfirmed } from '../../../src/mirror/cursor.ts';
import { FlowState, type StoredLink } from '../../../src/mirror/flow-state.ts';
import type { Stop } from '../../../src/mirror/stop.ts';
import { type ListedRoute, listRoutes } from '../../../src/routes/changes.ts';
import { Registry } from '../../../src/routes/registry.ts';
import { steer } from '../faults/operators.ts';
import type { Place, Scene } from './scene.ts';

/** Reads the mirror's logs and stored state from a machine of its own. */
export class Operator {
  readonly target: Cluster;
  readonly #scene: Scene;
  readonly #state: FlowState;
  readonly #registry: Registry;
  #routes: ListedRoute[] = [];

  constructor(scene: Scene, target: Cluster) {
    this.#scene = scene;
    this.target = target;
    this.#state = new FlowState(target);
    this.#registry = new Registry(target);
  }

  async look(): Promise<void> {
    this.#routes = listRoutes(await this.#registry.read());
    await this.#state.catchUp(this.#routes.flatMap(({ route }) => route.journals));
  }

  /** Does what the state that it last saw calls for. */
  async act(): Promise<void> {
    if (this.#routes.some(({ held }) => held)) await steer(this.#scene, false);
    for (const place of this.#scene.recovers ? this.#scene.places : []) {
      const line = this.#announcement(place) ?? this.#replacement(place);
      if (line) await this.#scene.recoveries.answer(line.message, place.partition);
    }
  }

  linkOf({ plan }: Place): StoredLink | undefined {
    const { source: from, target: to } = this.#scene;
    const [source, target] = [from, to].map((cluster) => cluster.controller.image.topics.get(plan.name));
    const listed = this.#routes.find(
      (each) => each.route.source.topicId === source?.id && each.target.id === target?.id,
    );
    return source && target && listed && { source, target, journals: listed.route.journals };
  }

  cursorOf(place: Place): Cursor | undefined {
    const link = this.linkOf(place);
    return link && this.#state.cursor(link, place.partition);
  }

  /** The stored stop, if a worker has also logged it with its offset and the command that goes on. */
  announcedStop(place: Place): Stop | undefined {
    return this.#announcement(place) && this.cursorOf(place)?.stop;
  }

  lagOf(place: Place): number {
    const cursor = this.cursorOf(place);
    // Damage is mended by the time that the run heals, so a stop for that must clear by itself.
    const waits = this.#replacement(place) ?? (cursor?.stop?.reason !== 'corrupt-batch' && this.#announcement(place));
    if (waits && !this.#scene.recovers) return 0;
    const log = this.#scene.leaderAt(this.#scene.source, place)?.log;
    if (!cursor || !log) return Infinity;
    return Math.abs(log.end - firstUnconfirmed(cursor)) + (cursor.stop ? 1 : 0);
  }

  #announcement(place: Place) {
    const stop = this.cursorOf(place)?.stop;
    if (!stop || stop.resumeAt !== undefined) return undefined;
    const offset = new RegExp(`offsets? ${stop.offset}\\b`);
    return this.#scene.workers.errors.findLast(({ message, fields: { code, topic, partition } }) => {
      const sameStop = code === stop.reason && topic === place.plan.name && partition === place.partition;
      return sameStop && offset.test(message) && message.includes('kferry recover');
    });
  }

  #replacement(place: Place) {
    if (this.linkOf(place)) return undefined;
    const { errors } = this.#scene.workers;
    return errors.findLast(
      ({ message, fields }) => fields.code === 'TOPIC_REPLACED' && message.includes(place.plan.name),
    );
  }
}
