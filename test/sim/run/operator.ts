import type { Cluster } from '../../../src/kafka/cluster.ts';
import { type Cursor, firstUnconfirmed } from '../../../src/mirror/cursor.ts';
import { FlowState, type StoredLink } from '../../../src/mirror/flow-state.ts';
import type { Stop } from '../../../src/mirror/stop.ts';
import { type ListedRoute, listRoutes } from '../../../src/routes/changes.ts';
import { Registry } from '../../../src/routes/registry.ts';
import { steer } from '../faults/operators.ts';
import type { History } from '../judge/checkers.ts';
import type { Place, Scene } from './scene.ts';

/** What an operator has been told of one partition, and has done about it. */
export interface Decisions extends Pick<History, 'announced' | 'rewinds'> {
  /** Records that an unclean election took from the target are given up below this source offset. */
  truncatedBelow: number;
}

/** Reads the mirror's logs and stored state from a machine of its own. */
export class Operator {
  readonly target: Cluster;
  readonly #scene: Scene;
  readonly #state: FlowState;
  readonly #registry: Registry;
  #routes: ListedRoute[] = [];
  readonly #decisions = new Map<string, Decisions>();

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

  decisionsOn(place: Place): Decisions {
    const link = this.linkOf(place);
    const key = `${link?.source.id}/${link?.target.id}/${place.partition}`;
    if (!this.#decisions.has(key)) this.#decisions.set(key, { announced: [], rewinds: [], truncatedBelow: 0 });
    return this.#decisions.get(key)!;
  }

  /** The stored stop, if a worker has also logged it with its offset and the command that goes on. */
  announcedStop(place: Place): Stop | undefined {
    const stop = this.cursorOf(place)?.stop;
    const offset = new RegExp(`offsets? ${stop?.offset}\\b`);
    const logged = this.#scene.workers.errors.some(({ message, fields: { code, topic, partition } }) => {
      const sameStop = code === stop?.reason && topic === place.plan.name && partition === place.partition;
      return sameStop && offset.test(message) && message.includes('kferry recover');
    });
    return logged && stop?.resumeAt === undefined ? stop : undefined;
  }

  isReplaced(place: Place): boolean {
    const said = ({ message, fields }: Scene['workers']['errors'][0]) =>
      fields.code === 'TOPIC_REPLACED' && message.includes(place.plan.name);
    return !this.cursorOf(place) && this.#scene.workers.errors.some(said);
  }

  lagOf(place: Place): number {
    if (this.isReplaced(place) || this.#staysStopped(place)) return 0;
    const cursor = this.cursorOf(place);
    const log = this.#scene.leaderAt(this.#scene.source, place)?.log;
    if (!cursor || !log) return Infinity;
    return Math.abs(log.end - firstUnconfirmed(cursor)) + (cursor.stop ? 1 : 0);
  }

  /** Damage is mended by the time that the run heals, so a stop for that must clear by itself. */
  #staysStopped(place: Place): boolean {
    const stop = this.announcedStop(place);
    return stop !== undefined && stop.reason !== 'corrupt-batch';
  }
}
