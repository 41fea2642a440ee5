import { parseRate } from '../model/units.ts';

/** Bytes a second that each broker may send, and receive, for moves. */
export type Rate = number | 'off';

export function parseThrottle(text: string): Rate {
  return /^(off|none)$/i.test(text.trim()) ? 'off' : parseRate(text);
}
