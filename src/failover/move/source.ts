import { sameCluster } from '../../config/flows.ts';
import { abortable } from '../../model/abort.ts';
import type { Clock } from '../../model/clock.ts';
import { KferryError } from '../../model/errors.ts';
import { formatDuration } from '../../model/units.ts';
import type { Choice } from '../choice.ts';
import { Store } from '../groups/store.ts';
import type { Atlas } from '../map/atlas.ts';
import type { Site } from '../map/site.ts';

const CONNECT_MS = 2000;

export interface Reached {
  atlas: Atlas;
  target: Site;
  store: Store;
  /** Or why it did not answer. */
  source: Site | KferryError;
}

/** Connects to the target. The source is asked too, since its word is fresher, but it is never waited for. */
export async function reachTarget(atlas: Atlas, { from, to }: Choice, signal: AbortSignal): Promise<Reached> {
  const target = await atlas.open(to, signal);
  const noAddress = new KferryError({
    code: 'NO_ADDRESS',
    message: `No address is known for ${from.name}.`,
    remedy: 'Check --from.',
  });
  const [store, source] = await Promise.all([
    new Store(target.cluster).read(signal),
    from.bootstrap === ''
      ? noAddress
      : withinTime(target.cluster.runtime.clock, CONNECT_MS, signal, (soon) => atlas.open(from, soon)),
  ]);
  if (source === target) throw sameCluster(from, to);
  return { atlas, target, store, source };
}

/** Asks a cluster that may be dead, frozen or half there. Gives the answer, or why there is none. */
export async function withinTime<T>(
  clock: Clock,
  limitMs: number,
  signal: AbortSignal,
  ask: (soon: AbortSignal) => Promise<T>,
): Promise<T | KferryError> {
  const late = new AbortController();
  const message = `The source did not answer within ${formatDuration(limitMs)}.`;
  const cancel = clock.after(limitMs, () =>
    late.abort(new KferryError({ code: 'SOURCE_SILENT', message, remedy: '' })),
  );
  const soon = AbortSignal.any([signal, late.signal]);
  try {
    return await abortable(ask(soon), soon);
  } catch (error) {
    if (error instanceof KferryError) return error;
    throw error;
  } finally {
    cancel();
    late.abort();
  }
}

/** The ids that `from` stands for. A dead cluster cannot tell its own, so the target's registry is searched for it. */
export function sourceIds({ from }: Choice, { target, source }: Reached): Set<string> {
  const answered = source instanceof KferryError ? undefined : source;
  const places = target.liveInflows().flatMap(({ route }) => route.carries.flatMap(({ path }) => path));
  const addresses = new Set(from.bootstrap.split(','));
  const sources = target.state.flows().map(({ source }) => source);
  const candidates = [
    places.filter(({ clusterId }) => clusterId === (from.id ?? answered?.cluster.id)),
    from.id === undefined
      ? sources.filter(({ bootstrap }) => bootstrap.split(',').some((address) => addresses.has(address)))
      : [],
    from.id === undefined ? places.filter(({ cluster }) => cluster === from.name) : [],
  ];
  return new Set(candidates.find((found) => found.length > 0)?.map(({ clusterId }) => clusterId));
}
