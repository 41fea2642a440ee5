// How a run is stored. `run` holds its header; the moves lie in chunks that are written once, and their phases in
// small chunks beside them. A plan of 200,000 moves takes about 8 MB, and a step rewrites half a kilobyte.

import type { Intent } from '../balance/intent.ts';
import { checkVersion } from '../journal/format.ts';
import { present } from '../model/errors.ts';
import type { Move, Phase, TrackedMove } from './move.ts';
import type { Rate } from './rate.ts';
import type { Trouble } from './trouble.ts';

const VERSION = 1;
const RUN_KEY = 'run';
const CHUNK_MOVES = 500;

export interface RunHeader {
  id: string;
  state: 'running' | 'cancelling' | 'done' | 'cancelled';
  startedBy: string;
  startedAtMs: number;
  endedAtMs?: number;
  cancelledBy?: string;
  intent?: Intent;
  /** The id of the run that this one puts back. */
  undoes?: string;
  rate: Rate;
  maxMoves?: number;
  /** The brokers that were down when it began. Its end does not wait for them. */
  absent: number[];
  /** How many times it has planned again. */
  rounds: number;
  /** Moves are added before the header counts them, so a crash between the two loses nothing that had started. */
  moveCount: number;
}

export interface Run {
  header: RunHeader;
  moves: TrackedMove[];
}

export function isUnfinished(header: RunHeader | undefined): boolean {
  return header?.state === 'running' || header?.state === 'cancelling';
}

type Entry = [key: string, value: unknown];

type Row = [
  topic: number,
  partition: number,
  from: number[],
  to: number[],
  leaderBefore: number,
  lead: number,
  bytes: number | null,
  fromDirs?: string[] | null,
  toDirs?: string[] | null,
];

interface MovesChunk {
  topics: [name: string, id: string | null, minIsr: number][];
  rows: Row[];
}

interface PhasesChunk {
  /** One letter a move. */
  phases: string;
  troubles: [at: number, trouble: Trouble][];
}

const LETTERS: Record<Phase, string> = {
  pending: 'p',
  started: 's',
  copying: 'c',
  arrived: 'a',
  reverting: 'v',
  done: 'd',
  reverted: 'r',
  halted: 'h',
};
const PHASES = new Map(Object.entries(LETTERS).map(([phase, letter]) => [letter, phase as Phase]));

const chunkOf = (index: number) => Math.floor(index / CHUNK_MOVES);
const movesIn = ({ moves }: Run, chunk: number) => moves.slice(chunk * CHUNK_MOVES, (chunk + 1) * CHUNK_MOVES);

export function headerEntry(header: RunHeader): Entry {
  return [RUN_KEY, { version: VERSION, ...header }];
}

/** Adds the moves to the run, and returns what to store. The header comes last, and makes them count. */
export function appendMoves(run: Run, moves: readonly Move[]): Entry[] {
  const first = chunkOf(run.moves.length);
  for (const move of moves) run.moves.push({ ...move, index: run.moves.length, phase: 'pending' });
  run.header = { ...run.header, moveCount: run.moves.length };
  const entries: Entry[] = [];
  for (let chunk = first; chunk * CHUNK_MOVES < run.moves.length; chunk++) {
    entries.push([`moves/${run.header.id}/${chunk}`, toChunk(movesIn(run, chunk))]);
  }
  return [...entries, headerEntry(run.header)];
}

function toChunk(moves: readonly Move[]): MovesChunk {
  const places = new Map<string, number>();
  const topics: MovesChunk['topics'] = [];
  const rows = moves.map((move): Row => {
    const { topic, topicId = null, partition, from, to, leaderBefore, lead, bytes = null, fromDirs, toDirs } = move;
    const key = `${topic} ${topicId}`;
    const place = places.getOrInsertComputed(key, () => topics.push([topic, topicId, move.minIsr]) - 1);
    const row = [place, partition, from, to, leaderBefore, lead, bytes] as const;
    return fromDirs || toDirs ? [...row, fromDirs ?? null, toDirs ?? null] : [...row];
  });
  return { topics, rows };
}

export function phaseEntries(run: Run, changed: Iterable<TrackedMove>): Entry[] {
  return [...new Set([...changed].map(({ index }) => chunkOf(index)))].map((chunk) => {
    const moves = movesIn(run, chunk);
    const value: PhasesChunk = {
      phases: moves.map(({ phase }) => LETTERS[phase]).join(''),
      troubles: moves.flatMap(({ trouble }, at) => (trouble ? [[at, trouble]] : [])),
    };
    return [`phases/${run.header.id}/${chunk}`, value];
  });
}

/** Deletes the chunks of every other run. */
export function staleEntries(entries: ReadonlyMap<string, unknown>, { id }: RunHeader): Entry[] {
  const stale = (key: string) => /^(moves|phases)\//.test(key) && key.split('/')[1] !== id;
  return [...entries.keys()].filter(stale).map((key) => [key, undefined]);
}

export function readHeader(entries: ReadonlyMap<string, unknown>): RunHeader | undefined {
  const stored = entries.get(RUN_KEY) as (RunHeader & { version: unknown }) | undefined;
  if (!stored) return undefined;
  checkVersion(stored, VERSION, "The cluster's last run");
  const { version: _, ...header } = stored;
  return header;
}

export function readRun(entries: ReadonlyMap<string, unknown>): Run | undefined {
  const header = readHeader(entries);
  if (!header) return undefined;
  const moves: TrackedMove[] = [];
  for (let chunk = 0; moves.length < header.moveCount; chunk++) {
    const { topics, rows } = present(entries.get(`moves/${header.id}/${chunk}`), 'the moves of a run') as MovesChunk;
    const stored = entries.get(`phases/${header.id}/${chunk}`) as PhasesChunk | undefined;
    const troubles = new Map(stored?.troubles);
    rows.slice(0, header.moveCount - moves.length).forEach((row, at) => {
      const [place, partition, from, to, leaderBefore, lead, bytes, fromDirs, toDirs] = row;
      const [topic, topicId, minIsr] = present(topics[place]);
      moves.push({
        topic,
        topicId: topicId ?? undefined,
        partition,
        from,
        to,
        fromDirs: fromDirs ?? undefined,
        toDirs: toDirs ?? undefined,
        leaderBefore,
        lead,
        minIsr,
        bytes: bytes ?? undefined,
        index: moves.length,
        phase: PHASES.get(stored?.phases[at] ?? '') ?? 'pending',
        trouble: troubles.get(at),
      });
    });
  }
  return { header, moves };
}
