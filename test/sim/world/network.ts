import { formatAddress } from '../../../src/kafka/address.ts';
import type { Runtime } from '../../../src/kafka/channel.ts';
import { AccessError } from '../../../src/kafka/errors.ts';
import { onAbort } from '../../../src/model/abort.ts';
import type { Broker } from '../model/broker.ts';
import { type Call, Connection, networkError } from './connection.ts';
import type { Dice } from './dice.ts';
import type { Process } from './process.ts';
import type { Timeline } from './timeline.ts';

const CONNECT_TIMEOUT_MS = 10_000;

/** Something wrong with the paths that `affects` picks out. */
export interface Trouble {
  affects(client: Process, broker: Broker): boolean;
  /** Bytes wait, as TCP makes them. */
  cut?: 'requests' | 'replies' | 'both';
  delayMs?: number;
  bytesPerMs?: number;
  refusesLogins?: boolean;
}

/** Sees every call as it leaves the client, and again when the broker has its answer. */
export type Watcher = (moment: 'sent' | 'answered', call: Call, connection: Connection) => void;

export class Network {
  readonly timeline: Timeline;
  readonly dice: Dice;
  readonly brokers = new Map<string, Broker>();
  readonly connections = new Set<Connection>();
  readonly troubles = new Set<Trouble>();
  readonly watchers = new Set<Watcher>();
  /** What clients did that no client may. */
  readonly abuses: string[] = [];
  /** When the last request that was held back will have landed. */
  heldUntilMs = 0;

  constructor(timeline: Timeline, dice: Dice) {
    this.timeline = timeline;
    this.dice = dice;
  }

  /** Returns the way to mend it. */
  impair(trouble: Trouble): () => void {
    this.troubles.add(trouble);
    return () => {
      this.troubles.delete(trouble);
      for (const connection of this.connections) connection.resume();
    };
  }

  troublesOf(client: Process, broker: Broker): Trouble[] {
    return this.troubles.size === 0 ? [] : [...this.troubles].filter((trouble) => trouble.affects(client, broker));
  }

  /** The kernel closes a dead client's sockets in good order, so what it had written still arrives. */
  kill(client: Process): void {
    client.kill();
    for (const connection of this.connections) if (connection.client === client) connection.orphan();
  }

  runtimeOf(client: Process): Runtime {
    return {
      clock: client,
      random: this.dice.fork().next,
      dial: (address, signal) => this.#dial(client, formatAddress(address), signal),
    };
  }

  /** A handshake needs the path in both directions and a broker that answers. */
  #dial(client: Process, peer: string, signal: AbortSignal): Promise<Connection> {
    const broker = this.brokers.get(peer);
    const deadlineMs = client.nowMs() + CONNECT_TIMEOUT_MS;
    return new Promise((resolve, reject) => {
      const stopListening = onAbort(signal, () => reject(signal.reason));
      const attempt = () => {
        if (signal.aborted) return;
        const troubles = broker ? this.troublesOf(client, broker) : [];
        const silent = broker?.process.state === 'frozen' || troubles.some((trouble) => trouble.cut);
        if (silent && client.nowMs() < deadlineMs) return void client.after(250, attempt);
        stopListening();
        if (silent || !broker || broker.process.state === 'dead')
          reject(networkError('CONNECTION_FAILED', peer, false));
        else if (troubles.some((trouble) => trouble.refusesLogins)) reject(loginRefused(peer));
        else resolve(new Connection(this, client, broker));
      };
      client.after(4 * (broker?.cluster.traits.latencyMs ?? 1) * (1 + this.dice.next()), attempt);
    });
  }
}

function loginRefused(peer: string): AccessError {
  return new AccessError({ code: 'LOGIN_REFUSED', message: `${peer} refused the login.`, remedy: 'Renew it.' });
}
