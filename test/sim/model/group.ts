import type { Reply } from './broker.ts';
import type { ModelCluster } from './cluster.ts';
import { CODE } from './codes.ts';

const LEAST_SESSION_MS = 6000;
const NOTHING = Buffer.alloc(0);

interface Member {
  id: string;
  sessionMs: number;
  rebalanceMs: number;
  metadata: Buffer;
  assignment: Buffer;
  joining?: Reply;
  syncing?: Reply;
  cancelExpiry?: () => void;
}

/** A group of the classic protocol, after Kafka's GroupMetadataManager. Static members are not modelled. */
export class Group {
  readonly #cluster: ModelCluster;
  readonly #members = new Map<string, Member>();
  /** Ids that were handed out and have not been used yet. A rebalance waits for them. */
  readonly #invited = new Set<string>();
  #state: 'empty' | 'joining' | 'syncing' | 'stable' = 'empty';
  #generation = 0;
  #leader = '';
  #protocol = { protocolType: '', protocolName: '' };
  #notBeforeMs = 0;
  #cancelDeadline = () => {};

  constructor(cluster: ModelCluster) {
    this.#cluster = cluster;
  }

  join([, sessionMs, rebalanceMs, id, , protocolType, [protocol]]: any, reply: Reply): void {
    if (sessionMs < LEAST_SESSION_MS) return reply({ errorCode: CODE.invalidSessionTimeout });
    if (!id) return reply({ errorCode: CODE.memberIdRequired, memberId: this.#invite(sessionMs) });
    const known = this.#members.get(id);
    if (!known && !this.#invited.delete(id)) return reply({ errorCode: CODE.unknownMember });

    const metadata = Buffer.from(protocol.metadata ?? NOTHING);
    const member: Member = known ?? { id, sessionMs, rebalanceMs, metadata, assignment: NOTHING };
    const settled = this.#state === 'syncing' || (this.#state === 'stable' && id !== this.#leader);
    if (known?.metadata.equals(metadata) && settled) return reply(this.#joined(member));
    member.joining?.({ errorCode: CODE.rebalanceInProgress });
    this.#members.set(id, Object.assign(member, { metadata, joining: reply }));
    this.#protocol = { protocolType, protocolName: protocol.name };
    this.#rebalance();
  }

  sync([, generation, id, , , , assignments]: any, reply: Reply): void {
    const errorCode = this.heartbeat([undefined, generation, id]).errorCode;
    if (errorCode !== 0) return reply({ errorCode, assignment: NOTHING });
    this.#members.get(id)!.syncing = reply;
    if (this.#state === 'syncing' && id === this.#leader) {
      this.#state = 'stable';
      for (const member of this.#members.values()) {
        member.assignment = assignments.find((each: any) => each.memberId === member.id)?.assignment ?? NOTHING;
      }
    }
    if (this.#state === 'stable') this.#answerSyncs(0);
  }

  heartbeat([, generation, id]: any): { errorCode: number } {
    const member = this.#members.get(id);
    if (!member) return { errorCode: CODE.unknownMember };
    if (generation !== this.#generation) return { errorCode: CODE.illegalGeneration };
    this.#renew(member);
    return { errorCode: this.#state === 'joining' ? CODE.rebalanceInProgress : 0 };
  }

  leave([, leaving]: any): object {
    const members = leaving.map(({ memberId }: any) => {
      const known = this.#members.has(memberId) || this.#invited.has(memberId);
      if (known) this.#remove(memberId);
      return { memberId, errorCode: known ? 0 : CODE.unknownMember };
    });
    return { errorCode: 0, members };
  }

  /** The coordinator has changed. Waiting requests fail, and every session starts afresh. */
  move(): void {
    this.#answerSyncs(CODE.notCoordinator);
    for (const member of this.#members.values()) {
      member.joining?.({ errorCode: CODE.notCoordinator });
      member.joining = undefined;
      this.#renew(member);
    }
  }

  #invite(sessionMs: number): string {
    const id = `member-${this.#cluster.dice.int(0, 2 ** 31).toString(36)}`;
    this.#invited.add(id);
    this.#cluster.timeline.after(sessionMs, () => this.#invited.has(id) && this.#remove(id));
    return id;
  }

  #renew(member: Member): void {
    member.cancelExpiry?.();
    member.cancelExpiry = this.#cluster.timeline.after(member.sessionMs, () => {
      if (member.joining || member.syncing) this.#renew(member);
      else this.#remove(member.id);
    });
  }

  #remove(id: string): void {
    const member = this.#members.get(id);
    member?.cancelExpiry?.();
    member?.joining?.({ errorCode: CODE.unknownMember });
    member?.syncing?.({ errorCode: CODE.unknownMember, assignment: NOTHING });
    this.#invited.delete(id);
    if (this.#members.delete(id)) this.#rebalance();
    else this.#completeIfReady();
  }

  #rebalance(): void {
    const { timeline, traits } = this.#cluster;
    if (this.#state !== 'joining') {
      this.#answerSyncs(CODE.rebalanceInProgress);
      const delayMs = this.#state === 'empty' ? traits.firstRebalanceMs : 0;
      const longestMs = Math.max(delayMs, ...[...this.#members.values()].map((member) => member.rebalanceMs));
      this.#state = 'joining';
      this.#notBeforeMs = timeline.nowMs + delayMs;
      this.#cancelDeadline = timeline.after(longestMs, () => this.#complete());
      timeline.after(delayMs + 0.1, () => this.#completeIfReady());
    }
    this.#completeIfReady();
  }

  #completeIfReady(): void {
    const waiting = this.#invited.size > 0 || this.#cluster.timeline.nowMs < this.#notBeforeMs;
    if (this.#state === 'joining' && !waiting && this.#members.values().every((m) => m.joining)) this.#complete();
  }

  #complete(): void {
    this.#cancelDeadline();
    for (const member of this.#members.values()) {
      if (member.joining) continue;
      member.cancelExpiry?.();
      this.#members.delete(member.id);
    }
    this.#generation++;
    this.#state = this.#members.size > 0 ? 'syncing' : 'empty';
    if (!this.#members.has(this.#leader)) this.#leader = this.#members.keys().next().value ?? '';
    for (const member of this.#members.values()) {
      const reply = member.joining!;
      member.joining = undefined;
      this.#renew(member);
      reply(this.#joined(member));
    }
  }

  #joined({ id }: Member): object {
    const all = [...this.#members.values()].map((member) => ({ memberId: member.id, metadata: member.metadata }));
    const members = id === this.#leader ? all : [];
    return {
      errorCode: 0,
      generationId: this.#generation,
      ...this.#protocol,
      leader: this.#leader,
      memberId: id,
      members,
    };
  }

  #answerSyncs(errorCode: number): void {
    for (const member of this.#members.values()) {
      const reply = member.syncing;
      member.syncing = undefined;
      reply?.({ errorCode, ...this.#protocol, assignment: errorCode === 0 ? member.assignment : NOTHING });
    }
  }
}
