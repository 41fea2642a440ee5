import { LEASE_MS } from '../../journal/format.ts';
import type { LastWrite } from '../../journal/journal.ts';

/** `left` was handed over, `dead` fell silent, and `free` has never had an owner. */
export type Presence = 'alive' | 'left' | 'dead' | 'free' | 'unsure';

/** A live owner writes more often than this. */
const HEARTBEAT_GAP_MS = 1400;

/**
 * Only a write that we have seen arrive proves an owner alive. Wall clocks may differ between machines, so they
 * can shorten the wait for such a write, and never replace it. `first` is the last write at our first look.
 */
export function presenceOf(
  last: LastWrite | undefined,
  first: LastWrite | undefined,
  look: { nowMs: number; wallMs: number },
): Presence {
  if (!last) return 'free';
  if (last.owner.quietMs !== undefined) return 'left';
  const silentMs = look.nowMs - last.seenAtMs;
  if (silentMs >= LEASE_MS) return 'dead';
  if (last !== first) return 'alive';
  return silentMs >= HEARTBEAT_GAP_MS && look.wallMs - last.writtenAtMs > LEASE_MS ? 'dead' : 'unsure';
}
