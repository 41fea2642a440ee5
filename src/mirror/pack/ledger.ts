import { sourceOffset } from '../../model/offsets.ts';
import type { OriginId } from '../../routes/origin.ts';
import type { Obstacle, PackRequest, Span } from '../parcel.ts';

/** Ends packing at the ledger's `next`. */
export class Blocked extends Error {
  readonly reason: Obstacle['reason'];
  readonly end: number;

  constructor(reason: Obstacle['reason'], end: number, detail: string) {
    super(detail);
    this.reason = reason;
    this.end = end;
  }
}

/** Looks up promised spans by offsets that never go down. */
export class Promised {
  /** Offsets from here on are new. */
  readonly end: number;
  private readonly spans: readonly Span[];
  private index = 0;

  constructor({ promised }: PackRequest) {
    this.end = promised?.end ?? 0;
    this.spans = promised?.spans ?? [];
  }

  /** The span that holds the offset, or else the first one after it. */
  from(offset: number): Span | undefined {
    for (; this.index < this.spans.length; this.index++) {
      const span = this.spans[this.index]!;
      if (span.offset + span.length > offset) return span;
    }
    return undefined;
  }
}

/** Accounts for every source offset in order: taken, or passed over without breaking a promise. */
export class Ledger {
  readonly spans: Span[] = [];
  readonly promised: Promised;
  /** Everything before it is settled. */
  next: number;

  constructor(request: PackRequest) {
    this.promised = new Promised(request);
    this.next = request.from;
  }

  /** Nothing before `offset` is left to take. */
  passOver(offset: number): void {
    if (offset <= this.next) return;
    const owed = this.promised.from(this.next);
    if (owed && owed.offset < offset) {
      this.next = Math.max(this.next, owed.offset);
      const end = Math.min(offset, owed.offset + owed.length);
      throw new Blocked('promise-broken', end, 'it was promised to the target and is no longer in the source');
    }
    this.next = offset;
  }

  /** Takes offsets from `next` on, which are all promised or all new. */
  take(length: number, origin: OriginId): void {
    const offset = sourceOffset(this.next);
    this.next += length;
    if (offset < this.promised.end) return;
    const last = this.spans.at(-1);
    if (last?.origin === origin && last.offset + last.length === offset) last.length += length;
    else this.spans.push({ offset, length, origin });
  }
}
