// Judges what a target holds against what its source was given. The simulator and the chaos run share it.

export interface SourceRecord {
  /** Unique in a run, and carried by the record. */
  id: number;
  offset: number;
  /** Key, value, headers and timestamp. */
  content: string;
  /**
   * - `owed`: committed, so it must arrive.
   * - `optional`: compaction, a filter or the source's own failure may have taken it first.
   * - `forbidden`: aborted, filtered out, or never shown to consumers.
   */
  fate: 'owed' | 'optional' | 'forbidden';
}

export interface TargetRecord {
  id: number;
  offset: number;
  content: string;
  /** This copy falls under one of the exceptions in docs/guarantees.md, so it may be a repeat. */
  excepted?: boolean;
  /** Compaction or retention has taken it since. */
  erased?: boolean;
}

/** Consecutive on both sides. */
export interface MapRun {
  offset: number;
  target: number;
  length: number;
}

/** One partition, after the faults have healed and the mirror has had time. */
export interface History {
  name: string;
  source: SourceRecord[];
  /** In log order, as a `read_uncommitted` consumer has seen it. */
  target: TargetRecord[];
  /** Source offsets that the mirror said it would not copy, `to` excluded. */
  announced: { from: number; to: number }[];
  /** An operator had it copy again from a source offset, when the target ended at `target`. */
  rewinds: { from: number; target: number }[];
  /** The stored offset map. A topic that was replaced has none until it is copied afresh. */
  map: MapRun[] | undefined;
  /** How many committed source offsets lie beyond the stored cursor. A stopped partition has none. */
  lag: number;
}

const byId = <T extends { id: number }>(records: readonly T[]) => new Map(records.map((record) => [record.id, record]));

/** Each gives its first complaint. */
export const CHECKERS = {
  lost({ source, target, announced }) {
    const arrived = byId(target);
    const lost = source.filter(({ id, offset, fate }) => {
      return fate === 'owed' && !arrived.has(id) && !announced.some(({ from, to }) => from <= offset && offset < to);
    });
    return lost[0] && `${lost.length} records from source offset ${lost[0].offset} on are lost, with no word of it`;
  },

  twice({ source, target, rewinds }) {
    const originals = byId(source);
    const seenAt = new Map<number, number>();
    for (const { id, offset } of target.filter((record) => !record.excepted)) {
      const [before, from] = [seenAt.get(id), originals.get(id)?.offset ?? -1];
      seenAt.set(id, offset);
      if (before === undefined || rewinds.some((r) => before < r.target && r.target <= offset && r.from <= from))
        continue;
      return `source offset ${from} is in the target at ${before}, and again at ${offset}`;
    }
  },

  order({ source, target, rewinds }) {
    const originals = byId(source);
    let last = { from: -1, offset: -1 };
    for (const { id, offset } of target.filter((record) => !record.excepted && originals.has(record.id))) {
      const from = originals.get(id)!.offset;
      const rewound = rewinds.some((r) => last.offset < r.target && r.target <= offset && r.from <= from);
      if (from < last.from && !rewound) return `source offset ${from} follows ${last.from}, at target offset ${offset}`;
      last = { from, offset };
    }
  },

  content({ source, target }) {
    const originals = byId(source);
    const changed = target.find(({ id, content }) => originals.get(id)?.content !== content);
    return changed && `the record at target offset ${changed.offset} is not one that this source partition was given`;
  },

  forbidden({ source, target }) {
    const originals = byId(source);
    const leaked = target.find(({ id }) => originals.get(id)?.fate === 'forbidden');
    return leaked && `the record at target offset ${leaked.offset} was aborted, filtered out or never committed`;
  },

  /** Where a record was erased before its place was learned, the map may round down, which rereads and never skips. */
  map({ source, target, map }) {
    if (!map) return undefined;
    const originals = byId(source);
    const at = new Map(target.map((record) => [record.offset, record]));
    const copies = Map.groupBy(target, ({ id }) => originals.get(id)?.offset);
    const mapped = new Set<number>();
    for (const run of map) {
      for (let index = 0; index < run.length; index++) {
        const [from, to] = [run.offset + index, run.target + index];
        const exact = originals.get(at.get(to)?.id ?? -1)?.offset === from;
        const copy = exact ? at.get(to) : copies.get(from)?.find(({ erased, offset }) => erased && offset > to);
        if (!copy) return `the map takes source offset ${from} to target offset ${to}, which holds another record`;
        mapped.add(copy.id);
      }
    }
    const unmapped = target.find(({ id, excepted }) => !mapped.has(id) && !excepted);
    return unmapped && `the map leaves out target offset ${unmapped.offset}`;
  },

  lag: ({ lag }) => (lag > 0 ? `it is still ${lag} offsets behind, although every fault has healed` : undefined),
} satisfies Record<string, (history: History) => string | undefined>;

export interface Violation {
  check: string;
  detail: string;
}

export function judge(history: History): Violation[] {
  return Object.entries(CHECKERS).flatMap(([check, complain]) => {
    const complaint = complain(history);
    return complaint ? [{ check, detail: `${history.name}: ${complaint}` }] : [];
  });
}
