import { hash } from 'node:crypto';
import type { MirrorConfig } from '../config/config.ts';
import { acquire } from '../journal/acquire.ts';
import type { Claim } from '../journal/claim.ts';
import type { Holder } from '../journal/format.ts';
import { Journal } from '../journal/journal.ts';
import { ensureStateTopic } from '../journal/state-topic.ts';
import { type GroupProtocol, Membership } from '../kafka/membership.ts';
import { abortable, whenAborted } from '../model/abort.ts';
import { hasCode, KferryError } from '../model/errors.ts';
import type { Link } from '../routes/link.ts';
import { assignShards } from './assign.ts';
import type { FlowContext } from './context.ts';
import type { ShardNote } from './report.ts';
import { heedSeizures } from './seize.ts';
import { Shard } from './shard.ts';
import { SHARDS, VERSION } from './stored.ts';

/** A worker tells the group's leader what it holds and selects, and is told what to hold and what the others select. */
interface Share {
  shards: number[];
  selections: string[];
}

const encode = (share: Share) => Buffer.from(JSON.stringify({ version: VERSION, ...share }));
const decode = (bytes: Buffer) => JSON.parse(bytes.toString()) as Share;

function shareOut(subscriptions: Map<string, Buffer>): Map<string, Buffer> {
  const told = [...subscriptions].map(([member, bytes]) => ({ member, ...decode(bytes) }));
  const selections = [...new Set(told.flatMap((each) => each.selections))];
  const shares = assignShards(new Map(told.map(({ member, shards }) => [member, shards])));
  return new Map(shares.entries().map(([member, shards]) => [member, encode({ shards, selections })]));
}

/** This worker's place among a flow's workers: the group says which shards to hold, and the journal fences them. */
export class Crew {
  /** The shards that are claimed and copying. */
  readonly shards = new Map<number, Shard>();
  readonly notes = new Map<number, ShardNote>();
  /** Undefined until the group has first answered. */
  assigned: ReadonlySet<number> | undefined;
  readonly #flow: FlowContext;
  readonly #journal: string;
  readonly #holder: Holder;
  readonly #links: () => readonly Link[];
  readonly #tenures = new Map<number, { end: AbortController; over: Promise<void> }>();

  constructor(flow: FlowContext, journal: string, holder: Holder, links: () => readonly Link[]) {
    this.#flow = flow;
    this.#journal = journal;
    this.#holder = holder;
    this.#links = links;
  }

  ensureJournal(signal: AbortSignal): Promise<unknown> {
    return ensureStateTopic(this.#flow.target, { name: this.#journal, partitions: SHARDS }, signal);
  }

  /** Works until the signal aborts, then hands its shards over and leaves. */
  async run({ topics, exclude }: MirrorConfig, signal: AbortSignal): Promise<void> {
    const selection = hash(
      'sha256',
      JSON.stringify([topics, exclude].map((list) => list.map(({ source }) => source).sort())),
    );
    let agreed = true;
    const protocol: GroupProtocol = {
      name: 'shards',
      subscription: () => encode({ shards: [...(this.assigned ?? [])], selections: [selection] }),
      assign: shareOut,
      assigned: (assignment) => {
        const { shards, selections } = decode(assignment);
        agreed = selections.length === 1;
        this.#assign(new Set(shards));
      },
    };
    const membership = new Membership(this.#flow.target, this.#journal, protocol);
    const step = async () => {
      await membership.step(signal);
      if (!agreed) this.#flow.faults.failed('sharing the work', disagreement());
    };
    await this.#flow.faults.repeat('joining the other workers', signal, step, 500);
    this.#assign(new Set());
    await Promise.all(this.#tenures.values().map((tenure) => tenure.over));
    await membership.leave();
  }

  /** Shards that stay are not disturbed, and they go on while the group rebalances or its coordinator is away. */
  #assign(assigned: ReadonlySet<number>): void {
    this.assigned = assigned;
    for (const [number, { end }] of this.#tenures) if (!assigned.has(number)) end.abort();
    for (const number of assigned) {
      const before = this.#tenures.get(number);
      if (before && !before.end.signal.aborted) continue;
      const end = new AbortController();
      const hold = () =>
        this.#flow.faults.repeat('claiming its share of the work', end.signal, () => this.#hold(number, end.signal));
      this.#tenures.set(number, { end, over: before ? before.over.then(hold) : hold() });
    }
  }

  async #hold(number: number, signal: AbortSignal): Promise<void> {
    const journal = new Journal(this.#flow.target, this.#journal, number);
    await journal.catchUp(signal);
    if (journal.topicId === undefined) await this.ensureJournal(signal);
    const before = journal.last?.owner.note as ShardNote | undefined;
    if (before) this.notes.set(number, before);
    const note = () => this.notes.get(number);
    const claim = await acquire(journal, { holder: this.#holder, ifAlive: 'wait', note, signal });
    await this.#serve(claim, AbortSignal.any([signal, claim.ended]), before);
    const { reason } = claim.ended;
    if (!hasCode(reason, 'CLAIM_LOST')) throw reason;
  }

  async #serve(claim: Claim, signal: AbortSignal, before: ShardNote | undefined): Promise<void> {
    const shard = new Shard(this.#flow, claim, before);
    heedSeizures(claim);
    await this.#flow.faults.repeat('reading its topics and routes', signal, async () => {
      await abortable(this.#flow.refreshLinks(), signal);
      this.shards.set(shard.number, shard);
      shard.serve(this.#links());
      await whenAborted(signal);
    });
    this.shards.delete(shard.number);
    await shard.close();
  }
}

function disagreement(): KferryError {
  return new KferryError({
    code: 'WORKERS_DISAGREE',
    message:
      "This mirror's workers select different topics, and a topic that some of them lack is copied only in part.",
    remedy: 'Finish rolling out the new config, or give the two mirrors different names.',
  });
}
